//go:build unix

package sessions_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheStatusNamesTheAgentAndAFallbackInUse(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	use(p, modeltest.New(t, modeltest.Anthropic, modeltest.Reply{Status: 529}, modeltest.Say("Fine.")))
	p.Setenv("BLITZ_MAX_RETRIES", "0")
	live := p.Drive("--fallback-model", "anthropic/claude-opus-5-5")
	blitztest.Contains(t, command(t, live, "status").Text, "Agent      coder", "claude-opus-5-5)")
	turn(live, "One.")
	command(t, live, "agent explorer")
	blitztest.Contains(t, command(t, live, "status").Text, "Agent      explorer", "claude-opus-5-5, in use)")
	live.Finish().WantCode(0)
}

func TestTheStatusShowsTheGoalWithWhatIsLeftOfTheLowestCaps(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{".agents/guardrails/limits.md": "---\nmax_cost_usd: 2\n---\n"})
	p.Script(blitztest.Say("One."), blitztest.Shell("touch made"))
	live := p.Drive("--max-turns", "7")
	turn(live, "One.")
	blitztest.Lacks(t, command(t, live, "status").Text, "Goal")
	command(t, live, "goal the tests pass")
	blitztest.Contains(t, command(t, live, "status").Text, "Goal       the tests pass (sent back up to 10 times a prompt, with $2.00 and 6 steps left)")

	live.Send(&streamio.User{Text: "Two.", Limits: streamio.Limits{MaxCostUSD: 0.5, MaxTurns: 3}})
	blitztest.Next[*streamio.ApprovalRequest](live)
	blitztest.Contains(t, string(command(t, live, "status").Data), `"goal":{"goal":"the tests pass","rounds":10,"cost_left_usd":0.5,"steps_left":2}`)
	live.Send(&streamio.Interrupt{})
	live.Finish()
}

func TestTheContextIsScaledToTheProvidersCount(t *testing.T) {
	t.Parallel()
	type sizes struct{ System, Guidance, Tools, Messages, Total int64 }
	p := blitztest.New(t, nil)
	use(p, modeltest.New(t, modeltest.Anthropic, modeltest.Reply{Text: "Fine.", Usage: &streamio.Tokens{Input: 1000, CachedInput: 5000, Output: 2}}))
	live := p.Drive()
	before := decode[sizes](t, command(t, live, "context").Data)
	turn(live, "One.")
	after := decode[sizes](t, command(t, live, "context").Data)
	// The reply came after the count.
	if after.Total < 6000 || after.Total > 6100 || after.Tools < 2*before.Tools ||
		after.System+after.Guidance+after.Tools+after.Messages != after.Total {
		t.Errorf("before the count of 6000: %+v; after it: %+v", before, after)
	}
	blitztest.Contains(t, command(t, live, "context").Text, "last count")
	command(t, live, "model anthropic/claude-opus-5-5")
	blitztest.Lacks(t, command(t, live, "context").Text, "last count")
	live.Finish().WantCode(0)
}
