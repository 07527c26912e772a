package team_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheWorkflowTakesTheBranchThatTheAnswerCallsFor(t *testing.T) {
	p := newProject(t)
	// The last reply is the judge's, for the project's checked rule.
	p.Script(blitztest.Say(`{"safe":true,"reason":"It only creates a table."}`).After("CREATE TABLE orders"), blitztest.Say("PASS"))
	result := p.Exec("--trust-project", "/audit orders").Want(streamio.Success)
	blitztest.Contains(t, result.Result, "Safe to deploy. It only creates a table.")

	p.Script(blitztest.Say(`{"safe":false,"reason":"It locks the table."}`), blitztest.Say("Run it at night.").After("It locks the table."), blitztest.Say("PASS"))
	blitztest.Contains(t, p.Exec("--trust-project", "/audit orders").Want(streamio.Success).Result, "Run it at night.")
}
