//go:build unix

package update

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
)

func unpack(archive []byte) (io.Reader, error) {
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if err != nil {
			return nil, fmt.Errorf("looking for blitz in it: %w", err)
		}
		if header.Name == "blitz" && header.Typeflag == tar.TypeReg {
			return entries, nil
		}
	}
}

func replace(with, target string) error { return os.Rename(with, target) }
