package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Install puts a release's program in place of the file at target.
func (s *Source) Install(ctx context.Context, r *Release, target string) error {
	old, err := os.Stat(target)
	if err != nil {
		return err
	}
	// Beside the target, a rename is atomic.
	file, err := os.CreateTemp(filepath.Dir(target), ".blitz-update-*")
	if err != nil {
		return fmt.Errorf("cannot write beside %s: %w; run this as the user who installed Blitz", target, errors.Unwrap(err))
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	archive, err := s.download(ctx, r)
	if err != nil {
		return err
	}
	program, err := unpack(archive)
	if err == nil {
		_, err = io.Copy(file, program)
	}
	if err = cmp.Or(err, file.Chmod(old.Mode().Perm()), file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("cannot unpack %s: %w; nothing was changed", r.archive, err)
	}
	return replace(file.Name(), target)
}
