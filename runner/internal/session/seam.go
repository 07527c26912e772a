package session

import (
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/streamio"
)

// newSeam returns the session as features see it, but for what needs the transcript.
func (s *Session) newSeam() *ext.Session {
	return &ext.Session{
		Context:   s.Limits.ctx,
		Inbox:     inbox.New(),
		Attended:  s.Options.Attended,
		CanAsk:    s.Options.Attended || s.Options.PauseForApproval,
		Ephemeral: s.Options.Transcript.Ephemeral,
		Version:   s.Options.Version,
		Turn: func() *ext.Turn {
			if t := s.turn.Load(); t != nil {
				return t.seam
			}
			return nil
		},
		Features:     func() *ext.Set { return s.Features },
		Emit:         s.emit,
		NoticeInTurn: s.noticeInTurn,
		Judge:        func(name string) judge.Func { return s.Models.Judge(name, s.payer) },
		CheckJudge: func() error {
			small, err := s.Models.Small("")
			if err != nil {
				return err
			}
			return small.Meter.Check(s.payer().Budget)
		},
		Budget: func() *limits.Budget {
			if t := s.turn.Load(); t != nil {
				return t.Account.Budget
			}
			return s.Features.Within(s.Limits.forPrompt(streamio.Limits{}))
		},
		StorePolicy: s.StorePolicy,
		NewBudget:   func() *limits.Budget { return s.Limits.forPrompt(streamio.Limits{}) },
		Agent:       func() string { return s.terms.Agent },
		SetAgent:    func(name string) { s.terms.Agent = name },
	}
}

// payer is the account of the running turn or, between turns, of the last prompt.
func (s *Session) payer() *loop.Account {
	if t := s.turn.Load(); t != nil {
		return t.Account
	}
	return s.newAccount(s.Limits.prompt, s.emit)
}

// newAccount charges the session, whichever agent spends.
func (s *Session) newAccount(budget *limits.Budget, emit func(streamio.Event)) *loop.Account {
	return &loop.Account{Budget: budget, Log: s.Log, Masker: s.out.masker, Emit: emit, Recorder: s.conversation.recorder}
}
