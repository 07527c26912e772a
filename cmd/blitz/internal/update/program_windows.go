package update

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
)

func unpack(archive []byte) (io.Reader, error) {
	entries, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	return entries.Open("blitz.exe")
}

// replace moves the old program aside, as Windows lets a running one be renamed
// but not replaced. The next update overwrites it.
func replace(with, target string) error {
	aside := target + ".old"
	if err := os.Rename(target, aside); err != nil {
		return err
	}
	if err := os.Rename(with, target); err != nil {
		return errors.Join(err, os.Rename(aside, target))
	}
	return nil
}
