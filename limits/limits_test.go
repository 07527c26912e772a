package limits_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/streamio"
)

// cents charges a cent for every token.
func cents() *limits.Price {
	cent := limits.USD(0.01)
	return &limits.Price{Rates: limits.Rates{Input: cent, Output: cent, CachedInput: cent, CacheWrite: cent}}
}

func wantFailure(t *testing.T, err error, status streamio.Status, parts ...string) {
	t.Helper()
	if got := streamio.NewResult(err).Status; got != status {
		t.Fatalf("got %s (%v), want %s", got, err, status)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func TestMoneyIsShownToItsFirstDigits(t *testing.T) {
	for dollars, want := range map[float64]string{0: "$0.00", 10: "$10.00", 0.5: "$0.50", 0.031: "$0.031", 0.0001234: "$0.000123", 1.999: "$2.00", math.Inf(1): "$4611686.02"} {
		if got := limits.USD(dollars).String(); got != want {
			t.Errorf("%v is %s, want %s", dollars, got, want)
		}
	}
	if limits.USD(1e-30) == 0 {
		t.Error("a tiny cap became no cap")
	}
}

func TestCostIsByClassAndTier(t *testing.T) {
	for _, c := range []struct {
		model  string
		tokens streamio.Tokens
		want   float64
	}{
		{"claude-sonnet-5-5", streamio.Tokens{Input: 900, CachedInput: 8100, CacheWrite: 2400, Output: 310}, 0.01171},
		{"claude-haiku-5-5", streamio.Tokens{Input: 100_000, Output: 1000}, 0.0105},
		{"claude-haiku-5-5", streamio.Tokens{Input: 100_000, CachedInput: 1000, Output: 1000}, 0.05255},
		{"gpt-6.1-sol", streamio.Tokens{Input: 100_000, CachedInput: 100_000, CacheWrite: 100_000, Output: 1000}, 0.935},
		{"gpt-5.5", streamio.Tokens{Input: 1, Output: math.MaxInt64}, limits.USD(math.Inf(1)).USD()},
	} {
		spec, _ := limits.Pricing{}.Lookup(c.model, "")
		if got := spec.Price.Cost(c.tokens).USD(); got != c.want {
			t.Errorf("%s %+v costs %v, want %v", c.model, c.tokens, got, c.want)
		}
	}
}

func TestNoMixOfClassesCostsMoreThanTheWorstCase(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		price := rapid.SampledFrom(limits.Known()).Draw(t, "model").Price
		count := func() int64 { return rapid.Int64Range(0, 150_000).Draw(t, "tokens") }
		used := streamio.Tokens{Input: count(), CachedInput: count(), CacheWrite: count(), Output: count()}
		if worst := price.Worst(used.Input+used.CachedInput+used.CacheWrite+count(), used.Output); price.Cost(used) > worst {
			t.Fatalf("%v is more than %v", price.Cost(used), worst)
		}
	})
}

func TestAnUnknownModelIsNeverPricedAsAnother(t *testing.T) {
	for name, want := range map[string]string{
		"anthropic/claude-haiku-4-5-20251001": "claude-haiku-4-5", "openai/gpt-5.5-2026-04-23": "gpt-5.5", "Claude-Opus-5@20260301": "claude-opus-5",
		"openai/anthropic/claude-opus-5-5": "claude-opus-5-5", "gemini/models/gemini-3.8-flash": "gemini-3.8-flash",
		"gpt-5.5-pro": "", "gpt-5.5-pro-2026-04-23": "", "claude-opus-5-55": "", "claude-opus-5-99999999": "", "claude-opus": "",
		"openai/acme/gpt-5.5": "", "my-gpt-5.5": "", "gemini-3.8-flash-image": "", "": "",
	} {
		spec, err := limits.Pricing{}.Lookup(name, "")
		if err != nil || (spec.Price == nil) != (want == "") || want != "" && spec.ID != want {
			t.Errorf("%q: got %+v, %v; want %q", name, spec, err, want)
		}
	}
}

func TestTheUsersPricesWin(t *testing.T) {
	pricing := limits.Pricing{
		"My-Model": {Input: new(2.0), Output: new(8.0), Window: 32_000}, "gpt-5.5": {Input: new(0.0), Output: new(0.0)},
		"claude-opus-5": {Window: 1000}, "half": {Input: new(1.0)}, "minus": {Input: new(-1.0), Output: new(1.0)}, "nan": {Input: new(math.NaN()), Output: new(1.0)},
	}
	million := streamio.Tokens{Input: 1e6, CachedInput: 1e6, CacheWrite: 1e6, Output: 1e6}
	for _, c := range []struct {
		name, as string
		cost     float64
		window   int64
	}{{"openai/my-model", "", 14.5, 32_000}, {"alias", "my-model", 14.5, 32_000}, {"openai/gpt-5.5", "", 0, 1_050_000}, {"alias", "anthropic/claude-opus-5", 36.75, 1000}} {
		if spec, err := pricing.Lookup(c.name, c.as); err != nil || spec.Price.Cost(million).USD() != c.cost || spec.Window != c.window {
			t.Errorf("%+v: got %+v, %v", c, spec, err)
		}
	}
	for as, want := range map[string]string{"half": "needs both", "minus": "not a price", "nan": "not a price", "nothing": "claude-sonnet-5-5"} {
		_, err := pricing.Lookup("alias", as)
		wantFailure(t, err, streamio.UsageError, want)
	}
}

func TestAReplyIsLimitedToWhatIsLeft(t *testing.T) {
	run := limits.New(nil, limits.Caps{Cost: limits.USD(1), CostRemedy: "raise the run's"})
	turn := limits.New(run, limits.Caps{Cost: limits.USD(0.5), CostRemedy: "raise the turn's"})
	quote := limits.Quote{Price: cents(), Input: 10, Output: 1000, Floor: 20}
	held, err := turn.Reserve(t.Context(), quote)
	if err != nil || held.Output != 40 || held.Amount != limits.USD(0.5) {
		t.Fatalf("got %+v, %v", held, err)
	}
	held.Settle(streamio.Tokens{Input: 10, Output: 11}, 0)
	wantFailure(t, held.Cut(), streamio.MaxCost, "cut at 40 tokens", "raise the turn's")

	_, err = turn.Reserve(t.Context(), quote)
	wantFailure(t, err, streamio.MaxCost, "could cost $0.30", "$0.29 of $0.50 is left", "raise the turn's")
	if run.RanOut(err) || !turn.RanOut(err) {
		t.Error("a turn's cap must end only the turn")
	}
	quote.Floor = 70
	_, err = turn.Reserve(t.Context(), quote)
	wantFailure(t, err, streamio.MaxCost, "raise the run's")
	if !run.RanOut(err) {
		t.Error("a run's cap must end the run")
	}
}

func TestCapsCountTheWorstCaseOfAnEstimate(t *testing.T) {
	run := limits.New(nil, limits.Caps{Cost: limits.USD(1)})
	quote := limits.Quote{Price: cents(), Input: 10, Output: 80, Floor: 20}
	held, _ := run.Reserve(t.Context(), quote)
	held.Settle(streamio.Tokens{Input: 5}, limits.USD(0.9))
	_, err := run.Reserve(t.Context(), quote)
	wantFailure(t, err, streamio.MaxCost, "$0.85 is set aside")
	if cost := *run.Totals().CostUSD(); cost != 0.05 || held.Cut() != nil {
		t.Errorf("cost %v, cut %v", cost, held.Cut())
	}
}

func TestACallerThatDoesNotFitWaitsForOthersToSettle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := limits.New(nil, limits.Caps{Cost: limits.USD(1)})
		quote := limits.Quote{Price: cents(), Input: 10, Output: 60, Floor: 1}
		first, _ := run.Reserve(t.Context(), quote)

		ctx, clock := limits.WithTimeout(t.Context(), time.Minute, "")
		defer clock.Stop()
		_, err := run.Reserve(ctx, quote)
		wantFailure(t, err, streamio.Timeout)

		time.AfterFunc(time.Minute, func() { first.Settle(streamio.Tokens{Input: 10, Output: 5}, 0) })
		if second, err := limits.New(run, limits.Caps{}).Reserve(t.Context(), quote); err != nil || second.Output != 60 {
			t.Errorf("got %+v, %v; want the full limit", second, err)
		}
	})
}

func TestConcurrentCallersNeverPassACapAndTotalsEqualTheLedger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		price := rapid.SampledFrom(limits.Known()).Draw(t, "model").Price
		drawCap := func() limits.Money { return limits.USD(rapid.Float64Range(0.01, 20).Draw(t, "cap")) }
		runCap := drawCap()
		run := limits.New(nil, limits.Caps{Cost: runCap})
		var ledger atomic.Int64
		var group sync.WaitGroup
		for range rapid.IntRange(1, 8).Draw(t, "callers") {
			ownCap := drawCap()
			inputs := rapid.SliceOfN(rapid.Int64Range(1, 400_000), 1, 12).Draw(t, "inputs")
			own := limits.New(run, limits.Caps{Cost: ownCap})
			group.Go(func() {
				for _, input := range inputs {
					held, err := own.Reserve(context.Background(), limits.Quote{Price: price, Input: input, Output: 32_000, Floor: 256})
					if err != nil {
						continue
					}
					used := streamio.Tokens{CacheWrite: input, Output: held.Output / (1 + input%2)}
					ledger.Add(int64(price.Cost(used)))
					runtime.Gosched()
					held.Settle(used, 0)
				}
				if own.Totals().Cost > ownCap {
					t.Errorf("a caller spent %v of %v", own.Totals().Cost, ownCap)
				}
			})
		}
		group.Wait()
		if billed := limits.Money(ledger.Load()); billed > runCap || billed != run.Totals().Cost {
			t.Fatalf("billed %d, counted %d, cap %d", billed, run.Totals().Cost, runCap)
		}
	})
}

func TestStepsAreSharedAndEachBudgetIsWarnedOnce(t *testing.T) {
	run := limits.New(nil, limits.Caps{Steps: 10, StepsRemedy: "raise --max-turns"})
	child := limits.New(run, limits.Caps{})
	for step := 1; step <= 10; step++ {
		if err := child.Step(); err != nil {
			t.Fatal(err)
		}
		if left, near := child.NearCap(); near != (step == 8) || near && left != "2 steps of 10" {
			t.Errorf("after step %d: %q, %v", step, left, near)
		}
	}
	if _, near := run.NearCap(); !near {
		t.Error("the child took its parent's warning")
	}
	wantFailure(t, child.Step(), streamio.MaxTurns, "10 steps", "raise --max-turns")
}

func TestALongConversationIsWarnedBeforeItIsStopped(t *testing.T) {
	run := limits.New(nil, limits.Caps{Cost: limits.USD(10)})
	warned := false
	for {
		// Each step reserves $4 for its input and, being cached, costs a tenth.
		held, err := run.Reserve(t.Context(), limits.Quote{Price: cents(), Input: 400, Output: 10, Floor: 10})
		if err != nil {
			break
		}
		held.Settle(streamio.Tokens{CachedInput: 40}, 0)
		if _, near := run.NearCap(); near {
			warned = true
		}
	}
	if spent := run.Totals().Cost; !warned || spent != limits.USD(6) {
		t.Errorf("stopped at %v; warned: %v", spent, warned)
	}
}

func TestAPausedClockDoesNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, clock := limits.WithTimeout(t.Context(), 10*time.Minute, "raise --timeout")
		defer clock.Stop()
		time.Sleep(7 * time.Minute)
		first := clock.Pause()
		second := clock.Pause()
		first()
		first()
		time.Sleep(time.Hour)
		second()
		_, early := clock.NearCap()
		time.Sleep(time.Minute)
		left, _ := clock.NearCap()
		if _, again := clock.NearCap(); early || again || left != "2m0s of 10m0s" {
			t.Errorf("early %v, again %v, left %q", early, again, left)
		}
		<-ctx.Done()
		wantFailure(t, context.Cause(ctx), streamio.Timeout, "10m0s", "raise --timeout")
		if took := time.Since(start); took != 70*time.Minute {
			t.Errorf("ran out after %v", took)
		}

		endless, none := limits.WithTimeout(t.Context(), 0, "")
		none.Pause()()
		time.Sleep(time.Hour)
		none.Stop()
		if !errors.Is(context.Cause(endless), context.Canceled) {
			t.Errorf("a zero limit ended with %v", context.Cause(endless))
		}
	})
}
