//go:build !unix

package checkpoint

import (
	"io/fs"
	"os"
)

func readFolder(path string) ([]status, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	infos, err := dir.Readdir(-1)
	all := make([]status, len(infos))
	for i, info := range infos {
		all[i], _ = statusOf(info, nil)
	}
	return all, err
}

func lstat(path string) (status, error)   { return statusOf(os.Lstat(path)) }
func fstat(file *os.File) (status, error) { return statusOf(file.Stat()) }

func statusOf(info fs.FileInfo, err error) (status, error) {
	if err != nil {
		return status{}, err
	}
	modified := info.ModTime().UnixNano()
	return status{name: info.Name(), mode: info.Mode(), size: info.Size(), changed: modified, modified: modified}, nil
}
