package team_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheHookTheGuardrailAndTheCheckedRuleEachHaveTheirSay(t *testing.T) {
	p := newProject(t)
	p.Script(
		blitztest.Call("write_file", blitztest.Args{"path": "db/002_drop.sql", "content": "DROP TABLE orders;\n"}),
		blitztest.Shell("git branch -D old"),
		blitztest.Say("FAIL: it deletes a branch").After("git branch -D old"),
		blitztest.Say("DDL rejected.").After("guardrail branches"),
		blitztest.Say("FAIL: that is jargon"),
		blitztest.Say("Nothing was changed.").After("that is jargon"),
		blitztest.Say("PASS"))
	result := p.Exec("--trust-project", "--permission-mode", "accept-edits", "Clean up.").Want(streamio.Success)
	blitztest.Contains(t, result.Denials[0].Reason, "never drops a table")
	blitztest.Contains(t, result.Result, "Nothing was changed.")
}
