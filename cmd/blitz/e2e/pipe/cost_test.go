//go:build unix

package pipe_test

import (
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// priced is a project whose model is a fake API that costs money.
func priced(t *testing.T, replies ...modeltest.Reply) (*bt.Project, *modeltest.Server) {
	t.Helper()
	p := project(t)
	server := modeltest.New(t, modeltest.Anthropic, replies...)
	p.Env = append(p.Env.With("BLITZ_MODEL", server.Model()), server.Env()...)
	return p, server
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if want <= 0 || got < want-1e-9 || got > want+1e-9 {
		t.Errorf("%s: got %v, want %v, which must be more than nothing", what, got, want)
	}
}

func TestAResultCountsItsTurnAndTheSession(t *testing.T) {
	p, server := priced(t, modeltest.Use("read_file", `{"path":"a.txt"}`), modeltest.Say("One."), modeltest.Say("Two."))
	out := drive(t, p, []streamio.Input{user("First."), user("Second.")})
	out.Want(streamio.Success, streamio.Success)
	results := bt.All[*streamio.Result](out)
	steps := bt.All[*streamio.Usage](out)
	near(t, "the first turn", *results[0].CostUSD, *steps[0].CostUSD+*steps[1].CostUSD)
	near(t, "the second turn", *results[1].CostUSD, *steps[2].CostUSD)
	near(t, "the session", *results[1].TotalCostUSD, *results[0].CostUSD+*results[1].CostUSD)
	bt.Equal(t, "output tokens", results[0].Usage.Output+results[1].Usage.Output, server.Ledger().Output)
}

func TestASignalsResultHasTheCostSoFar(t *testing.T) {
	p, _ := priced(t, modeltest.Use("run_shell_command", `{"command":"./hold.sh"}`))
	live := p.Start("exec", "--output-format", "stream-json", allowHold, "Start.")
	live.CloseInput()
	awaitHold(p, live)
	live.Signal(syscall.SIGTERM)
	out := live.Wait().WantCode(143)
	near(t, "cost", *out.Want(streamio.Interrupted).CostUSD, *bt.One[*streamio.Usage](out).CostUSD)
}

func TestAnInterruptStopsAReplyThatIsStreaming(t *testing.T) {
	p, _ := priced(t, modeltest.Reply{Text: "A long answer.", DeltaBytes: 4, Fault: modeltest.Stall}, modeltest.Say("Short."))
	live := p.Drive("--include-partial-messages")
	live.Send(user("Talk."))
	bt.Next[*streamio.Text](live)
	live.Send(&streamio.Interrupt{}, user("Be brief."))
	out := live.Finish().WantCode(0)
	bt.Equal(t, "answer", out.Want(streamio.Interrupted, streamio.Success).Result, "Short.")
	bt.Equal(t, "the broken reply is charged", *bt.All[*streamio.Result](out)[0].CostUSD > 0, true)
}

func TestRetriesLeaveTheStreamsPure(t *testing.T) {
	p, _ := priced(t, modeltest.Reply{Status: 529, RetryAfter: "0"}, modeltest.Say("Hello."))
	out := p.Exec("Say hello.")
	out.Want(streamio.Success)
	bt.Contains(t, out.Stdout, `"code":"retry"`)
	bt.Equal(t, "stderr", out.Stderr, "")
}
