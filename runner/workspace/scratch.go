package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// draftSuffix marks a patch until its run has ended, so that an earlier run's
	// is neither lost nor taken for this one's.
	draftSuffix = ".new"
	// saveGrace is how long a run that is being stopped may take to save what its patch leaves out.
	saveGrace = 300 * time.Millisecond
)

// A Scratch is a run's worktree that is deleted once its work is safe elsewhere.
type Scratch struct {
	tree  *worktree.Worktree
	patch string
	// stays says that the worktree holds work that cannot go elsewhere.
	stays bool
}

// InScratch moves the options into a worktree that leave deletes, or hands to
// spare, if one is given. What stays of the run is a patch, and beside it a folder with
// the files that the patch leaves out; if those cannot be written, the worktree stays.
// leave takes the run's result, and sets its Patch and Kept.
func (o Options) InScratch(ctx context.Context, patch string, spare *worktree.Spare) (_ Options, leave func(*streamio.Result), err error) {
	set, err := o.worktrees()
	if err != nil {
		return o, nil, err
	}
	if err := checkWritable(filepath.Dir(patch)); err != nil {
		return o, nil, fmt.Errorf("the patch cannot be kept: %w", err)
	}
	tree, err := set.Scratch(ctx, spare)
	if err != nil {
		return o, nil, cmp.Or(context.Cause(ctx), err)
	}
	o.Scratch = &Scratch{tree: tree, patch: patch}
	o.PatchFile = patch + draftSuffix
	o.Unshared = true
	// A run that was killed may have left one.
	if err := setAside(o.PatchFile); err != nil {
		tree.Close()
		return o, nil, err
	}
	return o.inWorktree(set, tree), func(result *streamio.Result) { o.Scratch.leave(ctx, result) }, nil
}

// checkWritable finds a folder that cannot be written before any spend.
func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, ".blitz-")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func (s *Scratch) leave(ctx context.Context, result *streamio.Result) {
	defer s.tree.Close()
	if err := s.placePatch(result); err != nil {
		s.stays = true
		if !result.IsError {
			failed := streamio.NewResult(fmt.Errorf("the patch cannot be kept: %w", err))
			result.Status = failed.Status
			result.IsError = true
			result.ExitCode = failed.ExitCode
			result.Error = failed.Error
			result.StructuredResult = nil
		}
	}
	if !s.stays && len(result.LeftOut) > 0 {
		ctx, cancel := changes.Graced(ctx, saveGrace)
		defer cancel()
		result.Kept = s.folder()
		s.stays = s.tree.Save(ctx, result.LeftOut, result.Kept) != nil
	}
	if s.stays {
		s.tree.Keep()
		result.Kept = s.tree.Dir
	}
}

// folder is for the files that the patch leaves out.
func (s *Scratch) folder() string { return strings.TrimSuffix(s.patch, ".patch") + ".files" }

// placePatch gives the patch its name. An earlier run's work makes way for it,
// unless this run failed with none of its own.
func (s *Scratch) placePatch(result *streamio.Result) error {
	draft := s.patch + draftSuffix
	info, err := os.Stat(draft)
	changed := err == nil && info.Size() > 0
	if changed {
		result.Patch = draft
	} else {
		_ = os.Remove(draft) // There may be none.
	}
	if result.IsError && !changed && len(result.LeftOut) == 0 {
		return nil
	}
	if err := errors.Join(setAside(s.patch), setAside(s.folder())); err != nil || !changed {
		return err
	}
	if err := os.Rename(draft, s.patch); err != nil {
		return err
	}
	result.Patch = s.patch
	return nil
}

func setAside(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return nil
	}
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	_, err = changes.SetAside(folder, filepath.Base(path))
	return err
}
