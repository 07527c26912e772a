package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// leftovers are the changes to tests and check files that failed runs have left in a
// workspace. Without this record, running the same command again would take a
// weakened test for the original. The user accepts one by editing or committing it.
type leftovers struct {
	// Head is the commit that was checked out when the last of the runs ended.
	Head string       `json:"head"`
	Runs []earlierRun `json:"runs"`
}

type earlierRun struct {
	Session string            `json:"session"`
	Request string            `json:"request"`
	Spans   []checkpoint.Span `json:"spans"`
	Files   []string          `json:"files"`

	changes *checkpoint.Changes
}

func (v *verifier) leftoversPath() string { return v.Changes.Store.NotePath("leftovers") }

// sharesLeftovers is false where the folder is made anew for each task.
func (v *verifier) sharesLeftovers() bool { return len(v.turn.Terms.Verify) > 0 && !v.Changes.Unshared }

func (v *verifier) head() string {
	if repo, err := git.Find(v.Dir); err == nil {
		return repo.Head
	}
	return ""
}

// loadLeftovers runs before the agent does, whose own commit accepts nothing.
func (v *verifier) loadLeftovers(ctx context.Context) {
	if !v.sharesLeftovers() {
		return
	}
	var left leftovers
	data, err := os.ReadFile(v.leftoversPath())
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err == nil {
		err = json.Unmarshal(data, &left)
	}
	for _, run := range left.Runs {
		if run.Session == v.turn.Log().Identity().ID {
			continue // Its transcript has these.
		}
		all, gone := v.Changes.Store.Changes(ctx, run.Spans...)
		if gone != nil {
			err = gone
			continue
		}
		run.changes = all.Only(run.Files)
		if left.Head != v.head() {
			run.changes = run.changes.Unstaged()
		}
		v.earlier = append(v.earlier, run)
	}
	if err != nil {
		v.Notice("verify", fmt.Sprintf("an earlier run failed after it changed tests or check files, and its versions now count as the originals: %v", err))
	}
}

// withLeftovers adds to the session's changes those of earlier runs that still stand.
func (v *verifier) withLeftovers(own *checkpoint.Changes) *checkpoint.Changes {
	if len(v.earlier) == 0 {
		return own
	}
	var earlier []*checkpoint.Changes
	for _, run := range v.earlier {
		earlier = append(earlier, run.changes)
	}
	return own.After(earlier...)
}

// earlierIn returns the earlier runs that changed any of some files, with only those.
func (v *verifier) earlierIn(names []string) (runs []earlierRun) {
	for _, run := range v.earlier {
		if run.Files = run.changes.Only(names).Paths(); len(run.Files) > 0 {
			runs = append(runs, run)
		}
	}
	return runs
}

// saveLeftovers records what the workspace is left with, should the turn not succeed.
func (v *verifier) saveLeftovers(found *findings) error {
	if !v.sharesLeftovers() {
		return nil
	}
	names := namesOf(slices.Concat(found.protected, found.edited))
	if len(names) == 0 {
		v.clearLeftovers()
		return nil
	}
	names = append(names, found.addedTests...)
	log := v.turn.Log()
	own := earlierRun{Session: log.Identity().ID, Spans: v.Changes.Spans(v.unsettled[0].Entry), Files: names}
	if log.Path() != "" { // Otherwise the user wants no prompt stored.
		own.Request = v.Masker.Mask(v.request())
	}
	data, err := json.Marshal(leftovers{Head: v.head(), Runs: append(v.earlierIn(names), own)})
	if err != nil {
		return err
	}
	return plainfile.Replace(v.leftoversPath(), data, 0o600)
}

func (v *verifier) clearLeftovers() {
	_ = os.Remove(v.leftoversPath()) // If it stays, the next checks are only stricter.
}
