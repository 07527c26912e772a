//go:build unix

package pipe_test

import (
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestASignalDuringAToolEndsTheRunWhichResumes(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		t.Run(signal.String(), func(t *testing.T) {
			p := project(t, hold())
			alive := watchHold(t, p)
			live := p.Drive(allowHold)
			live.Send(user("Start."), user("Queued."))
			awaitHold(p, live)
			barrier(live)
			live.Signal(signal)

			out := live.Wait().WantCode(code)
			queued := out.Want(streamio.Interrupted, streamio.Interrupted)
			first := bt.All[*streamio.Result](out)[0]
			bt.Equal(t, "exit codes", []int{first.ExitCode, queued.ExitCode}, []int{code, code})
			bt.Equal(t, "model calls", first.Usage.ModelCalls, 1)
			bt.Equal(t, "changed", first.FilesChanged, []string{"held"})
			bt.Equal(t, "the command lives", alive(), false)

			p.Script(bt.Say("Resumed.").After("Go on."))
			bt.Equal(t, "session", p.Exec("--resume", first.SessionID, "Go on.").Want(streamio.Success).SessionID, first.SessionID)
		})
	}
}

func TestASignalWhileIdleIsAResultWithNoTurn(t *testing.T) {
	live := project(t, bt.Say("Hello.")).Drive()
	live.Send(user("Say hello."))
	bt.Next[*streamio.Result](live)
	barrier(live)
	live.Signal(syscall.SIGTERM)
	bt.Equal(t, "turn", live.Wait().WantCode(143).Want(streamio.Success, streamio.Interrupted).Turn, 0)
}

func TestASignalClosesAWaitingRequest(t *testing.T) {
	live, request := asked(project(t, bt.Write("b.txt", "beta")))
	live.Signal(syscall.SIGINT)
	out := live.Wait().WantCode(130)
	out.Want(streamio.Interrupted)
	bt.Equal(t, "closed", bt.One[*streamio.RequestClosed](out).ID, request.ID)
}

func TestASignalWhileThePromptIsRead(t *testing.T) {
	live := project(t, bt.Say("Unused.")).Start("exec", "--output-format", "json")
	// More than a pipe holds, so the run is reading by the time that this returns.
	live.Write(string(make([]byte, 1<<20)))
	live.Signal(syscall.SIGINT)
	live.Wait().WantCode(130).Want(streamio.Interrupted)
}
