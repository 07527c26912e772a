package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A reportFile is a file that a pipeline reads after a run. It may be in the
// workspace, so a link that appears on its path is never followed.
type reportFile struct{ flag, path string }

// openReport writes what the file should say if the process is killed. That also
// replaces an earlier run's report, and finds a bad path before any spend.
func (p *process) openReport(flag, name string, unfinished []byte) (reportFile, error) {
	dir, base := filepath.Split(p.path(name))
	f := reportFile{flag, filepath.Join(pathpolicy.Resolve(filepath.Clean(dir)), base)}
	if info, err := os.Lstat(f.path); err == nil && !info.Mode().IsRegular() {
		return f, usageError("%s: %s is a folder, a link or a device; name a file", flag, name)
	}
	if err := f.write(unfinished); err != nil {
		return f, usageError("%w", err)
	}
	return f, nil
}

func (f reportFile) write(data []byte) error {
	dir := filepath.Dir(f.path)
	if pathpolicy.Resolve(dir) != dir {
		return fmt.Errorf("%s: a link has taken the place of %s, so the report was not written", f.flag, dir)
	}
	draft := filepath.Join(dir, ".blitz-"+rand.Text()[:8])
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		err = os.WriteFile(draft, data, 0o666)
	}
	if err == nil {
		err = os.Rename(draft, f.path)
	}
	if err != nil {
		_ = os.Remove(draft) // It may not exist.
		if cause := errors.Unwrap(err); cause != nil {
			err = cause // Without the draft's name.
		}
		return fmt.Errorf("%s: cannot write %s: %w", f.flag, f.path, err)
	}
	return nil
}
