package prompts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/filehook"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A use is a prompt that is ready to be expanded. Its copy of the prompt has the
// variables filled in.
type use struct {
	Prompt
	// otherFiles tells of a skill's, or is "".
	otherFiles string
}

// prepare puts the files that a prompt refers to where the agent can read them.
func (o *opened) prepare(p *Prompt) (*use, error) {
	if prepare := p.File.Source.Prepare; prepare != nil {
		if err := prepare(p.File.Text); err != nil {
			return nil, err
		}
	}
	u := &use{Prompt: *p}
	var variables []string
	if p.File.Claude {
		variables = []string{"${CLAUDE_SESSION_ID}", o.session.ID(), "${CLAUDE_PROJECT_DIR}", o.workspace.Dir}
	}
	if p.Skill {
		dir, err := u.placeFiles(o.host())
		if err != nil {
			return nil, err
		}
		variables = append(variables, "${CLAUDE_SKILL_DIR}", dir, "{baseDir}", dir)
	}
	fill := strings.NewReplacer(variables...).Replace
	u.body = fill(p.body)
	u.Approved = nil
	for _, rule := range p.Approved {
		u.Approved = append(u.Approved, fill(rule))
	}
	return u, nil
}

// placeFiles returns the folder in which the agent can read a skill.
func (u *use) placeFiles(host Host) (string, error) {
	const listed = 40
	dir := u.File.Source.Abs(u.folder())
	names, err := u.files()
	if err != nil || len(names) <= 1 {
		return dir, err
	}
	if u.File.Source.Origin != markdown.Project || host.Workspace == "" || !pathpolicy.Within(host.Workspace, pathpolicy.Resolve(dir)) {
		if dir, _, err = u.copyTo(host.Temp, names); err != nil {
			return "", err
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, "SKILL.md") })
	if len(names) > listed {
		names = append(names[:listed], "and more")
	}
	u.otherFiles = fmt.Sprintf("\n\nThe skill's other files are in %s: %s.", dir, strings.Join(names, ", "))
	if u.runs() {
		u.otherFiles += fmt.Sprintf(" Run its scripts with %s; the skill's name is %s.", scriptTool, u.File.FullName())
	}
	return dir, nil
}

// text returns what the agent is given. Inline commands run in turn, unless that is nil.
func (u *use) text(ctx context.Context, turn *ext.Turn, args string) (string, error) {
	if !u.File.Claude {
		text, err := u.Expand(args)
		return text + u.otherFiles, err
	}
	pieces, err := u.fillIn(args)
	if err != nil {
		return "", err
	}
	text, err := inliner{turn: turn, label: u.Label}.join(ctx, pieces)
	return text + u.otherFiles, err
}

func (p *Prompt) hasInlineCommands() bool { return p.File.Claude && len(cutPieces(p.body)) > 1 }

func (o *opened) runsInline(p *Prompt) bool {
	return p.File.Trusted && !o.run.NoShell && p.hasInlineCommands()
}

// expand returns the prompt that a command stands for, and puts its overrides in force for the turn.
func (o *opened) expand(ctx context.Context, p *Prompt, turn *ext.Turn, args string) (*streamio.User, error) {
	effect := permission.Effect{Tool: activateTool, Skill: p.File.FullName()}
	if decision, denied := o.workspace.Policy.Denied(effect); denied && p.Skill {
		return nil, streamio.Fail(streamio.Blocked, "/%s is refused by the %s", p.Name, decision.Reason)
	}
	u, err := o.prepare(p)
	if err != nil {
		return nil, err
	}
	overrides := transcript.Overrides{From: p.Label, Agent: p.Agent, Model: p.Model, Mode: p.Mode, Tools: p.Tools, Disallowed: p.DisallowedTools}
	if p.Skill {
		overrides.Skill = p.File.FullName()
	}
	// The file's bounds hold for its own inline commands too.
	if err := o.library.Adopt(turn, p.File, overrides); err != nil {
		return nil, err
	}
	filehook.Activate(o.workspace, p.Label)
	o.approve(turn, u)
	noticeIgnored(turn, p)
	if p.claude.Context == "fork" && len(turn.Log().Messages()) > 0 {
		turn.Notice("setting_ignored", p.Label+": context: fork is ignored, so it sees this conversation; to keep that from it, ask the agent to use the skill, or start a new session")
	}

	var runner *ext.Turn
	if o.runsInline(p) {
		runner = turn
		if err := turn.Log().Append(transcript.Entry{Opening: true}); err != nil {
			return nil, streamio.Fail(streamio.Failed, "%w", err)
		}
	}
	expanded := *turn.Prompt
	expanded.Text, err = u.text(ctx, runner, args)
	if _, failed := errors.AsType[*inlineError](err); failed {
		return nil, streamio.Fail(streamio.Failed, "%w", err)
	}
	if err == nil && strings.TrimSpace(expanded.Text) == "" {
		err = fmt.Errorf("/%s is empty without arguments; give some after it", p.Name)
	}
	return &expanded, err
}

// approve adds a file's allow rules until the turn ends. Deny and ask rules still win.
func (o *opened) approve(turn *ext.Turn, u *use) {
	const ignored = "%s: allowed-tools approves nothing, since %s"
	switch {
	case len(u.Approved) == 0:
	case o.run.NoApprovals:
		turn.Notice("setting_ignored", fmt.Sprintf(ignored, u.Label, "in this run a file can only tighten the rules; set the run's own"))
	case !u.File.Trusted:
		turn.Notice("setting_ignored", fmt.Sprintf(ignored, u.Label, "the file is not trusted, or has changed in this session; see blitz trust"))
	default:
		for _, text := range u.Approved {
			if err := o.addRules(turn, permission.Allow, u.Label, text); err != nil {
				turn.Notice("setting_ignored", err.Error())
			}
		}
	}
}

// addRules adds rules of a file until the turn ends.
func (o *opened) addRules(turn *ext.Turn, outcome permission.Outcome, label string, texts ...string) error {
	policy := o.workspace.Policy
	for _, text := range permission.Split(strings.Join(texts, ",")) {
		if err := policy.Add(permission.Entry{Outcome: outcome, Text: text, Source: label, Foreign: true}); err != nil {
			return err
		}
		turn.Scope().Defer(func() { policy.Remove(text, label) })
	}
	return nil
}

// takeUp brings back, in a resumed session, the hooks of the files that it has used,
// and the rules that files gave an unfinished turn.
func (o *opened) takeUp(turn *ext.Turn) error {
	state := turn.Log().State()
	for _, past := range state.Turns {
		if overrides := past.Prompt.Overrides; overrides != nil {
			filehook.Activate(o.workspace, overrides.From)
		}
	}
	for _, skill := range state.Skills {
		p, _, _ := o.library.skills.Find(skill.Name)
		if p == nil {
			continue
		}
		filehook.Activate(o.workspace, p.Label)
		// The transcript does not say in which turn it was activated, so it may be this one.
		if turn.Prompt == nil && p.File.Claude {
			if err := o.addRules(turn, permission.Deny, p.Label, p.DisallowedTools...); err != nil {
				return err
			}
		}
	}
	began := state.LastTurn().Prompt.Overrides
	if turn.Prompt != nil || began == nil {
		return nil
	}
	for _, listed := range o.library.Commands() {
		if listed.Label != began.From || listed.Approved == nil {
			continue
		}
		if u, err := o.prepare(listed.Prompt); err == nil { // Without them, the calls only ask.
			o.approve(turn, u)
		}
	}
	return nil
}

func (o *opened) planActivation(agent ext.Agent, args activateArgs) (*tool.Action, error) {
	p, err := o.library.findSkill(o.library.offered(), args.Name)
	if err != nil {
		return nil, err
	}
	action := &tool.Action{Effect: permission.Effect{Skill: p.File.FullName(), InOrder: true}, Detail: p.File.FullName()}
	var fork *ext.Profile
	if p.forks(agent) {
		if fork, err = o.forkOf(p); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Label, err)
		}
		action.Effect.Agent = fork.Name
	}
	action.Run = func(ctx context.Context) (tool.Result, error) {
		text, err := o.activate(ctx, agent, p, args.Args)
		switch {
		case err != nil:
			return tool.Result{}, err
		case fork != nil:
			return o.delegate(ctx, agent, fork, text)
		}
		return tool.Result{Output: text, Skill: p.File.FullName()}, nil
	}
	return action, nil
}

// forks is false for a sub-agent, which does the work itself, so that skills cannot start each other without end.
func (p *Prompt) forks(agent ext.Agent) bool { return p.claude.Context == "fork" && agent.Depth() == 0 }

// forkOf returns the sub-agent that carries a skill out.
func (o *opened) forkOf(skill *Prompt) (*ext.Profile, error) {
	agent, err := o.session.Features().Profile(skill.Agent)
	if err != nil || skill.Model == "" {
		return agent, err
	}
	fork := *agent
	fork.Model = skill.Model
	fork.Trusted = skill.File.Trusted
	return &fork, nil
}

// noticeIgnored names the keys of a file for Claude Code that this use of it does not honour.
func noticeIgnored(turn *ext.Turn, p *Prompt, more ...string) {
	if text := IgnoredKeys(p.File, append(more, "effort", "shell")...); text != "" {
		turn.Notice("setting_ignored", text)
	}
}

// activate returns the text of a skill that an agent has chosen.
func (o *opened) activate(ctx context.Context, agent ext.Agent, p *Prompt, args string) (string, error) {
	u, err := o.prepare(p)
	if err != nil {
		return "", err
	}
	filehook.Activate(o.workspace, p.Label)
	turn := o.session.Turn()
	if p.forks(agent) {
		noticeIgnored(turn, p)
	} else {
		noticeIgnored(turn, p, "model")
	}
	if p.File.Claude {
		if err := o.addRules(turn, permission.Deny, p.Label, p.DisallowedTools...); err != nil {
			return "", err
		}
	}
	// Activation asks nobody, so it approves nothing unless a rule has allowed the skill.
	if len(u.Approved) > 0 && o.isAllowed(p) {
		o.approve(turn, u)
	}
	// The turn's gate is the main agent's, and lacks a sub-agent's bounds.
	if !o.runsInline(p) || agent.Depth() > 0 {
		turn = nil
	}
	text, err := u.text(ctx, turn, strings.TrimSpace(args))
	if failure, ok := errors.AsType[*streamio.Failure](err); ok && failure.Status == streamio.Blocked {
		return "", errors.New(err.Error()) // It fails the call, and not the turn.
	}
	return text, err
}

func (o *opened) isAllowed(skill *Prompt) bool {
	policy := o.workspace.Policy
	effect := permission.Effect{Tool: activateTool, Skill: skill.File.FullName()}
	return slices.ContainsFunc(policy.Rules(), func(entry permission.Entry) bool {
		rules, _ := policy.Parse(entry) // It was parsed when it was added.
		return entry.Outcome == permission.Allow && policy.Covers(rules, effect)
	})
}

// delegate has a sub-agent carry a skill out.
func (o *opened) delegate(ctx context.Context, parent ext.Agent, profile *ext.Profile, prompt string) (tool.Result, error) {
	child, err := parent.Delegate(ctx, profile)
	if err != nil {
		return tool.Result{}, err
	}
	features := o.session.Features()
	_ = features.Publish(ctx, ext.SubAgentStarted{Name: profile.Name, Prompt: prompt})
	report := child.Run(ctx, o.workspace, prompt)
	_ = features.Publish(ctx, ext.SubAgentEnded{Name: profile.Name, Answer: report.Answer})
	parent.Denials(report.Denials...)
	return tool.Result{Output: report.Answer}, report.Err
}
