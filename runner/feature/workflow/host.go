package workflow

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

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// A turnHost does a workflow's steps as parts of one turn.
type turnHost struct {
	turn    *ext.Turn
	session *ext.Session
	trusted bool
}

func (h *turnHost) mask(text string) string { return h.turn.Workspace().Masker.Mask(text) }

func (h *turnHost) Record(step transcript.Step) error {
	return h.turn.Log().Append(transcript.Entry{Step: &step})
}

func (h *turnHost) Emit(event streamio.Event) {
	if step, ok := event.(*streamio.WorkflowStep); ok {
		step.Error = h.mask(step.Error)
	}
	h.session.Emit(event)
}

func (h *turnHost) Prompt(ctx context.Context, step *Step, text string, wanted *schema.Schema) (Outcome, error) {
	answer, value, err := h.turn.Ask(ctx, ext.Step{Text: text, Schema: wanted, Overrides: &step.Overrides, Trusted: h.trusted})
	outcome := Outcome{Output: answer, JSON: value}
	if failed, ok := errors.AsType[*ext.StepError](err); ok && ctx.Err() == nil {
		// These fail only the step. A cap or a refusal ends the workflow.
		own := []streamio.Status{streamio.InvalidOutput, streamio.Incomplete, streamio.Stuck}
		if failure, hasStatus := errors.AsType[*streamio.Failure](err); !hasStatus || slices.Contains(own, failure.Status) {
			outcome.Failure = failed.Err
			return outcome, nil
		}
	}
	return outcome, err
}

// stepArgs are those of run_shell_command, and the values for whoever decides on the call.
type stepArgs struct {
	Command string            `json:"command"`
	Timeout float64           `json:"timeout_seconds,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

func (h *turnHost) Command(ctx context.Context, step *Step, variables map[string]string, cutOff bool) (Outcome, error) {
	w := h.turn.Workspace()
	for name, value := range variables {
		if secret.HoldsTaggedMask(value) {
			return Outcome{}, fmt.Errorf("%s would get the mask of a secret that an earlier step printed; hand the secret on in a file under $TMPDIR", name)
		}
		variables[name] = h.mask(value)
	}
	call, err := h.call(stepArgs{Command: h.mask(step.Command), Timeout: step.Timeout.Seconds(), Env: variables}, cutOff)
	if err != nil {
		return Outcome{}, err
	}
	// The step gets the command's own output, free of what the gate adds for a model.
	ended := make(chan sandbox.Result, 1)
	// As the last check, this learns whether that output may be used.
	shown := false
	last := check.Check{At: check.Result, Decide: func(context.Context, check.Subject) (check.Verdict, error) {
		shown = true
		return check.Verdict{}, nil
	}}
	passed := h.turn.Pass(ctx, call, commandTool(w, variables, ended), last)
	switch {
	case passed.End != nil:
		return Outcome{}, passed.End
	case passed.Denial != nil:
		return Outcome{}, streamio.Fail(streamio.Blocked, "its command was refused: %s", passed.Denial.Reason)
	case len(ended) == 0:
		return Outcome{}, cmp.Or(context.Cause(ctx), fmt.Errorf("its command did not run: %s", passed.Output))
	case !shown:
		return Outcome{}, cmp.Or(context.Cause(ctx), streamio.Fail(streamio.Blocked, "%s", passed.Output))
	}
	result := <-ended
	outcome := Outcome{Output: strings.TrimRight(w.Secrets.Output(result.Output), "\n"), Cut: result.Cut}
	if result.Killed {
		outcome.Failure = errors.New("its command ran out of time, and was killed; raise the step's timeout")
		return outcome, context.Cause(ctx)
	}
	if result.ExitCode != 0 {
		outcome.Failure = fmt.Errorf("its command exited with %d", result.ExitCode)
	}
	outcome.ExitCode = &result.ExitCode
	return outcome, nil
}

// call records a step's call, or returns the one that an earlier run left waiting.
func (h *turnHost) call(args stepArgs, cutOff bool) (*model.Call, error) {
	log := h.turn.Log()
	encoded, _ := json.MarshalWithOption(args, json.DisableHTMLEscape()) // Any text can be encoded.
	for _, open := range log.State().Open {
		cutOff = open.Started
		if !open.Started && bytes.Equal(open.Call.Args, encoded) {
			return open.Call, nil
		}
	}
	if err := loop.CloseCalls(log); err != nil {
		return nil, err
	}
	if cutOff {
		return nil, ErrUnknown
	}
	call := &model.Call{Name: "run_shell_command", Args: encoded}
	return call, log.StepCall(call)
}

// commandTool is run_shell_command with a step's variables, which nobody can replace.
func commandTool(w *workspace.Workspace, variables map[string]string, ended chan<- sandbox.Result) tool.Tool {
	config := shell.Config{Sandbox: w.Sandbox, Strict: true, Data: true, Ended: func(result sandbox.Result) { ended <- result }}
	for name, value := range variables {
		config.Variables = append(config.Variables, name+"="+value)
	}
	run := w.CommandTools(shell.New(config).RunTool())[0]
	run.Aliases.Comments = append(run.Aliases.Comments, "env") // It only shows the variables.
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
