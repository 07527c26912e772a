package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/git"
)

// Scratch returns a new worktree of HEAD for one run whose changes are kept
// elsewhere. Closing it deletes it, with its branch and all that they hold.
//
// It takes the first free name of scratch--1, scratch--2 and so on. Runs that
// follow each other so have one path, which keeps build and prompt caches warm,
// and what a killed run left is deleted by the next.
func (s *Set) Scratch(ctx context.Context) (*Worktree, error) {
	for n := 1; ; n++ {
		name := fmt.Sprintf("scratch--%d", n)
		claim := flock.New(filepath.Join(s.repo.CommonDir, "blitz-"+name))
		if free, err := claim.TryLock(); err != nil {
			return nil, err
		} else if !free {
			continue
		}
		var w *Worktree
		err := s.discard(ctx, name)
		if err == nil {
			w, err = s.Enter(ctx, name, "")
		}
		if errors.Is(err, errNoCommit) {
			err = errNoCommit // Nothing can name another start for it.
		}
		if err != nil {
			return nil, errors.Join(err, claim.Unlock())
		}
		w.afterUse = func() {
			_ = s.discard(context.WithoutCancel(ctx), name) // The next to take the name tries again.
			_ = claim.Unlock()
		}
		return w, nil
	}
}

// discard is for the holder of the name's claim.
func (s *Set) discard(ctx context.Context, name string) error {
	release, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	r, _ := s.record(name)
	if err := r.erase(); err != nil {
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
