package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/feature/workflow"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func (s *Session) workflowKinds() []kind {
	s.place.workflows = workflow.NewLibrary()
	return []kind{{name: "workflows", files: s.place.workflows}}
}

// findWorkflow finds the workflow that a prompt starts with, if any. It wins its
// name from a command or a skill, unless that is from a later source.
func (s *Session) findWorkflow(prompt *streamio.User) (found *workflow.Workflow, args string, err error) {
	name, args, ok := prompts.Split(prompt.Text)
	if !ok || prompt.Literal {
		return nil, "", nil
	}
	if found, err = s.place.workflows.Find(name); found == nil {
		return nil, "", err
	}
	if rival, _ := s.place.prompts.Find(name); rival != nil && rival.File != nil && rival.File.Source.Origin.Beats(found.File.Source.Origin) {
		return nil, "", nil
	}
	return found, args, nil
}

// openWorkflow makes the turn a workflow's, and returns the prompt that stands
// for it in the conversation. The arguments get there only as marked values.
func (t *turn) openWorkflow(prompt *streamio.User, found *workflow.Workflow, args string) (*streamio.User, error) {
	t.stored = &transcript.Workflow{Name: found.File.Name, Digest: found.Digest(), Args: t.s.masker.Mask(args)}
	opening := *prompt
	opening.Text = fmt.Sprintf("/%s %s\n\n%s", found.File.Name, found.Description,
		model.Note("This is a workflow. Its steps come one at a time: do only the one at hand. What a step says of tools or of the answer's form holds for that step alone.").Text())
	return &opening, t.startWorkflow(found, nil)
}

// resumeWorkflow takes up the stored turn's, from its first unfinished step.
func (t *turn) resumeWorkflow(ctx context.Context, stored transcript.Turn) error {
	if err := t.useSchema(ctx, stored.Prompt.Schema); err != nil {
		return err
	}
	t.stored = stored.Prompt.Workflow
	found, err := t.s.place.workflows.Find(t.stored.Name)
	if err == nil && (found == nil || found.Digest() != t.stored.Digest) {
		err = fmt.Errorf("the workflow /%s has changed or gone since it began; put its file back to resume it, or run it anew", t.stored.Name)
	}
	if err != nil {
		return asUsageError(err)
	}
	return t.startWorkflow(found, stored.Steps)
}

func (t *turn) startWorkflow(found *workflow.Workflow, recorded []transcript.Step) (err error) {
	err = t.s.checkNames(found.Overrides)
	for _, step := range found.Steps {
		err = cmp.Or(err, t.s.checkNames(step.Overrides))
	}
	if err != nil {
		return asUsageError(err)
	}
	if t.workflow, err = found.Start(t.stored.Args, recorded); err != nil {
		return asUsageError(err)
	}
	whole := found.Overrides
	t.s.keepPlanMode(found.File, &whole)
	return t.adopt(&whole, found.File.Trusted)
}

// checkNames finds a misspelt agent or tool before the steps above it have run.
func (s *Session) checkNames(o transcript.Overrides) error {
	if o.Agent != "" {
		if _, err := s.findAgent(o.Agent); err != nil {
			return fmt.Errorf("%s: %w", o.From, err)
		}
	}
	for _, rule := range o.Tools {
		if _, err := s.place.policy.Parse(permission.Entry{Outcome: permission.Allow, Text: rule, Source: o.From}); err != nil {
			return err
		}
	}
	return nil
}

// hasKilledWorkflow reports whether the stored turn is a workflow that never got a result.
func hasKilledWorkflow(state *transcript.State) bool {
	return state.LastTurn().Prompt.Workflow != nil && state.LastTurn().Status == ""
}

// runWorkflow runs the steps, and holds the last one's output to the turn's checks.
func (t *turn) runWorkflow(ctx context.Context) error {
	checks, wanted := t.Checks, t.schema
	t.toldGoal = t.s.goal.Condition() // It is for the whole, and no step should set out to meet it.
	last, answer, err := t.workflow.Do(ctx, stepHost{t})
	if t.Answer = ""; last == nil || last.Command == "" {
		t.Answer = answer
	} else if err == nil { // As the answer, a command's output meets the guardrails on answers.
		t.Answer, err = t.Censor.Text(ctx, answer, true)
	}
	if err != nil {
		return err
	}
	t.Checks, t.schema, t.result.StructuredResult = checks, wanted, nil

	// The agent has not seen the commands. It hears of them only if it has more to do.
	briefing, incoming := []*model.Message{model.UserText(t.s.masker.Mask(t.workflow.Report()))}, t.Incoming
	t.Incoming = func(ctx context.Context) (messages []*model.Message) {
		messages, briefing = append(briefing, incoming(ctx)...), nil
		return messages
	}
	var misfit error
	if wanted != nil {
		briefing = append(briefing, model.Note(t.schemaDemand()))
		_, misfit = wanted.Find(t.Answer)
	}
	if err := t.s.enterEpoch(); err != nil {
		return err
	}
	// Open calls are an earlier run's, whose agent a check had sent back.
	if misfit != nil || len(t.s.log.State().Open) > 0 {
		return t.Run(ctx)
	}
	return t.Conclude(ctx)
}

// workflowHelp lists the workflows that /name can run.
func (s *Session) workflowHelp() (text string, listed []command) {
	for _, w := range s.place.workflows.All() {
		c := command{Name: "/" + w.File.Name, Usage: w.ArgumentHint, Help: cmp.Or(w.Description, "A workflow.")}
		if found, _, _ := s.findWorkflow(&streamio.User{Text: c.Name}); found == w {
			text, listed = text+c.describe(), append(listed, c)
		}
	}
	if text != "" {
		text = "\nWorkflows, sent as a prompt:\n" + text
	}
	return text, listed
}
