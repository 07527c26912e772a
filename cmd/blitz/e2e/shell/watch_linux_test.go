package shell_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

const untilGo = "until [ -e go ]; do sleep 0.01; done; "

// answerThenGo lets the background command go on only once the agent has answered.
func answerThenGo(p *blitztest.Project) *blitztest.Output {
	live := p.Start(append([]string{"exec", "--output-format", "stream-json", "Go."}, bypass()...)...)
	live.CloseInput()
	blitztest.Next[*streamio.Text](live)
	p.Write("go", "")
	return live.Wait()
}

func TestATurnWaitsForTheNoticeThatItsAgentAskedFor(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args blitztest.Args
		want string
	}{
		"the exit":    {blitztest.Args{"command": untilGo + "echo 2 failed; exit 3", "notify": true}, "2 failed\n[exit code 3]"},
		"a line":      {blitztest.Args{"command": untilGo + "echo listening on 80; sleep 100", "notify_pattern": `on \d+`}, "\nlistening on 80"},
		"no line":     {blitztest.Args{"command": untilGo + "echo crashed", "notify_pattern": "listening"}, "has ended"},
		"its timeout": {blitztest.Args{"command": "sleep 100", "notify": true, "timeout_seconds": 1}, "timed out"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := blitztest.New(t, nil)
			c.args["background"] = true
			p.Script(run(c.args), blitztest.Say("Waiting."), blitztest.Say("Seen.").After(c.want))
			blitztest.Equal(t, "answer", answerThenGo(p).Want(streamio.Success).Result, "Seen.")
			wantNoProcess(t, p)
		})
	}
}

func TestATurnDoesNotWaitForAServer(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(run(blitztest.Args{"command": "sleep 100", "background": true}), blitztest.Say("It is up."))
	p.Exec(append(bypass(), "Go.")...).Want(streamio.Success)
	wantNoProcess(t, p)
}

func TestTheDeadlineEndsTheWaitForANotice(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(run(blitztest.Args{"command": "sleep 100", "background": true, "notify": true}), blitztest.Say("Waiting."))
	p.Exec(append(bypass(), "--timeout", "2s", "Go.")...).Want(streamio.Timeout)
	wantNoProcess(t, p)
}

func TestALaterMatchingLineReachesAnIdleAgent(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	serve := "until [ -e go ]; do sleep 0.01; done; echo listening on 80; until [ -e again ]; do sleep 0.01; done; echo listening on 81; sleep 100"
	p.Script(
		run(blitztest.Args{"command": serve, "background": true, "notify_pattern": "("}),
		run(blitztest.Args{"command": serve, "background": true, "notify_pattern": `on \d+`}).After("notify_pattern: "),
		blitztest.Say("Waiting.").After("id 1"),
		blitztest.Say("Seen.").After("\nlistening on 80"),
		blitztest.Say("It has moved.").After("\nlistening on 81"),
	)
	live := p.Drive(bypass()...)
	live.Send(&streamio.User{Text: "Go."})
	blitztest.Next[*streamio.Text](live)
	p.Write("go", "")
	blitztest.Next[*streamio.Result](live)
	p.Write("again", "")
	blitztest.Next[*streamio.Result](live)
	live.Finish().Want(streamio.Success, streamio.Success)
	wantNoProcess(t, p)
}

func TestWaitingOnAQuietCommandIsNotStuck(t *testing.T) {
	t.Parallel()
	for name, poll := range map[string]blitztest.Reply{
		"shell_output": blitztest.Call("shell_output", blitztest.Args{"id": 1, "wait_seconds": 0.01}),
		"sleep":        blitztest.Shell("sleep 0.01; ls"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := blitztest.New(t, nil)
			p.Script(run(blitztest.Args{"command": "sleep 100", "background": true}), poll, poll, poll, poll, poll, poll, poll, blitztest.Say("Done."))
			p.Exec(append(bypass(), "Go.")...).Want(streamio.Success)

			// With nothing to wait for, the same calls get nowhere.
			p.Script(poll, poll, poll, poll, poll, poll, poll, blitztest.Say("Done."))
			p.Exec(append(bypass(), "Go.")...).Want(streamio.Stuck)
		})
	}
}
