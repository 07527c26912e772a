package meter_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// onFlex is a meter whose flex tier answers as flex does. tiers lists those that were asked for.
func onFlex(flex provider, tiers *[]string) *meter.Meter {
	m := sonnet(func(ctx context.Context, req *model.Request) (*model.Reply, error) {
		if req.Flex {
			*tiers = append(*tiers, "flex")
			return flex(ctx, req)
		}
		*tiers = append(*tiers, "standard")
		return works(ctx, req)
	})
	m.Flex = true
	return meter.New(m, nil)
}

func TestTheStandardTierTakesOverAndFlexIsTriedAgainLater(t *testing.T) {
	for fault, pause := range map[model.Fault]time.Duration{model.Unavailable: time.Minute, model.Broken: 10 * time.Minute, model.Rejected: 24 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			var tiers []string
			m := onFlex(fails(fault), &tiers)
			for _, wait := range []time.Duration{0, pause - time.Second, time.Second} {
				time.Sleep(wait)
				if _, err := m.Generate(t.Context(), watch(1).Call); err != nil {
					t.Fatal(err)
				}
			}
			if got := strings.Join(tiers, " "); got != "flex standard standard flex standard" {
				t.Errorf("fault %d: asked for %s", fault, got)
			}
		})
	}
}

func TestAFaultOfTheRequestIsNotBlamedOnTheTier(t *testing.T) {
	var tiers []string
	if _, err := onFlex(fails(model.TooLong), &tiers).Generate(t.Context(), watch(1).Call); err == nil || len(tiers) != 1 {
		t.Errorf("asked for %q, and got %v", tiers, err)
	}
}

func TestFlexGivesWayAsTheDeadlineNears(t *testing.T) {
	queued := func(ctx context.Context, _ *model.Request) (*model.Reply, error) {
		<-ctx.Done()
		return nil, &model.Error{Fault: model.Broken, Err: ctx.Err()}
	}
	for _, c := range []struct {
		after, answeredAt time.Duration
		tiers             []string
	}{
		{0, 10 * time.Minute, []string{"flex", "standard"}},
		{16 * time.Minute, 16 * time.Minute, []string{"standard"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			ctx, clock := limits.WithTimeout(t.Context(), 20*time.Minute, "")
			defer clock.Stop()
			time.Sleep(c.after)
			var tiers []string
			_, err := onFlex(queued, &tiers).Generate(ctx, watch(1).Call)
			if err != nil || !slices.Equal(tiers, c.tiers) || time.Since(began) != c.answeredAt {
				t.Errorf("after %v: asked for %q, and got %v at %v", c.after, tiers, err, time.Since(began))
			}
		})
	}
}

// The provider serves whichever tier it likes, and every reply is as long as it may be.
func TestTheCapHoldsWhicheverTierServes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dollars := rapid.Float64Range(0.01, 2).Draw(t, "cap")
		var bill limits.Money
		var m *meter.Model
		m = sonnet(func(_ context.Context, req *model.Request) (*model.Reply, error) {
			if req.Flex && rapid.IntRange(0, 5).Draw(t, "busy") == 0 {
				return nil, &model.Error{Fault: model.Unavailable, Err: errors.New("busy")}
			}
			reply := answer(&streamio.Tokens{CacheWrite: 100, Output: int64(req.MaxTokens)})
			reply.Flex = req.Flex && rapid.Bool().Draw(t, "served on flex")
			cost := m.Spec.Price.Cost(*reply.Tokens)
			if reply.Flex {
				cost /= 2
			}
			bill += cost
			return reply, nil
		})
		m.Flex = true
		w := watch(dollars)
		var err error
		for err == nil {
			_, err = meter.New(m, nil).Generate(context.Background(), w.Call)
		}
		if status(err) != streamio.MaxCost || bill > limits.USD(dollars) || bill != w.Budget.Totals().Cost {
			t.Fatalf("billed %v and counted %v: %v", bill, w.Budget.Totals().Cost, err)
		}
	})
}

func TestAShortenedConversationKeepsTheProvidersCountAsItsBound(t *testing.T) {
	m := meter.New(sonnet(func(context.Context, *model.Request) (*model.Reply, error) {
		return answer(&streamio.Tokens{CacheWrite: 50_000}), nil
	}), nil)
	w := watch(0)
	w.Gauge = &meter.Gauge{}
	var bound int64
	w.OnReserve = func(u *streamio.Usage) error {
		bound = u.Input
		return nil
	}
	kept := model.UserText(strings.Repeat("word ", 30_000))
	w.Request.Messages = []*model.Message{model.UserText(strings.Repeat("gone ", 10_000)), kept}
	m.Generate(t.Context(), w.Call)
	w.Request.Messages = []*model.Message{model.UserText(strings.Repeat("#", 3000)), kept}
	w.Request.System = strings.Repeat("#", 2000)
	m.Generate(t.Context(), w.Call)
	if bound < 55_000 || bound > 56_000 {
		t.Errorf("the bound is %d, for 50,000 tokens and 5,000 new bytes", bound)
	}
}
