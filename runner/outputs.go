package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/secret/masking"
	"github.com/blitz-runner/blitz/streamio"
)

// aroundChange is called before each action that is not read-only, and done after it.
func (p *place) aroundChange(ctx context.Context, effect permission.Effect) (done func(), err error) {
	done, err = p.changes.Call(ctx, effect)
	p.sandbox.WillWrite(effect.Writes)
	return done, err
}

// keepWork takes a turn's last checkpoint, updates the patch, and says in the result
// what they hold and lack. After an error, the workspace has the only whole copy.
func (s *Session) keepWork(result *streamio.Result) error {
	// Work that a deadline cut short is what a patch is most wanted for.
	ctx, cancel := changes.Graced(s.ctx, changes.PatchGrace)
	defer cancel()
	ended, err := s.place.changes.End(s.ctx)
	var omitted []string
	if err == nil {
		omitted, err = s.updatePatch(ctx)
	}
	result.FilesChanged = ended.Files
	result.LeftOut = slices.Concat(omitted, ended.Ignored, ended.Blocked)
	slices.Sort(result.LeftOut)
	if len(ended.Ignored) > 0 {
		s.notice("patch", "the change leaves out what git ignores: "+changes.Names(ended.Ignored))
	}
	if err == nil && len(omitted) > 0 {
		err = context.Cause(s.ctx) // The stop may be why.
	}
	if scratch := s.config.scratch; scratch != nil && (err != nil || len(ended.Blocked) > 0) {
		scratch.stays = true
	}
	return err
}

// writePatch keeps the --patch file up to date outside a turn.
func (s *Session) writePatch(ctx context.Context) error {
	graced, cancel := changes.Graced(ctx, changes.PatchGrace)
	defer cancel()
	omitted, err := s.updatePatch(graced)
	if err == nil && len(omitted) > 0 {
		return context.Cause(ctx)
	}
	return err
}

func (s *Session) updatePatch(ctx context.Context) (omitted []string, err error) {
	if s.config.PatchFile == "" {
		return nil, nil
	}
	to, err := s.place.destination(s.config.PatchFile)
	if err == nil {
		secrets := &masking.Patch{Masker: s.masker, Notice: func(text string) { s.notice("patch", text) }}
		omitted, err = s.place.changes.WritePatch(ctx, to, secrets)
	}
	if err != nil {
		return omitted, fmt.Errorf("--patch: %w", err)
	}
	return omitted, nil
}

// destination says how to reach a file that the user named for a patch.
func (p *place) destination(path string) (changes.Destination, error) {
	file, inside, err := p.resolveOutput(path)
	if err != nil || !inside {
		return changes.Outside(path), err
	}
	return changes.Destination{Path: file.Abs, InReach: true, OpenFolder: func() (*os.Root, error) {
		if _, err := file.Stat(); err != nil { // This makes its folders.
			if err := safefs.Apply(safefs.Change{Path: file}); err != nil {
				return nil, err
			}
		}
		folder, err := p.files.Resolve(filepath.Dir(file.Abs), safefs.Read)
		if err != nil {
			return nil, err
		}
		return folder.OpenFolder()
	}}, nil
}

// writeOutput writes a file that the user named.
func (s *Session) writeOutput(path string, data []byte) error {
	file, inside, err := s.place.resolveOutput(path)
	switch {
	case err != nil:
		return err
	case inside:
		return safefs.Apply(safefs.Change{Path: file, Data: data})
	}
	return os.WriteFile(path, data, 0o600)
}

// resolveOutput treats a path inside the workspace as a file tool's write does,
// since the agent could have put a link there.
func (p *place) resolveOutput(path string) (file safefs.Path, inside bool, err error) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if !slices.Contains(p.files.Roots(), pathpolicy.Resolve(dir)) {
			continue
		}
		file, err = p.files.Resolve(path, safefs.Write)
		if err == nil && p.paths.Protected(file.Abs) {
			err = fmt.Errorf("%s is a protected path; name another file", file.Name)
		}
		return file, true, err
	}
	return file, false, nil
}
