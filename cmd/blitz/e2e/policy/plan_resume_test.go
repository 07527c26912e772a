package policy_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAnApprovedPlanStaysApprovedWhenItsTurnIsResumed(t *testing.T) {
	p := project(t, nil)
	p.Script(propose("An idea"))
	live := p.Drive("--plan", "--max-turns", "1")
	live.Send(&streamio.User{Text: "Do it."})
	answer(live, "execute")
	live.Finish().Want(streamio.MaxTurns)

	p.Script(bt.Write("planned", "x"), bt.Say("Done."))
	p.Exec("--continue", "--allow", "write").Want(streamio.Success)
	wantFiles(t, p, map[string]bool{"planned": true})
}
