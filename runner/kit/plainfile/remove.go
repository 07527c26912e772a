package plainfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll also removes read-only folders, such as those of Go's module cache.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // What stays in the way is reported below.
		}
		return nil
	})
	return os.RemoveAll(path)
}
