//go:build unix

package sessions_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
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
