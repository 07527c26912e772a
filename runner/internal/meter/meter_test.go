package meter_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

type provider func(context.Context, *model.Request) (*model.Reply, error)

func (p provider) Generate(ctx context.Context, req *model.Request) (*model.Reply, error) {
	return p(ctx, req)
}

func sonnet(p provider) *meter.Model {
	spec, _ := limits.Pricing{}.Lookup("claude-sonnet-5-5", "")
	return &meter.Model{Name: "sonnet", Provider: p, Spec: spec}
}

func answer(tokens *streamio.Tokens) *model.Reply {
	return &model.Reply{Message: &model.Message{Role: model.Assistant, Blocks: []model.Block{{Text: "Done."}}}, Stop: model.Finished, Tokens: tokens}
}

func works(context.Context, *model.Request) (*model.Reply, error) {
	return answer(&streamio.Tokens{Input: 10, Output: 2}), nil
}

func fails(fault model.Fault) provider {
	return func(context.Context, *model.Request) (*model.Reply, error) {
		return nil, &model.Error{Fault: fault, Err: errors.New("down"), Received: 400}
	}
}

// watched is a call that records what it hears.
type watched struct {
	meter.Call
	heard []string
	usage []*streamio.Usage
}

func watch(dollars float64) *watched {
	w := &watched{}
	w.Call = meter.Call{
		Request: &model.Request{Messages: []*model.Message{model.UserText("Hello.")}, OnNotice: func(code, _ string) { w.heard = append(w.heard, code) }},
		Budget:  limits.New(nil, limits.Caps{Cost: limits.USD(dollars)}),
		OnReserve: func(*streamio.Usage) error {
			w.heard = append(w.heard, "reserve")
			return nil
		},
		OnUsage: func(u *streamio.Usage) {
			w.heard = append(w.heard, u.Model)
			w.usage = append(w.usage, u)
		},
		OnRelease: func() { w.heard = append(w.heard, "release") },
	}
	return w
}

func status(err error) streamio.Status { return streamio.NewResult(err).Status }

func TestWhatIsRetriedChargedAndPassedToTheFallback(t *testing.T) {
	for fault, want := range map[model.Fault]string{
		model.Rejected:    "reserve release",
		model.TooLong:     "reserve release",
		model.Unavailable: "reserve release fallback reserve spare",
		model.Broken:      "reserve sonnet retry reserve sonnet retry reserve sonnet fallback reserve spare",
	} {
		synctest.Test(t, func(t *testing.T) {
			spare := sonnet(works)
			w := watch(1)
			spare.Name = "spare"
			_, err := meter.New(sonnet(fails(fault)), spare).Generate(t.Context(), w.Call)
			if got := strings.Join(w.heard, " "); got != want || (err == nil) != strings.HasSuffix(want, "spare") {
				t.Errorf("fault %d: heard %q, %v; want %q", fault, got, err, want)
			}
			var sum limits.Money
			for _, u := range w.usage {
				sum += limits.USD(*u.CostUSD)
				if u.Model == "sonnet" && (!u.Estimated || u.Output != 100 || u.Input == 0) {
					t.Errorf("a broken stream was charged %+v", u)
				}
			}
			if sum != w.Budget.Totals().Cost {
				t.Errorf("the usage lines add up to %v, the budget to %v", sum, w.Budget.Totals().Cost)
			}
		})
	}
}

func TestTheFirstModelIsTriedAgainLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := meter.New(sonnet(fails(model.Unavailable)), sonnet(works))
		for _, step := range []struct {
			after time.Duration
			tried bool
		}{{0, true}, {time.Minute, false}, {time.Hour, true}} {
			time.Sleep(step.after)
			w := watch(0)
			if _, err := m.Generate(t.Context(), w.Call); err != nil || slices.Contains(w.heard, "fallback") != step.tried {
				t.Errorf("after %v: heard %q, %v", step.after, w.heard, err)
			}
		}
	})
}

func TestOnlyAReplyCutByALoweredLimitIsMaxCost(t *testing.T) {
	m := meter.New(sonnet(func(_ context.Context, req *model.Request) (*model.Reply, error) {
		reply := answer(&streamio.Tokens{CacheWrite: 10, Output: int64(req.MaxTokens)})
		reply.Stop = model.Truncated
		return reply, nil
	}), nil)
	for dollars, want := range map[float64]streamio.Status{0.05: streamio.MaxCost, 5: streamio.Success} {
		w := watch(dollars)
		if reply, err := m.Generate(t.Context(), w.Call); reply == nil || status(err) != want || *w.usage[0].CostUSD > dollars {
			t.Errorf("under $%v: %v, %v, %+v", dollars, reply, err, w.usage[0])
		}
	}
}

func TestTheLimitOnAReplySuitsTheModelAndTheWindow(t *testing.T) {
	for _, c := range []struct {
		spec   limits.Spec
		effort string
		want   int
	}{
		{limits.Spec{}, "", 8192},
		{limits.Spec{MaxOutput: 128_000}, "", 32_000},
		{limits.Spec{MaxOutput: 128_000}, "max", 64_000},
		{limits.Spec{MaxOutput: 4000}, "max", 4000},
		{limits.Spec{Window: 4096}, "", 4096 - 166},
	} {
		got := 0
		m := &meter.Model{Spec: c.spec, Provider: provider(func(ctx context.Context, req *model.Request) (*model.Reply, error) {
			got = req.MaxTokens
			return works(ctx, req)
		})}
		w := watch(0)
		w.Request.Effort = c.effort
		if _, err := meter.New(m, nil).Generate(t.Context(), w.Call); err != nil || got != c.want {
			t.Errorf("%+v: sent %d, %v", c, got, err)
		}
	}
}

func TestNothingIsSentThatCannotBePaidForOrRecorded(t *testing.T) {
	never := provider(func(context.Context, *model.Request) (*model.Reply, error) {
		t.Error("the request was sent")
		return answer(nil), nil
	})
	thinker := sonnet(never)
	thinker.MinOutput = func(string) int { return 16_001 }
	if _, err := meter.New(thinker, nil).Generate(t.Context(), watch(0.1).Call); status(err) != streamio.MaxCost {
		t.Errorf("below the model's floor: %v", err)
	}
	_, err := meter.New(sonnet(never), &meter.Model{Name: "openai/alias"}).Generate(t.Context(), watch(1).Call)
	if status(err) != streamio.UsageError || !strings.Contains(err.Error(), "--price-as") || !strings.Contains(err.Error(), `[pricing."openai/alias"]`) {
		t.Errorf("with an unpriced fallback: %v", err)
	}
	w := watch(0.1)
	full := errors.New("the disk is full")
	w.OnReserve = func(*streamio.Usage) error { return full }
	for range 2 { // the second would wait if the first had kept its reservation
		if _, err := meter.New(sonnet(never), nil).Generate(t.Context(), w.Call); !errors.Is(err, full) {
			t.Errorf("with no record: %v", err)
		}
	}
}

func TestUsageThatIsMissingOrZeroIsEstimated(t *testing.T) {
	for _, tokens := range []*streamio.Tokens{nil, {}, {Input: 10, Output: -5}} {
		w := watch(1)
		m := meter.New(sonnet(func(context.Context, *model.Request) (*model.Reply, error) { return answer(tokens), nil }), nil)
		if _, err := m.Generate(t.Context(), w.Call); err != nil || !w.usage[0].Estimated || w.usage[0].Input <= 0 || w.usage[0].Output <= 0 {
			t.Errorf("%+v: got %+v, %v", tokens, w.usage[0], err)
		}
	}
}

func TestACallCutOffByTheDeadlineIsChargedAndNotRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, clock := limits.WithTimeout(t.Context(), time.Minute, "")
		defer clock.Stop()
		w := watch(1)
		_, err := meter.New(sonnet(func(ctx context.Context, _ *model.Request) (*model.Reply, error) {
			<-ctx.Done()
			return nil, &model.Error{Fault: model.Broken, Err: ctx.Err(), Tokens: &streamio.Tokens{CacheWrite: 7, Output: 1}}
		}), sonnet(works)).Generate(ctx, w.Call)
		if status(err) != streamio.Timeout || len(w.heard) != 2 || w.usage[0].CacheWrite != 7 {
			t.Errorf("got %v after %q", err, w.heard)
		}
	})
}

// The provider here is the worst that there can be: a token for each byte after
// normalising, reasoning that is not shown and yet comes back as input, and
// every reply as long as it may be.
func TestTheBoundOnInputHoldsForAnyConversation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.Custom(func(t *rapid.T) string {
			return strings.Repeat(rapid.SampledFrom([]string{"a", "\xff", "ﷺ", "😀", "\x00"}).Draw(t, "unit"), rapid.IntRange(1, 2000).Draw(t, "times"))
		}))
		count := func(s string) int64 { return int64(len(norm.NFKC.String(string([]rune(s))))) }
		hidden := map[*model.Message]int64{}
		w := watch(rapid.Float64Range(0.05, 2).Draw(t, "cap"))
		var bound int64
		w.Gauge = &meter.Gauge{}
		w.OnReserve = func(u *streamio.Usage) error { bound = u.Input; return nil }
		m := meter.New(sonnet(func(_ context.Context, req *model.Request) (*model.Reply, error) {
			input := count(req.System)
			for _, message := range req.Messages {
				input += 8 + max(count(message.Text()), hidden[message])
				if result := message.Blocks[0].Result; result != nil {
					input += count(result.Output) + 4784*int64(len(result.Images))
				}
			}
			if input > bound {
				t.Fatalf("the request has %d tokens and the bound was %d", input, bound)
			}
			reply := answer(&streamio.Tokens{CacheWrite: input, Output: int64(req.MaxTokens)})
			hidden[reply.Message] = reply.Tokens.Output
			return reply, nil
		}), nil)
		for range 8 {
			if rapid.IntRange(0, 5).Draw(t, "new epoch") == 0 {
				w.Request.System = text.Draw(t, "system")
				w.Request.Messages = []*model.Message{model.UserText(text.Draw(t, "summary"))}
			}
			reply, err := m.Generate(context.Background(), w.Call)
			if err != nil {
				break
			}
			result := &model.Result{Output: text.Draw(t, "output"), Images: make([]model.Image, rapid.IntRange(0, 2).Draw(t, "images"))}
			w.Request.Messages = append(w.Request.Messages, reply.Message, &model.Message{Role: model.User, Blocks: []model.Block{{Result: result}}})
		}
	})
}

func TestTheSizeFollowsTheProvidersCount(t *testing.T) {
	m := meter.New(sonnet(func(context.Context, *model.Request) (*model.Reply, error) {
		return answer(&streamio.Tokens{Input: 1000, CachedInput: 49_000}), nil
	}), nil)
	w := watch(0)
	w.Gauge = &meter.Gauge{}
	m.Generate(t.Context(), w.Call)
	w.Request.Messages = append(w.Request.Messages, model.UserText(strings.Repeat("word ", 700)))
	if tokens, window := m.Size(w.Gauge, w.Request); tokens < 50_700 || tokens > 51_200 || window != 1_000_000 {
		t.Errorf("%d of %d", tokens, window)
	}
	w.Request.Messages = w.Request.Messages[1:]
	if tokens, _ := m.Size(w.Gauge, w.Request); tokens > 1200 {
		t.Errorf("%d tokens after the history was cut", tokens)
	}
}

func BenchmarkStep(b *testing.B) {
	for _, steps := range []int{100, 1000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			m := meter.New(sonnet(works), nil)
			output := strings.Repeat("a line of a tool's output\n", 80)
			for b.Loop() {
				call := meter.Call{Request: &model.Request{}, Budget: limits.New(nil, limits.Caps{Cost: limits.DefaultCost}), Gauge: &meter.Gauge{}}
				for range steps {
					call.Request.Messages = append(call.Request.Messages, model.UserText(output))
					m.Generate(b.Context(), call)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*steps), "ns/step")
		})
	}
}
