package runner

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/guard"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func (s *Session) guardKinds() []kind {
	p := s.place
	p.guardrails, p.rules = guard.NewLoader(p.policy), guard.NewRuleLoader(p.instructions.Checked)
	return []kind{{name: "guardrails", files: p.guardrails, vital: true}, {name: "checked rules", files: p.rules}}
}

// judge has the small model decide, at the cost of the running turn.
func (s *Session) judge(ctx context.Context, criterion string, material ...judge.Material) (judge.Verdict, error) {
	small, err := s.judgeMeter("")
	if err != nil {
		return judge.Verdict{}, err
	}
	account := s.account(s.promptBudget)
	if t := s.turn.Load(); t != nil {
		account = t.Account
	}
	material = slices.Clone(material)
	for i := range material {
		material[i].Text = s.masker.Mask(material[i].Text)
	}
	return judge.Decide(ctx, account.OneOff(small, "judge"), s.masker.Mask(criterion), material...)
}

// guard puts the hooks, and then the guardrails, over an agent's turn. agent is
// a sub-agent's name, or "".
func (s *Session) guard(t *loop.Turn, agent string) *guard.Watch {
	p := s.place
	watch := &guard.Watch{
		Guardrails: p.guardrails.InForce(), Rules: p.rules.InForce(), Work: work{s}, Judge: s.judge,
		Notice: func(code, text string) { t.Gate.Emit(&streamio.Notice{Code: code, Text: text}) },
	}
	p.hooks.Screen(t.Gate, agent)
	t.Gate.Screens, t.Censor = append(t.Gate.Screens, watch), watch
	return watch
}

// screenPrompt puts a prompt to the hooks, the guardrails and the rules, and adds to
// its message what they have to tell the agent.
func (t *turn) screenPrompt(ctx context.Context, prompt *streamio.User, message *model.Message) error {
	if isWakeUp(prompt) {
		return nil
	}
	fromHooks, err := t.s.place.hooks.Submit(ctx, prompt.Text)
	if err != nil {
		return err
	}
	fromRules, err := t.watch.Prompt(ctx, t.s.agentName(), prompt.Text)
	if told := strings.TrimSpace(fromHooks + "\n\n" + fromRules); told != "" {
		message.Blocks = append(message.Blocks, model.Block{Text: "\n\n" + model.Note(told).Text()})
	}
	return err
}

// work is the running turn's, as rules and guardrails see it.
type work struct{ *Session }

func (w work) Prompt() string { return w.log.State().LastTurn().Prompt.Message.Text() }

func (w work) Diff(ctx context.Context) string {
	return w.place.secrets.Output(w.place.changes.DiffSoFar(ctx))
}

func (w work) Files(ctx context.Context) []string {
	files := slices.Clone(w.place.changes.SoFar(ctx))
	for i, name := range files {
		if !filepath.IsAbs(name) {
			files[i] = filepath.Join(w.place.dir, name)
		}
	}
	return files
}

// A Trial holds samples against a workspace's guardrails and checked rules,
// outside any session. It needs a model only for those that are judged.
type Trial struct {
	Guardrails *guard.Guardrails
	Rules      guard.Rules
	// Warnings tell of files that do not apply as they are written.
	Warnings []string

	s *Session
}

// OpenTrial reads the files as [Open] does. Close it after use.
func OpenTrial(ctx context.Context, config Config) (*Trial, error) {
	s, err := prepare(ctx, config)
	if err != nil {
		return nil, err
	}
	s.events.sink = streamio.SinkFunc(func(streamio.Event) error { return nil })
	s.log, s.promptBudget = transcript.InMemory(&transcript.History{}, transcript.Identity{}), s.newPromptBudget(streamio.Limits{})
	if err := s.loadFiles(); err != nil {
		s.Close()
		return nil, err
	}
	p := s.place
	trial := &Trial{Guardrails: p.guardrails.InForce(), Rules: p.rules.InForce(), Warnings: p.guardrails.News(), s: s}
	for _, problem := range slices.Concat(p.instructions.Problems(), p.rules.Problems()) {
		trial.Warnings = append(trial.Warnings, problem.Error())
	}
	return trial, nil
}

// Try checks a sample with the guardrails or the rules of its stage. agent is
// for rules, and may be empty.
func (t *Trial) Try(sample guard.Sample, agent string) (findings guard.Findings, costUSD *float64, err error) {
	s := t.s
	var noModel error
	decide := func(ctx context.Context, criterion string, material ...judge.Material) (judge.Verdict, error) {
		if s.models == nil {
			noModel = asUsageError(s.openModels())
		}
		if noModel != nil {
			return judge.Verdict{}, noModel
		}
		return s.judge(ctx, criterion, material...)
	}
	if sample.Stage == guard.BeforeAgent || sample.Stage == guard.AfterAgent {
		findings, err = t.Rules.For(cmp.Or(agent, subagent.Default), sample.Stage).Check(s.ctx, decide, sample)
	} else {
		findings, err = t.Guardrails.Check(s.ctx, decide, sample)
	}
	return findings, s.budget.Totals().CostUSD(), cmp.Or(noModel, err)
}

// Close ends the trial.
func (t *Trial) Close() { t.s.Close() }

// announceGuardrails says what an untrusted file has asked for in vain.
func (s *Session) announceGuardrails() {
	for _, text := range s.place.guardrails.News() {
		s.notice("setting_ignored", text)
	}
}
