// Package plainfile reads and writes small files that others can change too.
//
// A read is never held up by a named pipe, a device or a huge file in the
// file's place. A write is whole or not at all.
package plainfile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"
)

// AnySize is the limit of a file that may be as large as it likes.
const AnySize = math.MaxInt64 - 1

// A Refusal says why a file that exists was not read.
type Refusal string

func (r Refusal) Error() string { return string(r) }

const errNotPlain = Refusal("it is not a plain file")

// Read returns the content of a regular file that has at most limit bytes.
// Links are followed.
func Read(path string, limit int64) ([]byte, error) { return ReadFS(machine{}, path, limit) }

// ReadFS is [Read] for a file of files.
func ReadFS(files fs.FS, name string, limit int64) ([]byte, error) {
	// Look before opening, which would wait for ever on a named pipe.
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errNotPlain
	case info.Size() > limit:
		return nil, tooLarge(limit)
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, limit+1))
	if int64(content.Len()) > limit {
		return nil, tooLarge(limit)
	}
	return content.Bytes(), err
}

// Start returns at most size bytes of a regular file that is not a link, nor
// becomes one as it is opened.
func Start(path string, size int64) ([]byte, error) {
	named, err := os.Lstat(path)
	if err != nil || !named.Mode().IsRegular() {
		return nil, cmp.Or[error](err, errNotPlain)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(named, opened) || !opened.Mode().IsRegular() {
		return nil, cmp.Or[error](err, errNotPlain)
	}
	return io.ReadAll(io.LimitReader(file, size))
}

func tooLarge(limit int64) error { return Refusal(fmt.Sprintf("it is larger than %d KiB", limit>>10)) }

// machine takes the operating system's paths for names.
type machine struct{}

func (machine) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }
func (machine) Open(path string) (fs.File, error)     { return os.Open(path) }
