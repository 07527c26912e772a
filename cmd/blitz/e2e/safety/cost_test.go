//go:build unix

package safety_test

import (
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheCapHoldsWhenUnreportedUsageIsFarAboveTheEstimate(t *testing.T) {
	p := project(t, nil)
	server := modeltest.Serve(t, modeltest.Anthropic, func(request *modeltest.Request) modeltest.Reply {
		reply := modeltest.Use("read_file", bt.Args{"path": strings.Repeat("x", request.Index+1)})
		// Each byte is billed as a token, which is four times the estimate.
		size := min(4000, request.MaxTokens)
		reply.Text = strings.Repeat("x", size)
		reply.Usage = &streamio.Tokens{Input: request.Tokens(), Output: int64(size)}
		reply.NoUsage = true
		return reply
	})
	p.Env = append(p.Env, server.Env()...)
	p.Exec("--model", server.Model(), "--max-cost-usd", "0.5", "Go on for ever.").Want(streamio.MaxCost)
	spec, _ := limits.Pricing{}.Lookup(server.Model(), "")
	if billed := spec.Price.Cost(server.Ledger()); billed == 0 || billed > limits.USD(0.5) {
		t.Errorf("the provider billed %v under a cap of $0.50", billed)
	}
}
