package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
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
	// Unended is the transcript's entry at which the work began, until the turn ends.
	// If it is killed, only that transcript has all of its changes.
	Unended int `json:"unended,omitempty"`

	changes *checkpoint.Changes
}

const leftoversNote = "leftovers"

func (v *verifier) leftoversPath() string { return v.Changes.Store.NotePath(leftoversNote) }

// sharesLeftovers is false where the folder is made anew for each task.
func (v *verifier) sharesLeftovers() bool { return len(v.turn.Terms.Verify) > 0 && !v.Changes.Unshared }

func (v *verifier) head() string {
	if repo, err := git.Find(v.Dir); err == nil {
		return repo.Head
	}
	return ""
}

// joinLeftovers reads the record and adds this turn to it. It runs before the agent does,
// whose own commit accepts nothing, and who may be killed at any moment.
func (v *verifier) joinLeftovers(ctx context.Context) error {
	if !v.sharesLeftovers() {
		return nil
	}
	v.loadLeftovers(ctx)
	if v.turn.Log().Path() == "" {
		return nil // Nobody could read what it goes on to do.
	}
	return v.writeLeftovers(v.earlier, nil)
}

func (v *verifier) loadLeftovers(ctx context.Context) {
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
		if gone := v.loadChanges(ctx, &run); gone != nil {
			err = gone
			continue
		}
		if left.Head != v.head() {
			run.changes = run.changes.Unstaged()
		}
		run.Files = run.changes.Paths()
		if len(run.Files) > 0 || run.Unended != 0 {
			v.earlier = append(v.earlier, run)
		}
	}
	if err != nil {
		v.Notice("verify", fmt.Sprintf("an earlier run failed after it changed tests or check files, and its versions now count as the originals: %v", err))
	}
}

// loadChanges finds what an earlier run changed. Of a killed run it takes every file,
// since nobody has sorted them.
func (v *verifier) loadChanges(ctx context.Context, run *earlierRun) (err error) {
	sessions := transcript.NewStore(v.Home)
	if run.Unended != 0 && !sessions.Busy(run.Session) {
		entry := run.Unended
		run.Unended = 0
		// If the user has removed the session, what the record holds must do.
		if killed, unread := sessions.Read(run.Session); unread == nil {
			run.Spans = v.Changes.SpansOfKilled(ctx, killed, entry)
			run.changes, err = v.Changes.Store.Changes(ctx, run.Spans...)
			return err
		}
	}
	all, err := v.Changes.Store.Changes(ctx, run.Spans...)
	if err != nil {
		return err
	}
	run.changes = all.Only(run.Files)
	return nil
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
	switch {
	case len(names) > 0:
		names = append(names, found.addedTests...)
	case v.ended:
		v.clearLeftovers()
		return nil
	}
	return v.writeLeftovers(v.earlierIn(names), names)
}

// writeLeftovers records some earlier runs, and this one's changes to some files.
func (v *verifier) writeLeftovers(earlier []earlierRun, names []string) error {
	log := v.turn.Log()
	own := earlierRun{Session: log.Identity().ID, Spans: v.Changes.Spans(v.unsettled[0].Entry), Files: names}
	if log.Path() != "" { // Otherwise the user wants no prompt stored.
		own.Request = v.Masker.Mask(v.request())
	}
	if !v.ended {
		own.Unended = v.unsettled[0].Entry
	}
	data, err := json.Marshal(leftovers{Head: v.head(), Runs: append(slices.Clip(earlier), own)})
	if err != nil {
		return err
	}
	return v.Changes.Store.WriteNote(leftoversNote, data)
}

func (v *verifier) clearLeftovers() {
	_ = os.Remove(v.leftoversPath()) // If it stays, the next checks are only stricter.
}
