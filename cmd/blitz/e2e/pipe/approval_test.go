//go:build unix

package pipe_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// asked starts a turn and waits for its first approval request.
func asked(p *bt.Project, flags ...string) (*bt.Live, *streamio.ApprovalRequest) {
	live := p.Drive(flags...)
	live.Send(user("Do it."))
	return live, bt.Next[*streamio.ApprovalRequest](live)
}

func approve(id string) *streamio.Approval {
	return &streamio.Approval{ID: id, Decision: streamio.Once}
}

func TestAnEditWaitsForApprovalAndShowsItsDiff(t *testing.T) {
	p := project(t, read(), bt.Call("edit_file", bt.Args{"path": "a.txt", "old_string": "alpha", "new_string": "omega"}), bt.Say("Done."))
	live, request := asked(p)
	bt.Equal(t, "request", []string{request.ID, request.Tool}, []string{"approval-1", "edit_file"})
	bt.Contains(t, request.Diff, "\n-alpha\n+omega\n")
	bt.Contains(t, request.Detail+"|"+string(request.Args), "a.txt|", `"new_string":"omega"`)
	bt.Equal(t, "the file meanwhile", p.Read("a.txt"), "alpha\n")

	live.Write(`{"type":"approval","id":"approval-1","decision":"allow"}` + "\n")
	out := live.Finish()
	bt.Equal(t, "changed", out.Want(streamio.Success).FilesChanged, []string{"a.txt"})
	bt.Equal(t, "call_id", request.CallID, bt.All[*streamio.ToolCall](out)[1].ID)
	bt.Equal(t, "the file", p.Read("a.txt"), "omega\n")
}

func TestAFileThatChangedWhileApprovalWasPendingIsKept(t *testing.T) {
	p := project(t, read(), bt.Write("a.txt", "the agent's\n"), bt.Say("It changed."))
	live, request := asked(p)
	p.Write("a.txt", "the user's\n")
	live.Send(approve(request.ID))
	bt.Equal(t, "refused", bt.Next[*streamio.ToolResult](live).IsError, true)
	live.Finish()
	bt.Equal(t, "the file", p.Read("a.txt"), "the user's\n")
}

func TestHowLongEachDecisionLasts(t *testing.T) {
	for decision, requests := range map[streamio.Decision][]int{streamio.Once: {2, 2}, streamio.ForSession: {1, 1}, streamio.Always: {1, 0}} {
		t.Run(string(decision), func(t *testing.T) {
			p := project(t, bt.Shell("./hold.sh"), bt.Say("One."), bt.Shell("./hold.sh"), bt.Say("Two."))
			p.Write("release", "")
			for _, want := range requests {
				out := drive(t, p, []streamio.Input{
					user("Run it."), user("Run it again."),
					&streamio.Approval{ID: "approval-1", Decision: decision}, &streamio.Approval{ID: "approval-2", Decision: decision},
				})
				out.Want(streamio.Success, streamio.Success)
				bt.Equal(t, "requests", len(bt.All[*streamio.ApprovalRequest](out)), want)
				for _, request := range bt.All[*streamio.ApprovalRequest](out) {
					bt.Contains(t, request.Rule, "shell(./hold.sh")
				}
			}
		})
	}
}

func TestADenialsReasonReachesTheAgent(t *testing.T) {
	p := project(t, bt.Write("b.txt", "beta"), bt.Say("Understood.").After("not on a Friday"))
	live, request := asked(p)
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Deny, Reason: "not on a Friday"})
	denials := live.Finish().WantCode(0).Want(streamio.Success).Denials
	bt.Equal(t, "denials", len(denials), 1)
	bt.Equal(t, "written", p.Exists("b.txt"), false)
}

func TestReplacedArgumentsRunAndAreCheckedAgain(t *testing.T) {
	p := project(t, bt.Write("b.txt", "beta"), bt.Write("b.txt", "beta"), bt.Write("b.txt", "beta"), bt.Say("Done."))
	replace := func(id, args string) *streamio.Approval {
		return &streamio.Approval{ID: id, Decision: streamio.Once, Args: []byte(args)}
	}
	out := drive(t, p, []streamio.Input{
		user("Write."),
		replace("approval-1", `{"path":"c.txt","content":"gamma"}`),
		replace("approval-2", `{"path":"locked.txt","content":"gamma"}`),
		replace("approval-3", `{"path":7}`),
	}, "--deny", "write(locked.txt)")
	bt.Equal(t, "changed", out.Want(streamio.Success).FilesChanged, []string{"c.txt"})
	bt.Equal(t, "c.txt", p.Read("c.txt"), "gamma")
	for i, outcome := range bt.All[*streamio.ToolResult](out) {
		bt.Equal(t, outcome.Output, outcome.IsError, i > 0)
	}
}

func TestAnApprovalForAnotherCallOrASecondOneIsRefused(t *testing.T) {
	p := project(t, bt.Write("b.txt", "beta"), bt.Say("Done."))
	live, request := asked(p)
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once, CallID: "another"})
	bt.Equal(t, "code", bt.Next[*streamio.Error](live).Code, "unknown_request")
	bt.Equal(t, "written", p.Exists("b.txt"), false)

	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once, CallID: request.CallID})
	bt.Next[*streamio.Result](live)
	live.Send(approve(request.ID))
	bt.Equal(t, "code", bt.Next[*streamio.Error](live).Code, "unknown_request")
	live.Finish().WantCode(0)
	bt.Equal(t, "b.txt", p.Read("b.txt"), "beta")
}

func TestAWholeExchangeCanBePipedFromAFile(t *testing.T) {
	p := project(t, question("Which name?"), bt.Write("b.txt", "beta").After("b.txt"), bt.Write("c.txt", "gamma"), bt.Say("Done."))
	out := drive(t, p, []streamio.Input{
		&streamio.Approval{ID: "approval-2", Decision: streamio.Deny}, approve("approval-1"),
		user("Write."), &streamio.Answer{ID: "question-1", Answer: streamio.Strings{"b.txt"}},
	})
	bt.Equal(t, "changed", out.Want(streamio.Success).FilesChanged, []string{"b.txt"})
}

func TestAnUnansweredRequestIsClosedAndDenied(t *testing.T) {
	for reason, c := range map[string]struct {
		flags  []string
		then   func(*bt.Live)
		status streamio.Status
	}{
		"timeout":      {[]string{"--approval-timeout", "50ms"}, func(*bt.Live) {}, streamio.Success},
		"end_of_input": {nil, (*bt.Live).CloseInput, streamio.NeedsApproval},
		"interrupted":  {nil, func(live *bt.Live) { live.Send(&streamio.Interrupt{}) }, streamio.Interrupted},
		"paused":       {[]string{"--pause-for-approval"}, (*bt.Live).CloseInput, streamio.NeedsApproval},
	} {
		t.Run(reason, func(t *testing.T) {
			p := project(t, bt.Write("b.txt", "beta"), bt.Say("Refused."))
			live, request := asked(p, c.flags...)
			c.then(live)
			closed := bt.Next[*streamio.RequestClosed](live)
			bt.Equal(t, "closed", []string{closed.ID, closed.Reason}, []string{request.ID, reason})
			denials := live.Finish().Want(c.status).Denials
			bt.Equal(t, "listed as denied", len(denials) == 1, reason == "timeout" || reason == "end_of_input")
			bt.Equal(t, "written", p.Exists("b.txt"), false)
		})
	}
}

func TestAPausedRequestIsAskedAgainOnResume(t *testing.T) {
	p := project(t, bt.Write("b.txt", "beta"))
	paused := p.Exec("--pause-for-approval", "Write.").Want(streamio.NeedsApproval)

	p.Script(bt.Write("c.txt", "gamma"), bt.Say("Done."))
	out := drive(t, p, []streamio.Input{approve("approval-1"), approve("approval-2")}, "--resume", paused.SessionID)
	bt.Equal(t, "changed", out.Want(streamio.Success).FilesChanged, []string{"b.txt", "c.txt"})
}

func TestWithNobodyToAskTheRemedyWorks(t *testing.T) {
	for name, call := range map[string]bt.Reply{"an edit": bt.Write("b.txt", "beta"), "a command": bt.Shell("touch b.txt")} {
		t.Run(name, func(t *testing.T) {
			p := project(t, call, bt.Say("Tried."))
			out := p.Exec("Do it.").WantCode(4)
			denial := out.Want(streamio.NeedsApproval).Denials[0]
			bt.Equal(t, "requests", len(bt.All[*streamio.ApprovalRequest](out)), 0)
			bt.Contains(t, out.Want(streamio.NeedsApproval).Error, denial.Remedy)
			bt.Contains(t, p.Run("exec", "Do it.").WantCode(4).Stderr, "to allow it: "+denial.Remedy)

			// In another mode the user has chosen, and the denial is only listed.
			bt.Equal(t, "denials", len(p.Exec("--permission-mode", "dont-ask", "Do it.").Want(streamio.Success).Denials), 1)
			bt.Equal(t, "written", p.Exists("b.txt"), false)

			pasted := p.Command("-c", `"$0" exec `+denial.Remedy+` 'Do it.'`, bt.Binary(t))
			pasted.Path = "/bin/sh"
			p.StartCommand(pasted).Finish().WantCode(0)
			bt.Equal(t, "written", p.Exists("b.txt"), true)
		})
	}
}
