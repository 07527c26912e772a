package report

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// unfinished is the status of a turn that still runs, or was killed.
const unfinished streamio.Status = "unfinished"

// A Session is a stored session to write a page of.
type Session struct {
	ID string
	// Env has BLITZ_HOME and the secrets to mask, to which Secrets adds.
	Env     env.List
	Secrets []string

	// The rest is for a job that knows more than its session does. Each is optional.

	// Title replaces the start of the first prompt.
	Title string
	// Status and Error, if there is a Status, replace those of the last turn.
	Status  streamio.Status
	Error   string
	PullURL string
}

type sessionPage struct {
	Session
	Details transcript.Details
	Turns   []*turn
	Answer  string
	// Denied are the first few calls that were.
	Denied []*call
	// Checked is the latest turn that ran checks, if any. ChangedSince says that a later one changed files.
	Checked       *turn
	ChangedSince  bool
	ChecksChanged []string
	// Took is the time of all turns, without the pauses between runs.
	Took time.Duration
	Diff diff
	// RewoundUSD was spent on turns that the page does not show.
	RewoundUSD float64
	Plots      []plot
}

// Write writes the page: the outcome and the checks, the diff, and the steps.
func (s Session) Write(ctx context.Context, w io.Writer) error {
	store := transcript.NewStore(s.Env.BlitzHome())
	history, err := store.Read(s.ID)
	if err != nil {
		return err
	}
	masker := secret.NewMasker(s.Env, s.Secrets)
	story := tell(history, func(callID string) *transcript.History {
		below, _ := store.ReadBelow(s.ID, callID) // Most calls have none, and an import brings none.
		return below
	})
	page := &sessionPage{Session: s, Details: history.State.Details(), Turns: story.turns, Plots: plots(story.paid)}
	page.Diff = readDiff(ctx, &history.State, s.Env, masker)
	page.RewoundUSD = history.State.Spend.KnownUSD() - story.spentUSD
	if page.RewoundUSD < 1e-9 {
		page.RewoundUSD = 0
	}
	for _, turn := range history.State.Turns {
		page.ChecksChanged = append(page.ChecksChanged, turn.ChecksChanged...)
	}
	slices.Sort(page.ChecksChanged)
	page.ChecksChanged = slices.Compact(page.ChecksChanged)
	page.sumUp()
	return render(w, "session.html", page, masker)
}

func (p *sessionPage) noteDenied(steps []*step) {
	const most = 10
	for _, step := range steps {
		for _, call := range step.Calls {
			if call.Verdict() == "denied" && len(p.Denied) < most {
				p.Denied = append(p.Denied, call)
			}
			p.noteDenied(call.Below)
		}
	}
}

// sumUp finds the outcome in the turns.
func (p *sessionPage) sumUp() {
	last := &turn{Status: unfinished}
	for _, turn := range p.Turns {
		last = turn
		p.Title = cmp.Or(p.Title, turn.Prompt)
		p.Took += turn.Took
		p.noteDenied(turn.Steps)
		p.ChangedSince = p.ChangedSince || len(turn.FilesChanged) > 0
		if len(turn.Verified) > 0 {
			p.Checked = turn
			p.ChangedSince = false
		}
		if p.Diff.Lacks != "" && len(p.Diff.Files) == 0 {
			p.Diff.Names = append(p.Diff.Names, turn.FilesChanged...)
		}
	}
	slices.Sort(p.Diff.Names)
	p.Diff.Names = slices.Compact(p.Diff.Names)
	p.Answer = last.Answer
	if p.Status == "" {
		p.Status = last.Status
		p.Error = last.Error
	}
}
