package loop_test

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/internal/wire/anthropic"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// A billed turn talks to a fake of Anthropic's API, whose cache expires, on synctest's clock.
type billed struct {
	*fixture
	server *modeltest.Server
	price  *limits.Price

	mu    sync.Mutex
	usage []*streamio.Usage
	// lateBy moves the server's clock ahead of the turn's.
	lateBy time.Duration
}

// onFakeClock runs a test of a turn with about 20,000 tokens of instructions. The
// server stays outside the bubble, and no connection is kept, so that the clock
// runs whenever no request is open. Each request tells the server the time.
func onFakeClock(t *testing.T, id string, replies []modeltest.Reply, test func(*testing.T, *billed)) {
	server := modeltest.New(t, modeltest.Anthropic, replies...)
	base, err := url.Parse(server.URL + "/v1")
	must(t, err)
	spec, err := limits.Pricing{}.Lookup(id, "")
	must(t, err)
	synctest.Test(t, func(t *testing.T) {
		b := &billed{fixture: newFixture(t, []string{say("unused")}), server: server, price: spec.Price}
		client := transport.New(transport.Config{Base: base, Idle: time.Minute, Authorize: func(r *http.Request) error {
			b.mu.Lock()
			defer b.mu.Unlock()
			r.Close = true
			r.Header.Set("X-Api-Key", modeltest.Key)
			r.Header.Set("Date", time.Now().Add(b.lateBy).UTC().Format(http.TimeFormat))
			return nil
		}})
		agent := b.turn.Agent
		agent.Meter = meter.New(&meter.Model{Name: id, Provider: anthropic.New(client, id), Spec: spec}, nil)
		agent.Request.System = strings.Repeat("Mind the rules. ", 5000)
		agent.Request.Tools = b.turn.Gate.Tools.Specs
		agent.Request.CacheKey = "session"
		b.turn.Account.Emit = func(event streamio.Event) {
			b.mu.Lock()
			defer b.mu.Unlock()
			if usage, ok := event.(*streamio.Usage); ok {
				b.usage = append(b.usage, usage)
			}
		}
		test(t, b)
	})
}

const sonnet = "claude-sonnet-5-5"

func oneCall() []modeltest.Reply {
	return []modeltest.Reply{modeltest.Use("work", `{"job":"build"}`), modeltest.Say("Built.")}
}

func (b *billed) callsTake(wait time.Duration) {
	b.work = func(job string) (tool.Result, error) {
		time.Sleep(wait)
		return tool.Result{Output: job + " is done"}, nil
	}
}

// want requires so many refreshes and misses, and totals that equal the server's ledger.
func (b *billed) want(refreshes, misses int) {
	b.t.Helper()
	var gotRefreshes, gotMisses int
	for _, usage := range b.usage[1:] {
		if usage.Purpose == "cache_refresh" {
			gotRefreshes++
		}
		if usage.CachedInput < 20_000 {
			gotMisses++
		}
	}
	if gotRefreshes != refreshes || gotMisses != misses {
		b.t.Errorf("%d refreshes and %d misses, want %d and %d", gotRefreshes, gotMisses, refreshes, misses)
	}
	bill := b.price.Cost(b.server.Ledger())
	spend := b.turn.Agent.Log.State().Spend
	if total := b.turn.Account.Budget.Totals().Cost; total != bill || math.Abs(spend.KnownUSD()-bill.USD()) > 1e-9 {
		b.t.Errorf("the server billed %v, the budget counts %v and the transcript $%v", bill, total, spend.KnownUSD())
	}
	b.t.Logf("billed %v", bill)
}

func TestTheCacheIsKeptThroughAWaitForAsLongAsThatPays(t *testing.T) {
	for _, c := range []struct {
		wait              time.Duration
		refreshes, misses int
	}{
		{4 * time.Minute, 0, 0},
		{9*time.Minute + time.Second, 2, 0},
		{time.Hour, 13, 0},
		// A miss adds 24 hits to the price of one.
		{24 * time.Hour, 23, 1},
	} {
		onFakeClock(t, sonnet, oneCall(), func(t *testing.T, b *billed) {
			b.callsTake(c.wait)
			// A refresh is no step.
			b.turn.Account.Budget = limits.New(nil, limits.Caps{Steps: 2})
			b.run(t.Context(), streamio.Success, 2+c.refreshes)
			time.Sleep(time.Hour) // Nothing is spent once the turn is over.
			b.want(c.refreshes, c.misses)
		})
	}
}

func TestTheCacheIsKeptWhileACheckRuns(t *testing.T) {
	onFakeClock(t, sonnet, []modeltest.Reply{modeltest.Say("Done."), modeltest.Say("Mended.")}, func(t *testing.T, b *billed) {
		b.turn.Checks = check.Checks{{Name: "tests", At: check.Answer, Retries: 1, Decide: func(_ context.Context, answer check.Subject) (check.Verdict, error) {
			if answer.Retried > 0 {
				return check.Verdict{}, nil
			}
			time.Sleep(8 * time.Minute)
			return check.Verdict{Outcome: permission.Deny, Reason: "a test fails", Advice: "Mend it."}, nil
		}}}
		b.run(t.Context(), streamio.Success, 3)
		b.want(1, 0)
	})
}

func TestARequestWithAThinkingBudgetIsNotRefreshed(t *testing.T) {
	onFakeClock(t, "claude-sonnet-4-5", oneCall(), func(t *testing.T, b *billed) {
		b.turn.Agent.Request.Effort = "low"
		b.callsTake(9 * time.Minute)
		b.run(t.Context(), streamio.Success, 2)
		b.want(0, 1)
	})
}

func TestARefreshThatMissesIsTheLastOfItsWait(t *testing.T) {
	onFakeClock(t, sonnet, oneCall(), func(t *testing.T, b *billed) {
		b.work = func(string) (tool.Result, error) {
			b.mu.Lock()
			b.lateBy = time.Minute
			b.mu.Unlock()
			time.Sleep(time.Hour)
			return tool.Result{Output: "done"}, nil
		}
		b.run(t.Context(), streamio.Success, 3)
		b.want(1, 2)
	})
}

func TestRefreshesKeepTheCapAndLeaveMoneyForTheNextStep(t *testing.T) {
	var replies []modeltest.Reply
	for job := range 40 {
		replies = append(replies, modeltest.Use("work", map[string]string{"job": strings.Repeat("x", job+1)}))
	}
	for _, dollars := range []float64{0.25, 0.5} {
		onFakeClock(t, sonnet, slices.Clone(replies), func(t *testing.T, b *billed) {
			b.callsTake(time.Hour)
			b.turn.Account.Budget = limits.New(nil, limits.Caps{Cost: limits.USD(dollars)})
			status := streamio.NewResult(b.turn.Run(t.Context())).Status
			bill := b.price.Cost(b.server.Ledger())
			if status != streamio.MaxCost || bill > limits.USD(dollars) || bill != b.turn.Account.Budget.Totals().Cost {
				t.Errorf("under $%v the turn ended as %s, billed %v", dollars, status, bill)
			}
			if b.usage[1].Purpose != "cache_refresh" || b.usage[len(b.usage)-1].Purpose != "" {
				t.Errorf("under $%v there were no refreshes, or the last was for no step", dollars)
			}
		})
	}
}
