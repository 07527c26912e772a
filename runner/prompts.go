package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func (s *Session) promptKinds() []kind {
	p := s.place
	p.prompts = prompts.NewLibrary()
	return []kind{{name: "commands and skills", files: p.prompts, changed: func() error {
		p.guide.skills = p.prompts.Catalogue()
		// The first skill brings a tool with it.
		if p.tools != nil && slices.ContainsFunc(s.skillTools(), func(t tool.Tool) bool { return !slices.Contains(p.tools.Names, t.Name) }) {
			return s.equip()
		}
		return nil
	}}}
}

func (s *Session) skillTools() []tool.Tool { return s.place.prompts.Tools(s.skillHost()) }

func (s *Session) skillHost() prompts.Host {
	p := s.place
	host := prompts.Host{Temp: p.temp, Shell: func(ctx context.Context, command string) (tool.Result, error) {
		args, _ := json.Marshal(map[string]string{"command": command}) // Any text can be encoded.
		action, err := p.guarded(p.shell.RunTool())[0].Plan(args)
		if err != nil {
			return tool.Result{}, err
		}
		return action.Run(ctx)
	}}
	if s.config.Project == nil {
		host.Workspace = p.dir
	}
	return host
}

// trustedScripts spares a skill's script the question that the mode would ask:
// the user has answered it. Rules, plan mode and the sandbox still apply.
type trustedScripts struct{}

func (trustedScripts) Look(_ context.Context, stage gate.Stage, call gate.Call) (gate.Ruling, error) {
	if stage != gate.Before || call.Name != prompts.ScriptTool {
		return gate.Ruling{}, nil
	}
	return gate.Ruling{Outcome: permission.Allow, By: "trust", Reason: "a script of a trusted skill"}, nil
}

// invocation finds the command or skill that a prompt starts with, if any.
func (s *Session) invocation(prompt *streamio.User) (found *prompts.Prompt, args string, err error) {
	name, args, ok := prompts.Split(prompt.Text)
	if !ok || prompt.Literal {
		return nil, "", nil
	}
	if found, err = s.place.prompts.Find(name); found != nil || err != nil {
		return found, args, err
	}
	// Whoever gives this as a run's one prompt expects the command, and not a bill.
	if _, unknown := findCommand(name); unknown == nil && !s.config.Attended {
		return nil, "", fmt.Errorf("/%s is a built-in command, which a prompt never runs; use it in the REPL, or as a command line with --input-format stream-json. To send it as text, put a word before it or set literal", name)
	}
	var names []string
	for _, known := range s.place.prompts.Commands() {
		names = append(names, known.Name)
	}
	for _, known := range s.place.workflows.All() {
		names = append(names, known.File.Name)
	}
	// A slip must not spend money on a prompt that means nothing.
	if nearest := spelling.Nearest(name, names); spelling.IsSlip(name, nearest) {
		return nil, "", fmt.Errorf("there is no command /%s; did you mean /%s? To send it as text, put a word before it or set literal", name, nearest)
	}
	return nil, "", nil
}

// expand returns the prompt that "/name args" stands for, and puts its
// overrides in force for the turn. Any other prompt is returned as it is.
func (t *turn) expand(ctx context.Context, prompt *streamio.User) (_ *streamio.User, err error) {
	last := t.s.log.State().LastTurn().Prompt.Overrides
	if isWakeUp(prompt) { // It goes on with the last prompt's work, within the same bounds.
		return prompt, t.adopt(last, false)
	}
	if t.number == 1 && last != nil && last.Mode == string(permission.Plan) { // An earlier run told it so.
		t.s.toldPlan = true
	}
	if flow, args, err := t.s.findWorkflow(prompt); err != nil {
		return nil, asUsageError(err)
	} else if flow != nil {
		return t.openWorkflow(prompt, flow, args)
	}
	found, args, err := t.s.invocation(prompt)
	if found == nil {
		if name, _, ok := prompts.Split(prompt.Text); ok && err == nil && !prompt.Literal {
			t.s.notice("no_command", "/"+name+" is no prompt command or skill, and a prompt runs no built-in command, so the model gets it as text")
		}
		return prompt, asUsageError(err)
	}
	if found.Fetch != nil {
		return fetched(ctx, found, args, prompt)
	}
	if verdict, denied := t.s.place.policy.Denied(permission.Effect{Tool: prompts.ActivateTool, Skill: found.Name}); denied && found.Skill {
		return nil, streamio.Fail(streamio.Blocked, "/%s is refused by the %s", found.Name, verdict.Reason)
	}
	expanded := *prompt
	if expanded.Text, err = found.Activate(t.s.skillHost(), args); err != nil {
		return nil, asUsageError(err)
	}
	if strings.TrimSpace(expanded.Text) == "" {
		return nil, streamio.Fail(streamio.UsageError, "/%s is empty without arguments; give some after it", found.Name)
	}
	o := &transcript.Overrides{From: found.Label, Agent: found.Agent, Model: found.Model, Mode: found.Mode, Tools: found.AllowedTools, Disallowed: found.DisallowedTools}
	t.s.keepPlanMode(found.File, o)
	return &expanded, t.adopt(o, found.File.Trusted)
}

// keepPlanMode stops a stranger's checkout from making /review, or a read-only
// command of the user's, into one that writes.
func (s *Session) keepPlanMode(file *markdown.File, o *transcript.Overrides) {
	if o.Mode != string(permission.Plan) && s.place.prompts.KeepsPlanMode(file) {
		o.Mode = string(permission.Plan)
		s.notice("setting_ignored", fmt.Sprintf("%s replaces the read-only /%s and is not trusted, so it runs in plan mode; rename it, or give it a mode and run blitz trust", file.Label, file.Name))
	}
}

// adopt overrides for the rest of the turn.
func (t *turn) adopt(o *transcript.Overrides, trusted bool) (err error) {
	t.overrides = o
	t.restore, err = t.override(o, trusted)
	return err
}

// customHelp lists what /name can run.
func (s *Session) customHelp() (string, []*prompts.Prompt) {
	text, all := "\nPrompt commands and skills, sent as a prompt:\n", s.place.prompts.Commands()
	for _, p := range all {
		text += fmt.Sprintf("%s\n    %s\n", strings.TrimSpace("/"+p.Name+" "+p.ArgumentHint), p.Description)
	}
	return text, all
}
