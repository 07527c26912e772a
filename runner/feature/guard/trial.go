package guard

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/models"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A Trial holds samples against a workspace's guardrails and checked rules,
// outside any session. It needs a model only for those that are judged.
type Trial struct {
	Guardrails *Guardrails
	Rules      Rules
	// Warnings tell of files that do not apply as they are written.
	Warnings []string

	budget *limits.Budget
	judge  func() (judge.Func, error)
}

// NewTrial is for a workspace in which the feature is open, and has read its files.
// The judges' calls are charged to budget.
func NewTrial(w *workspace.Workspace, options models.Options, budget *limits.Budget) *Trial {
	files := scope.Get(&w.Scope, func() *loaders { return nil })
	t := &Trial{Guardrails: files.guardrails.InForce(), Rules: files.rules.InForce(), Warnings: files.guardrails.News(), budget: budget}
	for _, problem := range slices.Concat(files.instructions.Problems(), files.rules.Problems()) {
		t.Warnings = append(t.Warnings, problem.Error())
	}
	t.judge = sync.OnceValues(func() (judge.Func, error) {
		set, err := models.Open(options, w, budget, "")
		if err != nil {
			return nil, streamio.AsUsageError(err)
		}
		log := transcript.InMemory(&transcript.History{}, transcript.Identity{})
		account := &loop.Account{Budget: budget, Log: log, Masker: w.Masker, Emit: func(streamio.Event) {}}
		return set.Judge("", func() *loop.Account { return account }), nil
	})
	return t
}

// Try checks a sample with the guardrails or the rules of its stage. agent is
// for rules, and may be empty.
func (t *Trial) Try(ctx context.Context, sample Sample, agent string) (findings Findings, costUSD *float64, err error) {
	var noModel error
	decide := func(ctx context.Context, criterion string, material ...judge.Material) (check.Verdict, error) {
		var small judge.Func
		if small, noModel = t.judge(); noModel != nil {
			return check.Verdict{}, noModel
		}
		return small(ctx, criterion, material...)
	}
	if sample.Stage == BeforeAgent || sample.Stage == AfterAgent {
		findings, err = t.Rules.For(cmp.Or(agent, ext.DefaultAgent), sample.Stage).Check(ctx, decide, sample)
	} else {
		findings, err = t.Guardrails.Check(ctx, decide, sample)
	}
	return findings, t.budget.Totals().CostUSD(), cmp.Or(noModel, err)
}
