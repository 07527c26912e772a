package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// A Host does a workflow's steps. An error ends the workflow, whatever the step
// says of retries: it is a cap, a refusal or an interruption.
type Host interface {
	// Prompt has the agent answer, within the schema if there is one.
	Prompt(ctx context.Context, step *Step, text string, schema *schema.Schema) (Outcome, error)
	// Command runs the step's. With cutOff, an earlier run had begun on it.
	Command(ctx context.Context, step *Step, variables map[string]string, cutOff bool) (Outcome, error)
	Record(transcript.Step) error
	Emit(streamio.Event)
}

// ErrUnknown is for a command that was running when Blitz was killed.
var ErrUnknown = errors.New("the last run stopped during its command, so the outcome is unknown and it was not run again; check what it did, and resume once more to run it")

// An Outcome is how one attempt at a step ended.
type Outcome struct {
	Output string
	// Cut says that Output lacks its middle.
	Cut      bool
	ExitCode *int
	JSON     json.RawMessage
	// Failure says why the attempt failed, if it did.
	Failure error
}

// A Run is a workflow with its arguments, and what it has done so far.
type Run struct {
	*Workflow
	values  values
	schemas map[*Step]*schema.Schema
}

// Start checks what reading the file could not, and runs nothing. recorded is
// what an earlier run of the same turn had got to.
func (w *Workflow) Start(args string, recorded []transcript.Step) (*Run, error) {
	r := &Run{Workflow: w, values: values{args, ext.Words(args), map[string]transcript.Step{}}, schemas: map[*Step]*schema.Schema{}}
	for _, record := range recorded {
		r.values.steps[record.ID] = record
	}
	for _, step := range w.Steps {
		if step.schema == nil {
			continue
		}
		compiled, err := schema.Compile(step.schema)
		if err != nil {
			return nil, &markdown.Error{File: w.File.Label, Line: step.schemaLine, Err: fmt.Errorf("schema: %w", err)}
		}
		r.schemas[step] = compiled
	}
	return r, r.checkArguments()
}

// checkArguments refuses arguments that no step would see, and misses none that
// a step needs. One that an `if` tests may be left out.
func (r *Run) checkArguments() error {
	var used, tested [10]bool
	for _, step := range r.Steps {
		for _, t := range append(slices.Collect(maps.Values(step.variables)), step.prompt) {
			for _, value := range t.references() {
				used[value.position] = used[value.position] || value.step == nil
			}
		}
		for _, t := range slices.Concat(step.condition...) {
			tested[t.value.position] = tested[t.value.position] || t.value.step == nil
		}
	}
	usage := strings.TrimSpace("/" + r.File.Name + " " + r.ArgumentHint)
	given := len(r.values.words)
	most := 0
	for n := 1; n < len(used); n++ {
		if used[n] && !tested[n] && n > given {
			return fmt.Errorf("argument %d is missing; usage: %s", n, usage)
		}
		if used[n] || tested[n] {
			most = n
		}
	}
	if given > most && !used[0] && !tested[0] {
		return fmt.Errorf("no step would see %.40q; usage: %s, with quotes around an argument of several words", r.values.words[most], usage)
	}
	return nil
}

// Do runs the steps that are left, and returns the last that ran, with its output.
func (r *Run) Do(ctx context.Context, host Host) (last *Step, output string, _ error) {
	for i, step := range r.Steps {
		var err error
		if !step.finished(r.values.steps[step.ID]) {
			started := time.Now()
			err = r.do(ctx, host, step)
			ended := r.values.steps[step.ID]
			line := &streamio.WorkflowStep{
				Workflow: r.File.Name, ID: step.ID, Number: i + 1, Steps: len(r.Steps), Status: ended.Status, Attempts: ended.Attempt,
				ExitCode: ended.ExitCode, StructuredResult: ended.JSON, Error: ended.Error, DurationMS: time.Since(started).Milliseconds(),
			}
			if err != nil && line.Status != streamio.StepFailed {
				line.Status = streamio.StepStopped
				line.Error = err.Error()
			}
			host.Emit(line)
		}
		if ended := r.values.steps[step.ID]; ended.Status != streamio.StepSkipped {
			last = step
			output = ended.Output
		}
		if err != nil {
			return last, output, fmt.Errorf("step %s of /%s: %w", step.ID, r.File.Name, err)
		}
	}
	return last, output, nil
}

// finished reports whether the workflow goes on past a record of the step.
func (s *Step) finished(last transcript.Step) bool {
	tolerated := last.Status == streamio.StepFailed && s.continueOnError && last.Attempt > s.retries
	return tolerated || last.Status == streamio.StepSucceeded || last.Status == streamio.StepSkipped
}

func (r *Run) do(ctx context.Context, host Host, step *Step) error {
	if err := step.condition.decidable(&r.values); err != nil {
		return err
	}
	if !step.condition.holds(&r.values) {
		return r.record(host, transcript.Step{ID: step.ID, Status: streamio.StepSkipped})
	}
	for {
		last := r.values.steps[step.ID]
		now := transcript.Step{ID: step.ID, Status: transcript.StepBegun, Attempt: max(last.Attempt, 1)}
		if last.Status == streamio.StepFailed {
			// A step that had used up its attempts gets them anew in a resumed run.
			now.Attempt = last.Attempt%(step.retries+1) + 1
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := r.record(host, now); err != nil {
			return err
		}
		outcome, err := r.attempt(ctx, host, step, last)
		if _, pending := errors.AsType[*request.Pending](err); pending {
			return err
		}
		if errors.Is(err, ErrUnknown) && now.Attempt <= step.retries {
			outcome.Failure = errors.New("the last run stopped during its command")
			err = nil
		}
		now.Status = streamio.StepSucceeded
		now.Output = outcome.Output
		now.Cut = outcome.Cut
		now.ExitCode = outcome.ExitCode
		now.JSON = outcome.JSON
		if err != nil {
			now.Status = streamio.StepStopped
		} else if outcome.Failure != nil {
			now.Status = streamio.StepFailed
			now.Error = outcome.Failure.Error()
		}
		if err := cmp.Or(err, r.record(host, now)); err != nil || step.finished(now) {
			return err
		}
		if now.Attempt > step.retries {
			return step.explain(outcome)
		}
		host.Emit(&streamio.Notice{Code: "step_retry", Text: fmt.Sprintf("step %s failed, and is tried again: %v", step.ID, outcome.Failure)})
	}
}

func (r *Run) record(host Host, step transcript.Step) error {
	r.values.steps[step.ID] = step
	return host.Record(step)
}

// explain adds what a command wrote, which a log of the run does not show.
func (s *Step) explain(outcome Outcome) error {
	if s.Command == "" || outcome.Output == "" {
		return outcome.Failure
	}
	return fmt.Errorf("%w; its output:\n%s", outcome.Failure, model.Excerpt(outcome.Output, 2000))
}

func (r *Run) attempt(ctx context.Context, host Host, step *Step, last transcript.Step) (outcome Outcome, err error) {
	if step.Command == "" {
		text, err := step.prompt.prompt(&r.values)
		if err != nil {
			return outcome, err
		}
		heading := "Step " + step.ID + "."
		if last.Status != "" {
			heading = "Step " + step.ID + " again, since it did not succeed. Go on from what is done."
		}
		return host.Prompt(ctx, step, model.Note(heading).Text()+"\n"+text, r.schemas[step])
	}
	variables := map[string]string{}
	for name, t := range step.variables {
		if variables[name], err = t.variable(name, &r.values); err != nil {
			return outcome, err
		}
	}
	outcome, err = host.Command(ctx, step, variables, last.Status == transcript.StepBegun)
	if wanted := r.schemas[step]; wanted != nil && err == nil {
		misfit := errors.New("it was too long, and was cut")
		if !outcome.Cut {
			outcome.JSON, misfit = wanted.Find(outcome.Output)
		}
		if misfit != nil && outcome.Failure == nil {
			outcome.Failure = streamio.Fail(streamio.InvalidOutput, "the output does not meet the schema: %w", misfit)
		}
	}
	return outcome, err
}

// Report tells a model how the steps ended, with what the commands wrote.
func (r *Run) Report() string {
	t := template{{text: "The workflow's steps are over:"}}
	short := values{steps: map[string]transcript.Step{}}
	for _, step := range r.Steps {
		ended := r.values.steps[step.ID]
		t = append(t, piece{text: fmt.Sprintf("\n- %s: %s", step.ID, ended.Status)})
		if step.Command != "" && ended.Status != streamio.StepSkipped {
			short.steps[step.ID] = transcript.Step{Output: model.Excerpt(ended.Output, max(500, 24_000/len(r.Steps)))}
			t = append(t, piece{text: fmt.Sprintf(". It ran %.200q, which wrote ", step.Command)}, piece{value: &reference{step: step, field: "output"}})
		}
	}
	text, _ := t.prompt(&short) // Its values are short.
	return text
}
