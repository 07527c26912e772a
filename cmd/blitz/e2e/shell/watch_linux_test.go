package shell_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAMatchingLineOfARunningCommandReachesAnIdleAgent(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	serve := "echo starting; until [ -e go ]; do sleep 0.01; done; echo listening on 80; sleep 100"
	p.Script(
		run(blitztest.Args{"command": serve, "background": true, "notify_pattern": "("}),
		run(blitztest.Args{"command": serve, "background": true, "notify_pattern": `on \d+`}).After("notify_pattern: "),
		blitztest.Say("Waiting.").After("id 1"),
		blitztest.Say("Seen.").After("\nlistening on 80"),
	)
	live := p.Drive(bypass()...)
	live.Send(&streamio.User{Text: "Go."})
	blitztest.Next[*streamio.Result](live)
	p.Write("go", "")
	blitztest.Next[*streamio.Result](live)
	live.Finish().Want(streamio.Success, streamio.Success)
	wantNoProcess(t, p)
}
