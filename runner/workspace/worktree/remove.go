package worktree

import (
	"context"
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// ErrUnknown says that no worktree has a name.
var ErrUnknown = errors.New("no such worktree")

// An Outcome is what became of one worktree.
type Outcome struct {
	Name    string `json:"name"`
	Removed bool   `json:"removed"`
	// Reason says why it was not removed.
	Reason string `json:"reason,omitempty"`
	// KeptBranch is its branch, if that outlives it.
	KeptBranch string `json:"kept_branch,omitempty"`
}

// Remove deletes a worktree that holds no uncommitted work, or with force any
// that is not in use. Its branch is deleted only if all its commits are elsewhere.
func (s *Set) Remove(ctx context.Context, name string, force bool) (Outcome, error) {
	r, found := s.record(name)
	if !found {
		return Outcome{}, fmt.Errorf("%q: %w", name, ErrUnknown)
	}
	return s.removeUnless(ctx, r, func(status Status) string {
		if force {
			return ""
		} else if reason := status.atRisk(); reason != "" {
			return reason + "; commit to a branch, or discard with --force"
		}
		return ""
	})
}

// Prune removes each worktree that holds nothing of its own, and forgets those
// whose folder is gone.
func (s *Set) Prune(ctx context.Context) ([]Outcome, error) {
	outcomes := []Outcome{}
	for _, r := range s.records() {
		outcome, err := s.removeUnless(ctx, r, func(status Status) string {
			if reason := status.atRisk(); reason != "" || status.Missing || status.Unmerged == 0 {
				return reason
			}
			return "its branch has commits that are not merged"
		})
		if err != nil {
			return outcomes, err
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

// atRisk names the work that would go with the folder.
func (s Status) atRisk() string {
	switch {
	case len(s.Uncommitted) > 0:
		return "it has uncommitted work in " + prose.List(s.Uncommitted, 3)
	case s.Branch == "" && s.Unmerged > 0:
		return "it has commits that may be on no branch"
	}
	return ""
}

func (s *Set) removeUnless(ctx context.Context, r record, objection func(Status) string) (Outcome, error) {
	outcome := Outcome{Name: r.name}
	release, err := s.lock(ctx)
	if err != nil {
		return outcome, err
	}
	defer release()
	status, err := s.status(ctx, r)
	if err != nil {
		return outcome, fmt.Errorf("worktree %s: %w", r.name, err)
	}
	outcome.Reason = objection(status)
	if status.InUse {
		outcome.Reason = `a run is using it, or "git worktree lock" holds it`
	}
	if outcome.Reason != "" {
		return outcome, nil
	}
	if err := r.erase(); err != nil {
		return outcome, err
	}
	outcome.Removed = true
	taken, err := s.checkedOut(ctx, r.branchRef())
	if err != nil || taken || status.Unmerged > 0 {
		outcome.KeptBranch = branchPrefix + r.name
		return outcome, err
	}
	// The user's own checkout may be the one that has just gone.
	g, err := s.open(s.folder, s.repo.CommonDir)
	if err != nil {
		return outcome, err
	}
	defer g.Close()
	_, err = g.Run(ctx, git.Command{Args: []string{"update-ref", "-d", r.branchRef()}})
	return outcome, err
}
