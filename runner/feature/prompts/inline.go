package prompts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/permission/shellscan"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/streamio"
)

// An inliner puts the output of a prompt's commands in their places.
type inliner struct {
	// turn is nil where the commands may not run, and are left to the agent.
	turn  *ext.Turn
	label string
}

func (n inliner) join(ctx context.Context, pieces []piece) (string, error) {
	var text strings.Builder
	note := ""
	for _, p := range pieces {
		switch {
		case !p.isCommand:
			text.WriteString(p.text)
		case n.mayRun(p.text):
			output, err := n.run(ctx, p.text)
			if err != nil {
				return "", err
			}
			text.WriteString(output)
		default:
			text.WriteString("!`" + p.text + "`")
			note = inlineNote()
		}
	}
	return text.String() + note, nil
}

const shellTool = "run_shell_command"

// mayRun leaves a command that needs an approval to the agent: a request can wait for
// a resumed run only as a call of the conversation.
func (n inliner) mayRun(command string) bool {
	if n.turn == nil {
		return false
	}
	outcome := n.turn.Policy().Decide(permission.Effect{Tool: shellTool, Command: command}).Outcome
	return outcome == permission.Allow || outcome == permission.Deny
}

// run takes a command through the gate. As in Claude Code, the prompt fails with it.
func (n inliner) run(ctx context.Context, command string) (string, error) {
	w := n.turn.Workspace()
	command = w.Masker.Mask(command)
	args, _ := json.MarshalWithOption(map[string]string{"command": command}, json.DisableHTMLEscape()) // Any text can be encoded.
	call := &model.Call{Name: shellTool, Args: args}
	if err := n.turn.Log().StepCall(call); err != nil {
		return "", streamio.Fail(streamio.Failed, "%w", err)
	}
	ended := make(chan sandbox.Result, 1)
	run := shell.New(shell.Config{Sandbox: w.Sandbox, Ended: func(result sandbox.Result) { ended <- result }}).RunTool()
	passed := n.turn.Pass(ctx, call, w.CommandTools(run)[0], check.Check{Name: "policy", At: check.Approval, Decide: refuseToAsk})
	var result sandbox.Result
	if len(ended) > 0 {
		result = <-ended
	}
	switch {
	case passed.End != nil:
		return "", passed.End
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case passed.Denial != nil:
		return "", streamio.Fail(streamio.Blocked, "%s: its command `%.200s` was refused: %s", n.label, command, passed.Denial.Reason)
	case result.Undone:
		// The rest of the prompt, and the plugin's hooks, count on what it wrote.
		const text = "%s cannot work in Blitz: its command `%.200s` changes a protected file, which was undone. To keep an agent at a task, use --goal or --verify"
		return "", streamio.Fail(streamio.Blocked, text, n.label, command)
	case passed.IsError && !onlyFoundNothing(command, result):
		return "", &inlineError{fmt.Errorf("%s: its command `%.200s` failed: %s", n.label, command, model.Excerpt(passed.Output, 2000))}
	}
	return strings.TrimSpace(passed.Output), nil
}

// An inlineError says that a prompt's command ran, and failed.
type inlineError struct{ error }

func refuseToAsk(_ context.Context, subject check.Subject) (check.Verdict, error) {
	return check.Verdict{Outcome: permission.Deny, Reason: subject.Text + ", and an inline command cannot wait for that"}, nil
}

// onlyFoundNothing reports whether a command's exit code is an answer, as grep's 1 is.
func onlyFoundNothing(command string, result sandbox.Result) bool {
	calls := shellscan.Scan(command, shellscan.Folders{}).Calls
	return result.ExitCode == 1 && len(calls) > 0 && slices.Contains([]string{"grep", "rg", "diff", "find", "test", "["}, calls[len(calls)-1].Program())
}
