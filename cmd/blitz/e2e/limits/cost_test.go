// Package limits_test holds the real binary to its caps, checks and masks.
package limits_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// served is a project whose default model is the server's.
func served(t *testing.T, s *modeltest.Server) *blitztest.Project {
	p := blitztest.New(t, blitztest.Files{"notes.txt": strings.Repeat("a line of notes\n", 400)})
	p.Env = append(p.Env, s.Env()...)
	p.Setenv("BLITZ_MODEL", s.Model())
	return p
}

// busy never finishes, and never repeats itself.
func busy(r *modeltest.Request) modeltest.Reply {
	return modeltest.Use("read_file", blitztest.Args{"path": "notes.txt", "start_line": r.Index%300 + 1, "end_line": r.Index%300 + 50})
}

// billed is what the server's own ledger comes to.
func billed(s *modeltest.Server) float64 {
	spec, _ := limits.Pricing{}.Lookup(s.Model(), "")
	return spec.Price.Cost(s.Ledger()).USD()
}

func TestTheProvidersLedgerStaysUnderTheCap(t *testing.T) {
	for name, spoil := range map[string]func(int, *modeltest.Reply){
		"one endless reply": func(_ int, r *modeltest.Reply) { *r = modeltest.Reply{Endless: true, DeltaBytes: 1000} },
		"many steps":        func(int, *modeltest.Reply) {},
		"no usage":          func(_ int, r *modeltest.Reply) { r.NoUsage = true },
		"broken streams": func(i int, r *modeltest.Reply) {
			r.Text = strings.Repeat("word ", 1000)
			if i%2 == 0 {
				r.Fault = modeltest.Cut
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			modeltest.Each(t, func(t *testing.T, api modeltest.API) {
				s := modeltest.Serve(t, api, func(r *modeltest.Request) modeltest.Reply {
					reply := busy(r)
					spoil(r.Index, &reply)
					return reply
				})
				result := served(t, s).Exec("--max-cost-usd", "0.08", "Work.").Want(streamio.MaxCost)
				blitztest.Contains(t, result.Error, "of $0.08 is left", "--max-cost-usd")
				if billed(s) == 0 || billed(s) > 0.08 || *result.CostUSD > 0.08 {
					t.Errorf("billed $%v, reported $%v", billed(s), *result.CostUSD)
				}
			})
		})
	}
}

func TestACapTooSmallForOneStepSendsNothing(t *testing.T) {
	t.Parallel()
	result := served(t, modeltest.New(t, modeltest.Anthropic)).Exec("--max-cost-usd", "0.001", "Work.").Want(streamio.MaxCost)
	blitztest.Contains(t, result.Error, "could cost", "$0.001 is left")
}

func TestTotalsEqualTheLedgerClassByClass(t *testing.T) {
	t.Parallel()
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		s := modeltest.Serve(t, api, func(r *modeltest.Request) modeltest.Reply {
			if r.Index%4 == 3 {
				return modeltest.Say("Done.")
			}
			return busy(r)
		})
		live := served(t, s).Drive()
		live.Send(&streamio.User{Text: "One."}, &streamio.User{Text: "Two."})
		out := live.Finish()
		last := out.Want(streamio.Success, streamio.Success)
		first := blitztest.All[*streamio.Result](out)[0]
		a := first.Usage
		b := last.Usage
		sum := streamio.Tokens{Input: a.Input + b.Input, CachedInput: a.CachedInput + b.CachedInput, CacheWrite: a.CacheWrite + b.CacheWrite, Output: a.Output + b.Output}
		if sum != s.Ledger() || sum.CachedInput == 0 || a.ModelCalls != 4 || b.ModelCalls != 4 {
			t.Errorf("the turns used %+v and %+v; the ledger has %+v", a, b, s.Ledger())
		}
		var lines limits.Money
		for _, usage := range blitztest.All[*streamio.Usage](out) {
			lines += limits.USD(*usage.CostUSD)
		}
		if turns := limits.USD(*first.CostUSD) + limits.USD(*last.CostUSD); *last.TotalCostUSD != billed(s) || turns.USD() != billed(s) || lines != turns {
			t.Errorf("billed $%v; the session says $%v, its turns $%v, its steps $%v", billed(s), *last.TotalCostUSD, turns.USD(), lines.USD())
		}
	})
}

func TestMissingUsageIsEstimatedAndSaidToBe(t *testing.T) {
	t.Parallel()
	s := modeltest.New(t, modeltest.Chat, modeltest.Reply{Text: strings.Repeat("word ", 200), NoUsage: true})
	out := served(t, s).Exec("Work.")
	cost := *out.Want(streamio.Success).CostUSD
	if !blitztest.One[*streamio.Usage](out).Estimated || cost < billed(s)*0.8 || cost > billed(s)*1.6 {
		t.Errorf("billed $%v\n%s", billed(s), out)
	}
}

func TestAnUnknownModelHasNoCostAndTakesNoCap(t *testing.T) {
	t.Parallel()
	const unknown = "anthropic/claude-sonnet-5-5-turbo"
	s := modeltest.New(t, modeltest.Anthropic, modeltest.Say("Done."))
	p := served(t, s)
	for _, flag := range []string{"--model", "--fallback-model"} {
		blitztest.Contains(t, p.Exec(flag, unknown, "--max-cost-usd", "1", "Work.").Want(streamio.UsageError).Error, unknown, "--price-as", "[pricing")
	}
	blitztest.Contains(t, p.Exec("--price-as", "nothing", "Work.").Want(streamio.UsageError).Error, "--price-as nothing", "claude-sonnet-5-5")

	live := p.Drive("--model", unknown)
	live.Send(&streamio.User{Text: "Capped.", Limits: streamio.Limits{MaxCostUSD: 1}}, &streamio.User{Text: "Work."})
	out := live.Finish()
	if result := out.Want(streamio.UsageError, streamio.Success); result.CostUSD != nil || result.TotalCostUSD != nil || blitztest.One[*streamio.Usage](out).CostUSD != nil {
		t.Errorf("an unknown model was priced\n%s", out)
	}
	blitztest.Contains(t, out.Notices(), "price")
}

func TestAnAliasIsPricedByTheFlagOrTheSettings(t *testing.T) {
	t.Parallel()
	p := served(t, modeltest.Serve(t, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: "Done.", Usage: &streamio.Tokens{Input: 1000, CachedInput: 100, CacheWrite: 10, Output: 1}}
	}))
	p.Settings("[pricing.\"my-model\"]\ninput_per_mtok = 1\noutput_per_mtok = 4.0\ncached_input_per_mtok = 2.0\ncache_write_per_mtok = 3.0\n")
	for flags, want := range map[string]float64{
		"--model anthropic/my-model":                         0.001234,
		"--model anthropic/alias --price-as my-model":        0.001234,
		"--model anthropic/alias --price-as claude-opus-5-5": 0.00409,
		"--model anthropic/claude-haiku-4-5-20251001":        0.0010275,
	} {
		if got := *p.Exec(append(strings.Fields(flags), "--max-cost-usd", "1", "Work.")...).Want(streamio.Success).CostUSD; got != want {
			t.Errorf("%s: $%v, want $%v", flags, got, want)
		}
	}
}

func TestAPromptStopsAtTenDollarsUnlessTheFlagSaysOtherwise(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flags []string
		most  float64
	}{{nil, 10}, {[]string{"--max-turns", "100"}, 10}, {[]string{"--max-cost-usd", "15"}, 15}} {
		t.Run(fmt.Sprint(c.flags), func(t *testing.T) {
			s := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
				reply := busy(r)
				reply.Usage = &streamio.Tokens{Input: r.Tokens(), Output: int64(r.MaxTokens)}
				return reply
			})
			result := served(t, s).Exec(append(c.flags, "--model", "anthropic/claude-fable-5-1", "Work.")...).Want(streamio.MaxCost)
			if cost := *result.CostUSD; cost > c.most || cost < c.most-1 {
				t.Errorf("stopped at $%v", cost)
			}
			blitztest.Contains(t, result.Error, "--max-cost-usd")
		})
	}
}
