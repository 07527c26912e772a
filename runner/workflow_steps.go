package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/workflow"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// A stepHost does a workflow's steps as parts of one turn.
type stepHost struct{ t *turn }

func (h stepHost) Record(step transcript.Step) error {
	return h.t.s.log.Append(transcript.Entry{Step: &step})
}

func (h stepHost) Emit(event streamio.Event) {
	if step, ok := event.(*streamio.WorkflowStep); ok {
		step.Error = h.t.s.masker.Mask(step.Error)
	}
	h.t.s.emit(event)
}

func (h stepHost) Prompt(ctx context.Context, step *workflow.Step, text string, wanted *schema.Schema) (outcome workflow.Outcome, err error) {
	t, s := h.t, h.t.s
	restore, err := t.override(&step.Overrides, t.workflow.File.Trusted)
	defer restore()
	if err != nil {
		return outcome, err
	}
	t.Answer, t.schema, t.Checks, t.result.StructuredResult = "", wanted, nil, nil
	if wanted != nil {
		t.Checks = []loop.Check{t.schemaCheck()}
	}
	if err := s.enterEpoch(); err != nil {
		return outcome, err
	}
	if err := h.pose(ctx, text); err != nil {
		return outcome, err
	}
	if err = t.Run(ctx); err != nil { // Its tasks must not work on beside the next step.
		t.closeTasks()
	}
	outcome = workflow.Outcome{Output: t.Answer, JSON: t.result.StructuredResult}
	failure, hasStatus := errors.AsType[*streamio.Failure](err)
	ownFailures := []streamio.Status{streamio.InvalidOutput, streamio.Incomplete, streamio.Stuck}
	if ctx.Err() == nil && (!hasStatus || slices.Contains(ownFailures, failure.Status)) {
		outcome.Failure, err = err, nil
	}
	return outcome, err
}

// pose adds a step's prompt to the conversation, unless an earlier run did and
// left the agent's calls open.
func (h stepHost) pose(ctx context.Context, text string) error {
	s := h.t.s
	if len(s.log.State().Open) > 0 {
		return nil
	}
	prompt := &streamio.User{Text: text}
	message, err := s.compose(prompt)
	if err == nil {
		err = h.t.screenPrompt(ctx, prompt, message)
	}
	if err != nil {
		return err
	}
	if h.t.schema != nil {
		message.Blocks = append(message.Blocks, model.Block{Text: "\n\n" + h.t.schemaNote()})
	}
	return s.log.Append(transcript.Entry{Message: message})
}

// stepArgs are those of run_shell_command, and the values for whoever decides on the call.
type stepArgs struct {
	Command string            `json:"command"`
	Timeout float64           `json:"timeout_seconds,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

func (h stepHost) Command(ctx context.Context, step *workflow.Step, variables map[string]string, cutOff bool) (outcome workflow.Outcome, err error) {
	t, s := h.t, h.t.s
	for name, value := range variables {
		if secret.HoldsTaggedMask(value) {
			return outcome, fmt.Errorf("%s would get the mask of a secret that an earlier step printed; hand the secret on in a file under $TMPDIR", name)
		}
		variables[name] = s.masker.Mask(value)
	}
	call, err := h.call(stepArgs{s.masker.Mask(step.Command), step.Timeout.Seconds(), variables}, cutOff)
	if err != nil {
		return outcome, err
	}
	watch, passage := &commandWatch{ended: make(chan sandbox.Result, 1)}, *t.Gate
	passage.Screens = append(slices.Clip(passage.Screens), watch)
	if passage.Tools, err = gate.NewToolbox(s.place.withheld.Tools([]tool.Tool{watch.tool(s.place.sandbox, variables)})); err != nil {
		return outcome, err
	}
	passed := passage.Pass(ctx, call)
	if denial := passed.Denial; denial != nil {
		t.Denials = append(t.Denials, *denial)
		return outcome, cmp.Or[error](passed.End, streamio.Fail(streamio.Blocked, "its command was refused: %s", denial.Reason))
	}
	if passed.End != nil {
		return outcome, passed.End
	}
	if len(watch.ended) == 0 {
		return outcome, cmp.Or(context.Cause(ctx), fmt.Errorf("its command did not run: %s", passed.Output))
	}
	result := <-watch.ended
	result.Output = s.place.secrets.Output(result.Output)
	switch outcome.Output, outcome.Cut = strings.TrimRight(result.Output, "\n"), result.Cut; {
	case !watch.shown:
		return workflow.Outcome{}, cmp.Or[error](context.Cause(ctx), streamio.Fail(streamio.Blocked, "%s", passed.Output))
	case result.Killed:
		outcome.Failure = errors.New("its command ran out of time, and was killed; raise the step's timeout")
		return outcome, context.Cause(ctx)
	case result.ExitCode != 0:
		outcome.Failure = fmt.Errorf("its command exited with %d", result.ExitCode)
	}
	outcome.ExitCode = &result.ExitCode
	return outcome, nil
}

// call records a step's call, or returns the one that an earlier run left waiting.
func (h stepHost) call(args stepArgs, cutOff bool) (*model.Call, error) {
	log := h.t.s.log
	encoded, _ := json.MarshalWithOption(args, json.DisableHTMLEscape()) // Any text can be encoded.
	for _, open := range log.State().Open {
		if cutOff = open.Started; !cutOff && bytes.Equal(open.Call.Args, encoded) {
			return open.Call, nil
		}
	}
	if err := loop.CloseCalls(log); err != nil {
		return nil, err
	}
	if cutOff {
		return nil, workflow.ErrUnknown
	}
	call := &model.Call{Name: "run_shell_command", Args: encoded}
	return call, log.Aside(call)
}

// A commandWatch learns how a step's command ended, free of what the gate adds
// for a model. As the last screen, it also learns whether the result may be used.
type commandWatch struct {
	ended chan sandbox.Result
	shown bool
}

func (w *commandWatch) Look(_ context.Context, stage gate.Stage, _ gate.Call) (gate.Ruling, error) {
	w.shown = stage == gate.After
	return gate.Ruling{}, nil
}

func (w *commandWatch) tool(box *sandbox.Sandbox, variables map[string]string) tool.Tool {
	config := shell.Config{Sandbox: box, Strict: true, Ended: func(result sandbox.Result) { w.ended <- result }}
	for name, value := range variables {
		config.Variables = append(config.Variables, name+"="+value)
	}
	run := shell.New(config).RunTool()
	plan := run.Plan
	run.Plan = func(raw []byte) (*tool.Action, error) {
		var args stepArgs
		if json.Unmarshal(raw, &args) != nil || args.Env != nil && !maps.Equal(args.Env, variables) {
			return nil, errors.New("a step's env cannot be replaced; change its command")
		}
		return plan(raw)
	}
	return run
}
