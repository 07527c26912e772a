package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// attempt runs the agent, and again for as long as a feature has it start over.
func (t *turn) attempt(ctx context.Context) error {
	for {
		t.holdAnswerToAll()
		failure := t.Run(ctx)
		if failure == nil {
			return nil
		}
		again, err := t.session.Features.Retry(ctx, failure)
		if !again || err != nil {
			return cmp.Or(err, failure)
		}
	}
}

// CheckModel implements [ext.Control].
func (t *turn) CheckModel(name string) error { return t.session.Models.Check(name, t.Account.Budget) }

// UseModel implements [ext.Control].
func (t *turn) UseModel(name string) error {
	restore, err := t.session.Models.Borrow(name, true, t.Account.Budget)
	if err != nil {
		return err
	}
	t.overridden.Defer(restore)
	if err := t.equip(); err != nil {
		return err
	}
	return t.enterEpoch()
}

// StartOver implements [ext.Control].
func (t *turn) StartOver(ctx context.Context, ended streamio.Rung, note, output string) error {
	if err := loop.CloseCalls(t.log); err != nil {
		return err
	}
	// These were told in notes, which go with the attempt.
	notes := slices.Clone(t.standingNotes)
	account := model.Report(strings.Join(append(notes, note), "\n"), t.Gate.ScreenOutput(ctx, strings.Join(t.terms.Verify, "\n"), output))
	if err := t.log.Append(transcript.Entry{Rung: &transcript.Rung{Ended: ended, Account: account}}); err != nil {
		return err
	}
	t.Turn.Forget()
	t.seam.Result.Verified = nil
	return t.session.Features.Publish(ctx, ext.Rewound{})
}
