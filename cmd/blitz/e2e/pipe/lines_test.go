//go:build unix

package pipe_test

import (
	"slices"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestARunTellsItsWholeStory(t *testing.T) {
	first := read()
	first.Text = "Looking."
	p := project(t, first, bt.Shell("echo beta >b.txt; exit 3").After("alpha"), bt.Say("Done."))
	out := p.Exec("--permission-mode", "bypass", "Look around.")

	result := out.Want(streamio.Success)
	bt.Equal(t, "lines other than usage", strings.ReplaceAll(kinds(out), " usage/1", ""),
		"session/0 text/1 tool_call/1 tool_result/1 tool_call/1 tool_result/1 text/1 result/1")
	bt.Equal(t, "usage lines", len(bt.All[*streamio.Usage](out)), 3)

	session := bt.One[*streamio.Session](out)
	bt.Equal(t, "protocol", session.Protocol, 1)
	bt.Equal(t, "cwd", session.Cwd, p.Dir)
	bt.Equal(t, "model", session.Model, p.Env.Get("BLITZ_MODEL"))
	bt.Equal(t, "mode", session.PermissionMode, "bypass")
	for _, name := range []string{"read_file", "list_files", "glob", "grep", "write_file", "edit_file", "delete_file", "run_shell_command", "todo"} {
		bt.Equal(t, name+" is offered", slices.Contains(session.Tools, name), true)
	}

	bt.Equal(t, "args", string(bt.All[*streamio.ToolCall](out)[0].Args), `{"path":"a.txt"}`)
	outcomes := bt.All[*streamio.ToolResult](out)
	bt.Contains(t, outcomes[0].Output, "alpha")
	bt.Equal(t, "a read's exit code", outcomes[0].ExitCode, nil)
	bt.Equal(t, "a command's exit code", outcomes[1].ExitCode, new(3))

	bt.Equal(t, "answer", result.Result, "Done.")
	bt.Equal(t, "session", result.SessionID, session.SessionID)
	bt.Equal(t, "model calls", result.Usage.ModelCalls, 3)
	bt.Equal(t, "cost", result.CostUSD, new(0.0))
	bt.Equal(t, "changed files", result.FilesChanged, []string{"b.txt"})
	bt.Equal(t, "stderr", out.Stderr, "")
}

func TestAnOrdinaryUserCanRunIt(t *testing.T) {
	p := project(t, bt.Shell("id -u >b.txt"), bt.Say("Done."))
	p.AsOrdinaryUser()
	p.Commit()
	bt.Equal(t, "changed", p.Exec("--permission-mode", "bypass", "Who are you?").Want(streamio.Success).FilesChanged, []string{"b.txt"})
	bt.Equal(t, "is root", p.Read("b.txt") == "0\n", false)
}

func TestDeltasComeOnRequestAndTheWholeTextFollows(t *testing.T) {
	p := project(t, bt.Say("Hello."))
	bt.Equal(t, "partial", bt.One[*streamio.Text](p.Exec("Say hello.")).Partial, false)

	texts := bt.All[*streamio.Text](p.Exec("--include-partial-messages", "Say hello."))
	var joined string
	for _, delta := range texts[:len(texts)-1] {
		bt.Equal(t, "partial", delta.Partial, true)
		joined += delta.Text
	}
	whole := texts[len(texts)-1]
	bt.Equal(t, "deltas and whole", []any{joined, whole.Text, whole.Partial}, []any{"Hello.", "Hello.", false})
}

func TestAnyTextSurvivesTheLines(t *testing.T) {
	const text = "a\nb\r\n\"q\" \\ <&> \x00\x1b[31m \u2028\u2029 \ufeff 😀 é"
	p := project(t, bt.Shell(`printf 'bad \377\376 bytes'`).After(text), bt.Say(text))
	out := drive(t, p, []streamio.Input{user(text)}, "--permission-mode", "bypass")
	bt.Equal(t, "answer", out.Want(streamio.Success).Result, text)
	bt.Equal(t, "lines, for readers that also split at U+2028", strings.Count(out.Stdout, "\u2028"), 0)
}

func TestTheTaskListIsALine(t *testing.T) {
	tasks := []streamio.Task{{Content: "Read", Status: "done"}, {Content: "Fix", Status: "in_progress"}}
	p := project(t, bt.Call("todo", bt.Args{"tasks": tasks}), bt.Say("Planned."))
	out := p.Exec("Make a plan.")
	out.Want(streamio.Success)
	bt.Equal(t, "tasks", bt.One[*streamio.Tasks](out).Tasks, tasks)
	bt.Contains(t, p.Run("exec", "Make a plan.").Stderr, "[x] Read\n", "[>] Fix\n")
}

func TestACallThatCannotRunStillGetsItsResult(t *testing.T) {
	p := project(t, bt.Reply{Calls: []bt.ToolCall{
		{Name: "no_such_tool"},
		{Name: "read_file", Args: bt.Args{"path": 7}},
		{Name: "read_file", Args: bt.Args{"path": "missing.txt"}},
	}}, bt.Say("Never mind."))
	out := p.Exec("Try things.")
	out.Want(streamio.Success)
	outcomes := bt.All[*streamio.ToolResult](out)
	bt.Equal(t, "results", len(outcomes), 3)
	for _, outcome := range outcomes {
		bt.Equal(t, outcome.Output, outcome.IsError, true)
	}
}

func TestCommandsCannotReachTheStreams(t *testing.T) {
	p := project(t, bt.Shell("echo out; echo err >&2; echo dev >/dev/stdout; cat"), bt.Say("One."), bt.Say("Two.").After("Second."))
	live := p.Drive("--permission-mode", "bypass")
	live.Send(user("First."))
	// cat ends although the run's own stdin is still open.
	bt.Contains(t, bt.Next[*streamio.ToolResult](live).Output, "out", "err", "dev")
	live.Send(user("Second."))
	out := live.Finish()
	out.Want(streamio.Success, streamio.Success)
	bt.Equal(t, "stderr", out.Stderr, "")
}

func TestCommandLinesAreAnswered(t *testing.T) {
	p := project(t, bt.Write("b.txt", "beta"), bt.Say("Done."))
	live := p.Drive()
	live.Send(&streamio.Command{ID: "c1", Name: "mode", Args: streamio.Strings{"accept-edits"}})
	changed := bt.Next[*streamio.CommandResult](live)
	bt.Equal(t, "mode", []any{changed.ID, changed.Name, changed.IsError}, []any{"c1", "mode", false})
	live.Send(&streamio.Command{ID: "c2", Name: "status"})
	bt.Contains(t, bt.Next[*streamio.CommandResult](live).Text, "accept-edits")
	live.Send(&streamio.Command{ID: "c3", Name: "no-such-command"})
	bt.Equal(t, "an unknown command fails", bt.Next[*streamio.CommandResult](live).IsError, true)

	live.Send(user("Write."))
	live.Finish().Want(streamio.Success)
	bt.Equal(t, "b.txt", p.Read("b.txt"), "beta")
}

func TestAPromptNeverRunsABuiltInCommand(t *testing.T) {
	p := project(t, bt.Write("b.txt", "beta").After("/mode bypass"), bt.Say("Refused."))
	out := drive(t, p, []streamio.Input{user("/mode bypass")})
	out.Want(streamio.NeedsApproval)
	bt.Equal(t, "command results", len(bt.All[*streamio.CommandResult](out)), 0)

	alone := p.Exec("/memory").Want(streamio.UsageError)
	bt.Contains(t, alone.Error, "/memory is a built-in command", "REPL")
	bt.Equal(t, "model calls", alone.Usage.ModelCalls, 0)
}
