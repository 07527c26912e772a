package workspace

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

// AroundChange is called before each action that is not read-only, and done after it.
func (w *Workspace) AroundChange(ctx context.Context, effect permission.Effect) (done func(), err error) {
	done = func() {}
	if !w.isolated {
		done, err = w.Changes.Call(ctx, effect)
	}
	w.Sandbox.WillWrite(effect.Writes)
	return done, err
}

// KeepWork takes a turn's last checkpoint, updates the patch, and says in the result
// what they hold and lack. After an error, the workspace has the only whole copy.
func (w *Workspace) KeepWork(stopping context.Context, result *streamio.Result) error {
	defer w.announceBlockedWork()
	// Work that a deadline cut short is what a patch is most wanted for.
	ctx, cancel := changes.Graced(stopping, changes.PatchGrace)
	defer cancel()
	ended, err := w.Changes.End(stopping)
	var omitted []string
	if err == nil {
		omitted, err = w.updatePatch(ctx)
	}
	result.FilesChanged = ended.Files
	result.LeftOut = slices.Concat(omitted, ended.Ignored, ended.Blocked)
	slices.Sort(result.LeftOut)
	if len(ended.Ignored) > 0 {
		w.Notice("patch", "the change leaves out what git ignores: "+changes.Names(ended.Ignored))
	}
	if err == nil && len(omitted) > 0 {
		err = context.Cause(stopping) // The stop may be why.
	}
	if scratch := w.Options.Scratch; scratch != nil && (err != nil || len(ended.Blocked) > 0) {
		scratch.stays = true
	}
	return err
}

// WritePatch keeps the --patch file up to date outside a turn.
func (w *Workspace) WritePatch(ctx context.Context) error {
	graced, cancel := changes.Graced(ctx, changes.PatchGrace)
	defer cancel()
	omitted, err := w.updatePatch(graced)
	if err == nil && len(omitted) > 0 {
		return context.Cause(ctx)
	}
	return err
}

func (w *Workspace) updatePatch(ctx context.Context) (omitted []string, err error) {
	if w.Options.PatchFile == "" {
		return nil, nil
	}
	to, err := w.destination(w.Options.PatchFile)
	if err == nil {
		secrets := &masking.Patch{Masker: w.Masker, Notice: func(text string) { w.Notice("patch", text) }}
		omitted, err = w.Changes.WritePatch(ctx, to, secrets)
	}
	if err != nil {
		return omitted, fmt.Errorf("--patch: %w", err)
	}
	return omitted, nil
}

// destination says how to reach a file that the user named for a patch.
func (w *Workspace) destination(path string) (changes.Destination, error) {
	file, inside, err := w.resolveOutput(path)
	if err != nil || !inside {
		return changes.Outside(path), err
	}
	return changes.Destination{Path: file.Abs, InReach: true, OpenFolder: func() (*os.Root, error) {
		if _, err := file.Stat(); err != nil { // This makes its folders.
			if err := safefs.Apply(safefs.Change{Path: file}); err != nil {
				return nil, err
			}
		}
		folder, err := w.Files.Resolve(filepath.Dir(file.Abs), safefs.Read)
		if err != nil {
			return nil, err
		}
		return folder.OpenFolder()
	}}, nil
}

// WriteOutput writes a file that the user named.
func (w *Workspace) WriteOutput(path string, data []byte) error {
	file, inside, err := w.resolveOutput(path)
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
func (w *Workspace) resolveOutput(path string) (file safefs.Path, inside bool, err error) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if !slices.Contains(w.Files.Roots(), pathpolicy.Resolve(dir)) {
			continue
		}
		file, err = w.Files.Resolve(path, safefs.Write)
		if err == nil && w.Paths.Protected(file.Abs) {
			err = fmt.Errorf("%s is a protected path; name another file", file.Name)
		}
		return file, true, err
	}
	return file, false, nil
}

// announceBlockedWork names the work that a turn's changes leave out.
func (w *Workspace) announceBlockedWork() {
	paths := slices.DeleteFunc(w.Sandbox.Written(), func(path string) bool { return !w.Blocked(path) })
	if len(paths) == 0 {
		return
	}
	const text = "the agent wrote %s (blocked files in all: %d), which files_changed, checkpoints and patches leave out; if it holds no secret, use %s"
	name := pathpolicy.Shorten(w.Dir, paths[0])
	w.Notice("sandbox", fmt.Sprintf(text, name, len(paths), w.Options.Spelling.With("expose", name)))
}
