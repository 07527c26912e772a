package batch_test

import (
	"fmt"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestThePolicysCapCoversAWholeBatchAndItsReruns(t *testing.T) {
	p, server := project(t, numbered(8), dime)
	capped := func(policy string) {
		p.Policy(fmt.Sprintf("llm.anthropic.base_url = %q\nlimits.max_cost_usd = 0.25\n%s", p.Env.Get("ANTHROPIC_BASE_URL"), policy))
	}
	capped("")
	bt.Contains(t, p.Run(batch("-o", "r.jsonl")...).WantCode(3).Stderr, "a higher policy.batch_cost_usd", "policy.toml:2", "of $0.25")
	bt.Contains(t, p.Run(batch("-o", "r.jsonl", "--max-cost-usd", "50")...).WantCode(3).Stderr, "--max-cost-usd: lowered to $0.25")
	if spent := billed(server); spent == 0 || spent > 0.25 {
		t.Errorf("the batch cost $%v", spent)
	}

	capped("policy.batch_cost_usd = 5")
	bt.Contains(t, p.Run(batch("-o", "r.jsonl", "--max-cost-usd", "0.4")...).WantCode(3).Stderr, "raise --max-cost-usd")
	bt.Contains(t, p.Run(batch("-o", "r.jsonl")...).WantCode(0).Stderr, "of $5.00")
}

func TestThePolicysCapCoversAWholeEval(t *testing.T) {
	p, server := project(t, "", dime)
	withFix(t, p)
	p.Policy(fmt.Sprintf("llm.anthropic.base_url = %q\npolicy.batch_cost_usd = 0.001", p.Env.Get("ANTHROPIC_BASE_URL")))
	score := measure(t, p, 3, "--commits", "1", "--max-cost-usd", "50").Models[0]
	bt.Contains(t, score.Attempts[0].Error, "policy.batch_cost_usd")
	bt.Equal(t, "requests", len(server.Requests()), 0)
}
