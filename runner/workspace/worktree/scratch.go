package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// Scratch returns a worktree of HEAD, as new, for one run whose changes are kept
// elsewhere. Closing it deletes it, with its branch and all that they hold, or
// leaves that to spare, if one is given.
//
// It takes the first free name of scratch--1, scratch--2 and so on. Runs that
// follow each other so have one path, which keeps build and prompt caches warm,
// and what a killed run left is deleted by the next, unless it holds work.
func (s *Set) Scratch(ctx context.Context, spare *Spare) (*Worktree, error) {
	if spare == nil {
		own := &Spare{}
		w, err := s.newScratch(ctx, own)
		if err == nil {
			w.spare = own
			w.afterUse = own.Close
		}
		return w, err
	}
	w, err := s.reuse(ctx, spare)
	if err != nil {
		spare.Close()
		if w, err = s.newScratch(ctx, spare); err != nil {
			return nil, err
		}
	}
	w.spare = spare
	if r, _ := s.record(w.Name); spare.checkout.remember(r) != nil {
		w.afterUse = spare.Close
	}
	return w, nil
}

func (s *Set) reuse(ctx context.Context, spare *Spare) (*Worktree, error) {
	if spare.commonDir != s.repo.CommonDir {
		return nil, ErrUnknown
	}
	if err := s.forget(ctx, spare.name); err != nil {
		return nil, err
	}
	w, err := s.enter(ctx, spare.name, "", &spare.checkout)
	if err == nil && !w.Created { // The last run has registered its folder a second time.
		w.Close()
		return nil, ErrUnknown
	}
	return w, err
}

func (s *Set) newScratch(ctx context.Context, holder *Spare) (*Worktree, error) {
	for n := 1; ; n++ {
		name := fmt.Sprintf("scratch--%d", n)
		claim := flock.New(filepath.Join(s.repo.CommonDir, "blitz-"+name))
		if free, err := claim.TryLock(); err != nil {
			return nil, err
		} else if !free {
			continue
		}
		// What cannot be deleted, such as another user's files, is no obstacle to a new one.
		if s.holdsWork(ctx, name) || plainfile.RemoveAll(filepath.Join(s.folder, name)) != nil {
			_ = claim.Unlock()
			if ctx.Err() != nil || !exists(filepath.Join(s.folder, name)) {
				return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("no worktree can be made in %s; make it a folder that you can write to", s.folder))
			}
			continue
		}
		var w *Worktree
		err := s.forget(ctx, name)
		if err == nil {
			w, err = s.Enter(ctx, name, "")
		}
		if errors.Is(err, errNoCommit) {
			err = errNoCommit // Nothing can name another start for it.
		}
		if err != nil {
			return nil, errors.Join(err, claim.Unlock())
		}
		*holder = Spare{commonDir: s.repo.CommonDir, name: name, release: func(keep bool) {
			if !keep {
				_ = s.discard(context.WithoutCancel(ctx), name) // The next to take the name tries again.
			}
			_ = claim.Unlock()
		}}
		return w, nil
	}
}

// discard is for the holder of the name's claim. Others need not wait while the
// files are deleted.
func (s *Set) discard(ctx context.Context, name string) error {
	if err := plainfile.RemoveAll(filepath.Join(s.folder, name)); err != nil {
		return err
	}
	return s.forget(ctx, name)
}

// forget deletes what git has of a worktree: its index, its HEAD and its branch.
func (s *Set) forget(ctx context.Context, name string) error {
	release, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	r, _ := s.record(name)
	if err := os.RemoveAll(r.admin); err != nil {
		return err
	}
	g, err := git.Open(s.repo, s.environ)
	if err != nil {
		return err
	}
	defer g.Close()
	_ = os.Remove(filepath.Join(s.repo.CommonDir, r.branchRef()+".lock")) // A killed git leaves it.
	_, err = g.Run(ctx, git.Command{Args: []string{"update-ref", "-d", r.branchRef()}})
	return err
}
