package workflow

import (
	"cmp"
	"context"
	"fmt"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Feature lets "/name" run a workflow. commands returns those of the workspace that is being opened.
func Feature(commands func() *prompts.Library) ext.Feature {
	open := func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		o := &opened{workspace: w, session: s, library: NewLibrary(), commands: commands()}
		return ext.Parts{Files: []ext.Kind{{Name: "workflows", Files: o.library, Named: o.library.Files}}, Prompts: o, Observe: o.observe}, nil
	}
	return ext.Feature{
		NeedTrust: func(project ext.Project, _ config.Settings) []string { return NeedTrust(project.Markdown) },
		Open:      open,
	}
}

// opened are the workflows of one workspace.
type opened struct {
	workspace *workspace.Workspace
	session   *ext.Session
	library   *Library
	commands  *prompts.Library
}

// Find implements [ext.Resolver].
func (o *opened) Find(name string) (*ext.Prompt, error) {
	found, err := o.library.Find(name)
	if found == nil {
		return nil, err
	}
	return o.invocable(found), nil
}

// List implements [ext.Resolver].
func (o *opened) List() (all []*ext.Prompt) {
	for _, w := range o.library.All() {
		all = append(all, o.invocable(w))
	}
	return all
}

// overrides are the workflow's own, and then those of each step.
func (w *Workflow) overrides() []transcript.Overrides {
	all := []transcript.Overrides{w.Overrides}
	for _, step := range w.Steps {
		all = append(all, step.Overrides)
	}
	return all
}

func (o *opened) invocable(w *Workflow) *ext.Prompt {
	prompt := &ext.Prompt{Name: w.File.Name, Description: cmp.Or(w.Description, "A workflow."), Hint: w.ArgumentHint, Group: ext.Workflows, File: w.File}
	for _, overrides := range w.overrides() {
		prompt.Agents = append(prompt.Agents, overrides.Agent)
	}
	// The arguments get into the conversation only as the steps' marked values.
	prompt.Expand = func(_ context.Context, turn *ext.Turn, args string) (*streamio.User, error) {
		const note = "This is a workflow. Its steps come one at a time: do only the one at hand. What a step says of tools or of the answer's form holds for that step alone."
		opening := *turn.Prompt
		opening.Text = fmt.Sprintf("/%s %s\n\n%s", w.File.Name, w.Description, model.Note(note).Text())
		stored := &transcript.Workflow{Name: w.File.FullName(), Digest: w.Digest(), Args: o.workspace.Masker.Mask(args)}
		return &opening, o.start(turn, w, stored, nil)
	}
	return prompt
}

// observe takes up a stored turn's workflow, from its first unfinished step.
func (o *opened) observe(_ context.Context, event ext.Event) error {
	resuming, ok := event.(ext.Resuming)
	if !ok {
		return nil
	}
	stored := resuming.Stored.Prompt.Workflow
	found, err := o.library.Find(stored.Name)
	if err == nil && (found == nil || found.Digest() != stored.Digest) {
		err = fmt.Errorf("the workflow /%s has changed or gone since it began; put its file back to resume it, or run it anew", stored.Name)
	}
	if err == nil {
		err = o.start(resuming.Turn, found, stored, resuming.Stored.Steps)
	}
	return streamio.AsUsageError(err)
}

// start makes the turn a workflow's.
func (o *opened) start(turn *ext.Turn, w *Workflow, stored *transcript.Workflow, recorded []transcript.Step) error {
	for _, overrides := range w.overrides() {
		if err := o.checkNames(overrides); err != nil {
			return err
		}
	}
	run, err := w.Start(stored.Args, recorded)
	if err != nil {
		return err
	}
	turn.Program = &ext.Program{Stored: stored, Report: run.Report, Run: func(ctx context.Context) error {
		last, output, err := run.Do(ctx, &turnHost{turn: turn, session: o.session, trusted: w.File.Trusted})
		return turn.Conclude(ctx, ext.Conclusion{Output: output, FromCommand: last != nil && last.Command != "", Err: err})
	}}
	return o.commands.Adopt(turn, w.File, w.Overrides)
}

// checkNames finds a misspelt agent or tool before the steps above it have run.
func (o *opened) checkNames(overrides transcript.Overrides) error {
	if overrides.Agent != "" {
		if _, err := o.session.Features().Profile(overrides.Agent); err != nil {
			return fmt.Errorf("%s: %w", overrides.From, err)
		}
	}
	for _, rule := range overrides.Tools {
		if _, err := o.workspace.Policy.Parse(permission.Entry{Outcome: permission.Allow, Text: rule, Source: overrides.From}); err != nil {
			return err
		}
	}
	return nil
}
