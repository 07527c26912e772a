//go:build unix

package sessions_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAPendingApprovalIsAskedAgainOnResume(t *testing.T) {
	signal := func(s os.Signal) func(*blitztest.Live) { return func(live *blitztest.Live) { live.Signal(s) } }
	for name, stop := range map[string]func(*blitztest.Live){
		"pause": (*blitztest.Live).CloseInput, "signal": signal(syscall.SIGTERM), "kill": signal(syscall.SIGKILL),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := blitztest.New(t, nil)
			p.Script(blitztest.Reply{Calls: []blitztest.ToolCall{
				blitztest.Shell("echo once >> log").Calls[0], blitztest.Write("a.txt", "a").Calls[0], blitztest.Shell("echo after >> log").Calls[0],
			}})
			flags := []string{"--pause-for-approval", "--allow", "shell(echo *)", "--allow", "write(log)"}
			live := p.Drive(flags...)
			live.Send(&streamio.User{ID: "u1", Text: "Work."})
			asked := blitztest.Next[*streamio.ApprovalRequest](live)
			stop(live)
			live.Wait()
			blitztest.Equal(t, "log", p.Read("log"), "once\n")

			p.Script(blitztest.Say("Done."))
			live = p.Drive(append(flags, "--continue")...)
			again := blitztest.Next[*streamio.ApprovalRequest](live)
			blitztest.Equal(t, "id", again.ID, asked.ID)
			blitztest.Equal(t, "call", again.CallID, asked.CallID)
			live.Send(&streamio.Approval{ID: again.ID, Decision: streamio.Once})
			blitztest.Equal(t, "the prompt's id", live.Finish().Want(streamio.Success).ID, "u1")
			blitztest.Equal(t, "log", p.Read("log"), "once\nafter\n")
			blitztest.Equal(t, "a.txt", p.Read("a.txt"), "a")
		})
	}
}

func TestAPausedRunEndsAndNumbersAreNeverReused(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Write("a.txt", "a"))
	live := p.Drive("--pause-for-approval", "--approval-timeout", "0.01")
	live.Write(blitztest.Encode(t, &streamio.User{Text: "Write."}, &streamio.User{Text: "Queued."}))
	paused := live.Wait().Want(streamio.NeedsApproval, streamio.NeedsApproval)
	blitztest.Contains(t, paused.Error, "approval-1", "--resume "+paused.SessionID)

	// With nobody to ask, a new prompt takes the place of the waiting call.
	p.Script(blitztest.Write("b.txt", "b").After("Do this instead."))
	out := p.Exec("--continue", "--pause-for-approval", "Do this instead.")
	blitztest.Equal(t, "id", blitztest.One[*streamio.ApprovalRequest](out).ID, "approval-2")

	// With no prompt, a flag can stand in for the answer.
	p.Script(blitztest.Say("Done."))
	p.Exec("--continue", "--permission-mode", "accept-edits").Want(streamio.Success)
	blitztest.Equal(t, "a.txt", p.Exists("a.txt"), false)
	blitztest.Equal(t, "b.txt", p.Read("b.txt"), "b")
}

func TestQuestionsAndSessionApprovalsOutliveTheProcess(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Shell("touch a"), blitztest.Call("ask_user_question", args{"questions": []args{{"question": "Colour?"}, {"question": "Size?"}}}))
	live := p.Drive("--pause-for-approval")
	live.Send(&streamio.User{Text: "Work."}, &streamio.Approval{ID: "approval-1", Decision: streamio.ForSession})
	live.Finish().Want(streamio.NeedsApproval)

	p.Script(blitztest.Shell("touch a").After("Size?\nAnswer: large"), blitztest.Say("Done."))
	live = p.Drive("--continue")
	live.Send(&streamio.Answer{ID: "question-2", Answer: []string{"large"}}, &streamio.Answer{ID: "question-1", Answer: []string{"red"}})
	out := live.Finish()
	out.Want(streamio.Success)
	blitztest.Equal(t, "approvals", len(blitztest.All[*streamio.ApprovalRequest](out)), 0)
}
