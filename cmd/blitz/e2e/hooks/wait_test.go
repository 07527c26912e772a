//go:build unix

package hooks_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAFormatterThatIsWaitedForCannotUndoTheNextEdit(t *testing.T) {
	const slowFormatter = `text=$(tr a-z A-Z < a.txt); sleep 0.2; echo "$text" > a.txt`
	edit := func(from, to string) blitztest.Reply {
		return blitztest.Call("edit_file", args{"path": "a.txt", "old_string": from, "new_string": to})
	}
	p := project(t, on("post_tool", slowFormatter, `match = "write"`, "wait = true"), edit("alpha", "beta"), edit("BETA", "gamma"), say("Done."))
	p.Exec("--permission-mode", "accept-edits", "Go.").Want(streamio.Success)
	same(t, p.Read("a.txt"), "GAMMA\n")
}

func TestAHookThatIsWaitedForIsHeard(t *testing.T) {
	const wait = "wait = true"
	for name, c := range map[string]struct{ hook, heard, hidden string }{
		"an objection":   {on("post_tool", "echo 'line 1 is too short' >&2; exit 2", wait), "alpha\n\n\n[From one of the user's hooks: line 1 is too short]", "withheld"},
		"context":        {replying("post_tool", `{"additional_context": "It is generated."}`, wait), "It is generated.", "withheld"},
		"another output": {replying("post_tool", `{"updated_output": "omega"}`, wait), "omega", "alpha"},
		"a failure":      {replying("post_tool", `{"updated_output": "omega`, wait, "fail_closed = true"), "withheld", "alpha"},
	} {
		t.Run(name, func(t *testing.T) {
			out := project(t, c.hook, read("a.txt"), say("Done.").After(c.heard)).Exec("Go.")
			out.Want(streamio.Success)
			lacks(t, out.ToolOutputs()[0], c.hidden)
		})
	}
}

func TestWaitIsRefusedWhereItWouldDoNothing(t *testing.T) {
	p := project(t, on("session_end", "true", "wait = true"), say("Unused."))
	contains(t, p.Exec("Go.").Want(streamio.UsageError).Error, "wait is for post_tool")
}
