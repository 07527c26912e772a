//go:build !unix

package search

import (
	"io"
	"io/fs"
	"os"
	"time"
)

// A handle is an open folder.
type handle struct {
	root *os.Root
	file *os.File
}

func openHandle(root *os.Root) (handle, error) { return handle{root: root}.folder(".") }

func (h handle) folder(name string) (handle, error) {
	root, err := h.root.OpenRoot(name)
	if err != nil {
		return handle{}, err
	}
	file, err := root.Open(".")
	if err != nil {
		_ = root.Close()
	}
	return handle{root, file}, err
}

func (h handle) open(name string) (io.ReadCloser, error) { return h.root.Open(name) }

func (h handle) modified(name string) (time.Time, error) {
	info, err := h.root.Lstat(name)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

func (h handle) entries() ([]fs.DirEntry, error) { return h.file.ReadDir(-1) }

func (h handle) close() { _, _ = h.file.Close(), h.root.Close() }
