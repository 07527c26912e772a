package checkpoint

import (
	"crypto/sha1" //nolint:gosec // Git's object ids are SHA-1.
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// errMoved says that a file changed between being listed and being read.
var errMoved = errors.New("the file changed while it was read")

// newObjectHash starts git's hash of a blob, of the kind whose ids have idSize bytes.
func newObjectHash(idSize int, size int64) hash.Hash {
	h := sha1.New() //nolint:gosec // As above.
	if idSize == sha256.Size {
		h = sha256.New()
	}
	h.Write([]byte("blob " + strconv.FormatInt(size, 10) + "\x00"))
	return h
}

// A source is the open content of a file, or the target of a link.
type source struct {
	io.ReaderAt
	size  int64
	close func() error
}

// openSource opens the very file that e describes. Had a link taken its place,
// or its folder's, a blocked file could be read through it.
func (s *Store) openSource(e *entry) (*source, error) {
	path := s.pathOf(e.name)
	if e.isLink() {
		target, err := os.Readlink(path)
		return &source{strings.NewReader(target), int64(len(target)), func() error { return nil }}, err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if st, err := fstat(file); err != nil || describe(e.name, st, time.Time{}).stamp != e.stamp {
		_ = file.Close()
		return nil, errMoved
	}
	return &source{file, e.size, file.Close}, nil
}

// digest returns the object id of the content, which it also copies to w.
func (src *source) digest(idSize int, w io.Writer, buffer []byte) (string, error) {
	h := newObjectHash(idSize, src.size)
	_, err := io.CopyBuffer(io.MultiWriter(h, w), io.NewSectionReader(src, 0, src.size), buffer)
	return string(h.Sum(nil)), err
}

// capture reads a file and gives its entry an object and a place. borrowed is
// the object that git holds for it, if any. A file that is unreadable, too large
// or being written gets neither, and its changes are known by its stamp alone.
func (s *Store) capture(e *entry, idSize int, borrowed string, p *pack, buffer []byte) error {
	if borrowed == "" && !p.fits(e.size) {
		return nil
	}
	src, err := s.openSource(e)
	if err != nil {
		e.flags |= racy
		return nil
	}
	defer func() { _ = src.close() }()
	object, err := src.digest(idSize, io.Discard, buffer)
	if err != nil {
		e.flags |= racy
		return nil
	}
	e.size = src.size
	if object == borrowed {
		e.object = object
		e.pack = inGit
		return nil
	}
	if !p.fits(e.size) {
		return nil
	}
	at, w, err := p.claim(object, e.size)
	if w != nil {
		var copied string
		if copied, err = src.digest(idSize, w, buffer); err == nil && copied != object {
			e.flags |= racy
			return nil
		}
	}
	e.object = object
	e.place = at
	return err
}

// read returns stored content, checked against its hash.
func read(path string, e *entry) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w: the copy of %s is gone: %w", ErrExpired, e.name, err)
	}
	defer func() { _ = file.Close() }()
	var data strings.Builder
	data.Grow(int(e.size))
	src := &source{ReaderAt: io.NewSectionReader(file, e.offset, e.size), size: e.size}
	if object, err := src.digest(len(e.object), &data, make([]byte, min(e.size+1, 64<<10))); err != nil || object != e.object {
		return "", fmt.Errorf("%w: the copy of %s in %s is damaged", ErrExpired, e.name, path)
	}
	return data.String(), nil
}
