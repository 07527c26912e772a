package batch_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// on returns a project with instructions of some length, whose model reads a file and answers.
func on(t *testing.T, api modeltest.API, tasks string) (*bt.Project, *modeltest.Server) {
	p := bt.New(t, bt.Files{"tasks.jsonl": tasks, "a.txt": "a\n", "AGENTS.md": strings.Repeat("Keep to the house style.\n", 300)})
	server := modeltest.Serve(t, api, func(r *modeltest.Request) modeltest.Reply {
		if len(r.Texts(modeltest.KindResult)) == 0 {
			return modeltest.Use("read_file", bt.Args{"path": "a.txt"})
		}
		return modeltest.Say("Done.")
	})
	p.Env = append(p.Env, server.Env()...)
	p.Setenv("BLITZ_MODEL", server.Model())
	return p, server
}

// shares runs a batch, and returns its tasks' cost and its server's bill as shares
// of what the same tokens cost on the standard tier.
func shares(t *testing.T, p *bt.Project, server *modeltest.Server, flags ...string) (reported, bill float64) {
	t.Helper()
	for _, result := range parse(t, p.Run(batch(flags...)...).Stdout) {
		if result.Status != streamio.Success {
			t.Fatalf("%+v", result)
		}
		reported += *result.CostUSD
	}
	spec, _ := limits.Pricing{}.Lookup(server.Model(), "")
	standard := spec.Price.Cost(server.Ledger()).USD()
	return reported / standard, 1 - spec.Price.Cost(server.FlexLedger()).USD()/2/standard
}

func TestABatchIsOnFlexAtHalfTheBill(t *testing.T) {
	t.Parallel()
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		want := 0.5
		if api == modeltest.Anthropic {
			want = 1
		}
		p, server := on(t, api, numbered(4))
		if reported, bill := shares(t, p, server); math.Abs(reported-want) > 1e-9 || math.Abs(bill-want) > 1e-9 {
			t.Errorf("reported %v and billed %v of the standard price, want %v", reported, bill, want)
		}
	})
}

func TestATaskTheFlagAndTheSettingsChooseTheTierInThatOrder(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		task, flag, setting string
		want                float64
	}{
		{setting: "standard", want: 1},
		{flag: "flex", setting: "standard", want: 0.5},
		{task: "Standard", flag: "flex", want: 1},
	} {
		task := `{"id":"t","prompt":"Read."}`
		if c.task != "" {
			task = fmt.Sprintf(`{"id":"t","prompt":"Read.","service_tier":%q}`, c.task)
		}
		p, server := on(t, modeltest.Responses, task)
		if c.setting != "" {
			p.Settings(fmt.Sprintf("service_tier = %q\n", c.setting))
		}
		var flags []string
		if c.flag != "" {
			flags = []string{"--service-tier", c.flag}
		}
		if reported, bill := shares(t, p, server, flags...); math.Abs(reported-c.want) > 1e-9 || math.Abs(bill-c.want) > 1e-9 {
			t.Errorf("%+v: reported %v and billed %v", c, reported, bill)
		}
	}
}

func TestTasksInWorktreesShareTheCacheOfTheirInstructions(t *testing.T) {
	t.Parallel()
	for _, api := range []modeltest.API{modeltest.Anthropic, modeltest.Responses} {
		// Each has its own check, and so its own system prompt.
		var tasks strings.Builder
		for i := range 3 {
			fmt.Fprintf(&tasks, `{"id":"t%d","prompt":"Read.","verify":["test %[1]d"]}`+"\n", i)
		}
		p, server := on(t, api, tasks.String())
		p.Commit()
		results := parse(t, p.Run(batch("--jobs", "1")...).Stdout)
		first := results[0].Usage.CacheWrite
		for _, result := range results[1:] {
			t.Logf("%s: wrote %d tokens, and the first task %d", api, result.Usage.CacheWrite, first)
			if result.Status != streamio.Success || result.Usage.CacheWrite > first/10 {
				t.Errorf("%s: the first task wrote %d tokens to the cache, and then %+v", api, first, result)
			}
		}
		requests := server.Requests()
		if last := requests[len(requests)-1]; last.CacheKey != requests[0].CacheKey || !strings.Contains(last.System, "`test 2`") {
			t.Errorf("%s: the last task has the key %q and the prompt %s", api, last.CacheKey, last.System)
		}
	}
}
