package markdown

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Disk shows a folder. No link leads out of it, and no open waits on a named pipe.
func Disk(dir string) fs.FS { return disk(dir) }

type disk string

func (d disk) Open(name string) (fs.File, error) {
	if fs.ValidPath(name) {
		if file, ok := openDirect(filepath.Join(string(d), name)); ok {
			return file, nil
		}
	}
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (d disk) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(os.DirFS(string(d)), name) }

func (d disk) ReadLink(name string) (string, error) { return fs.ReadLink(os.DirFS(string(d)), name) }
