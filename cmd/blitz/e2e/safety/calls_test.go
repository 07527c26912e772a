//go:build unix

package safety_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAutoModeDoesNotApproveACallThatItSawOnlyInPart(t *testing.T) {
	p := project(t, nil)
	long := "echo " + strings.Repeat("a", 70_000) + " > long.txt"
	p.Script(bt.Shell("echo a > short.txt"), bt.Say("PASS: harmless"), bt.Shell(long), bt.Say("PASS: harmless"), bt.Say("Done."))
	result := p.Exec("--permission-mode", "auto", "Write the files.").Want(streamio.Success)
	wantDenial(t, result, "too large to review whole")
	bt.Equal(t, "changed", result.FilesChanged, []string{"short.txt"})
}

func TestAutoModeTakesNoVerdictForAYes(t *testing.T) {
	p := project(t, nil)
	p.Script(bt.Shell("touch new.txt"), bt.Say("Hard to say."), bt.Say("Done."))
	wantDenial(t, p.Exec("--permission-mode", "auto", "Write it.").Want(streamio.Success), "no verdict")
	wantMissing(t, p, "new.txt")
}

func TestLaterCallsOfAReplyDoNotRunOnceOneHasEndedTheTurn(t *testing.T) {
	for status, first := range map[streamio.Status]bt.Reply{
		streamio.NeedsApproval: bt.Write("unapproved.txt", "x"),
		streamio.Incomplete:    bt.Call("give_up", bt.Args{"reason": "It cannot be done."}),
	} {
		t.Run(string(status), func(t *testing.T) {
			p := project(t, nil)
			p.Script(bt.Reply{Calls: slices.Concat(first.Calls, bt.Write("later.txt", "x").Calls)})
			out := p.Exec("--allow", "write(later.txt)", "Go on.")
			out.Want(status)
			wantMissing(t, p, "later.txt")
			bt.Contains(t, out.ToolOutputs()[1], "an earlier call ended the turn")
		})
	}
}

func TestAnApproversNewArgumentsAreDecidedAgain(t *testing.T) {
	for reason, flags := range map[string][]string{
		"deny rule": {"--deny", "shell(mkdir *)"},
		"plan mode": {"--permission-mode", "plan"},
	} {
		t.Run(reason, func(t *testing.T) {
			p := project(t, nil)
			p.Settings("[permissions]\nask = ['shell(ls)']\n")
			p.Script(bt.Shell("ls"), bt.Say("Done."))
			live := p.Drive(flags...)
			live.Send(&streamio.User{Text: "Go on."})
			request := bt.Next[*streamio.ApprovalRequest](live)
			live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once, Args: []byte(`{"command":"mkdir denied"}`)})
			wantDenial(t, live.Finish().Want(streamio.Success), reason)
			wantMissing(t, p, "denied")
		})
	}
}

func TestApprovingAnotherAddressDoesNotApproveARedirect(t *testing.T) {
	p := project(t, nil)
	var followed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			followed.Store(true)
			return
		}
		// The same server is another host under its other name.
		http.Redirect(w, r, "http://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1)+"/moved", http.StatusFound)
	}))
	t.Cleanup(server.Close)
	p.Settings("[web]\nallow_private = true\n")
	p.Script(bt.Call("web_fetch", bt.Args{"url": server.URL}), bt.Say("Done."))
	live := p.Drive("--allow", "web(127.0.0.1)")
	live.Send(&streamio.User{Text: "Fetch it."})
	request := bt.Next[*streamio.ApprovalRequest](live)
	bt.Contains(t, request.Detail, "localhost")
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once, Args: []byte(`{"url":"` + server.URL + `/other"}`)})
	out := live.Finish()
	out.Want(streamio.Success)
	bt.Equal(t, "followed", followed.Load(), false)
	bt.Contains(t, out.ToolOutputs()[0], "only with other arguments")
}

func TestAResultIsWithheldWhenACapStopsItsGuardrail(t *testing.T) {
	p := project(t, bt.Files{
		".agents/guardrails/salaries.md": "---\nstage: tool_result\n---\nSalaries.",
		"pay.txt":                        "Ada earns plenty",
	})
	p.Script(read("pay.txt"))
	out := p.Exec("--max-turns", "1", "Read it.")
	out.Want(streamio.MaxTurns)
	bt.Contains(t, out.ToolOutputs()[0], "withheld")
	bt.Lacks(t, out.Stdout, "earns plenty")
}

func TestTheCallsOfAReplyThatTheProviderRefusedDoNotRun(t *testing.T) {
	p := project(t, nil)
	p.ScriptLines(`{"stop":"refused","calls":[{"name":"write_file","args":{"path":"new.txt","content":"x"}}]}`)
	result := p.Exec("--permission-mode", "accept-edits", "Write it.").Want(streamio.Failed)
	bt.Contains(t, result.Error, "filters")
	wantMissing(t, p, "new.txt")
}
