package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/blitz-runner/blitz/runner/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// writePatch keeps the --patch file up to date.
func (s *Session) writePatch(ctx context.Context) error {
	if s.config.PatchFile == "" {
		return nil
	}
	// Work that a deadline cut short is what a patch is most wanted for.
	patch, err := s.place.changes.Patch(context.WithoutCancel(ctx))
	if err == nil {
		err = s.writeOutput(s.config.PatchFile, patch)
	}
	if err != nil {
		return fmt.Errorf("--patch: %w", err)
	}
	return nil
}

// writeOutput writes a file that the user named. Inside the workspace it goes
// as a file tool's write does, since the agent could have put a link there.
func (s *Session) writeOutput(path string, data []byte) error {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, root := range s.place.files.Roots() {
			if pathpolicy.Resolve(dir) != root {
				continue
			}
			resolved, err := s.place.files.Resolve(path, workspace.Write)
			if err != nil {
				return err
			}
			if s.place.paths.Protected(resolved.Abs) {
				return fmt.Errorf("%s is a protected path; name another file", resolved.Name)
			}
			return workspace.Apply(workspace.Change{Path: resolved, Data: data})
		}
	}
	return os.WriteFile(path, data, 0o600)
}
