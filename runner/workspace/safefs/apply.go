package safefs

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// A Change gives a file new content, or removes a file or a link.
type Change struct {
	Path   Path
	Data   []byte
	Remove bool
	// Like, if set, gives the file the mode and owner of the one that it is moved from.
	Like fs.FileInfo
}

// Apply makes all of the changes or none. A reader of a file sees its old
// content or its new, and a replaced file keeps its mode and, where the system
// lets this user give files away, its owner.
func Apply(changes ...Change) (err error) {
	var b batch
	defer func() { err = errors.Join(err, b.finish(err == nil)) }()
	// All content is on disk before any name changes, so a full disk costs nothing.
	for _, c := range changes {
		if err := b.stage(c); err != nil {
			return c.Path.failed(err)
		}
	}
	for i, s := range b.steps {
		if err := s.commit(i < len(b.steps)-1); err != nil {
			return changes[i].Path.failed(err)
		}
	}
	return nil
}

type batch struct {
	steps   []*step
	folders []func() // each removes a folder that was made
}

// A step is one change, by names within its folder.
type step struct {
	dir     *os.Root
	name    string
	staged  string // holds the new content; empty for a removal
	backup  string // holds the old file until the batch is through
	existed bool
	done    bool
}

func (b *batch) stage(c Change) error {
	made := func(rel string) {
		b.folders = append(b.folders, func() { _ = c.Path.root.handle.Remove(rel) })
	}
	if c.Remove {
		made = nil
	}
	dir, name, err := c.Path.parent(made)
	if err != nil {
		return err
	}
	s := &step{dir: dir, name: name, existed: true}
	b.steps = append(b.steps, s)
	if c.Remove {
		info, err := dir.Lstat(name)
		if err == nil && info.IsDir() {
			return ErrFolder
		}
		return err
	}
	// A rename would succeed on a file that this user may not write, so ask first.
	old, like, err := openRegular(dir, name, os.O_WRONLY)
	switch {
	case err == nil:
		defer func() { _ = old.Close() }()
	case errors.Is(err, fs.ErrNotExist):
		s.existed = false
	case !errors.Is(err, syscall.ETXTBSY):
		return err
	}
	return s.write(c.Data, cmp.Or(c.Like, like), old)
}

// write stages the content. old is the file that it replaces, or nil.
func (s *step) write(data []byte, like fs.FileInfo, old *os.File) error {
	perm := fs.FileMode(0o666)
	if like != nil {
		perm = 0o600
	}
	s.staged = spareName()
	f, err := s.dir.OpenFile(s.staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && like != nil {
		// The owner comes first, because changing it clears the set-id bits.
		keepOwner(f, like)
		if old != nil {
			keepAttributes(f, old)
		}
		err = f.Chmod(like.Mode())
	}
	return errors.Join(cause(err), f.Close())
}

// commit keeps the old file aside if a later step could still fail.
func (s *step) commit(undoable bool) error {
	if s.staged == "" || undoable && s.existed {
		backup := spareName()
		if s.staged == "" || s.dir.Link(s.name, backup) != nil {
			if err := s.dir.Rename(s.name, backup); err != nil {
				return err
			}
			s.done = true
		}
		s.backup = backup
	}
	if s.staged == "" {
		return nil
	}
	if err := s.dir.Rename(s.staged, s.name); err != nil {
		return err
	}
	s.staged = ""
	s.done = true
	return nil
}

// finish clears the spare names away, and takes the steps back unless keep is set.
func (b *batch) finish(keep bool) (failure error) {
	for _, s := range slices.Backward(b.steps) {
		var err error
		switch undo := s.done && !keep; {
		case undo && s.existed:
			err = s.dir.Rename(s.backup, s.name)
		case undo:
			err = s.dir.Remove(s.name)
		case s.backup != "":
			_ = s.dir.Remove(s.backup)
		}
		if err != nil {
			failure = errors.Join(failure, fmt.Errorf("%s could not be put back: %w", s.name, err))
		}
		if s.staged != "" {
			_ = s.dir.Remove(s.staged)
		}
		_ = s.dir.Close()
	}
	if !keep {
		for _, remove := range slices.Backward(b.folders) {
			remove()
		}
	}
	return failure
}

func spareName() string { return ".blitz-" + rand.Text()[:12] + ".tmp" }
