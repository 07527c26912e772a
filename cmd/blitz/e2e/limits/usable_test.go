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

// withLogs is a project with sixty different files of so many kilobytes.
func withLogs(t *testing.T, s *modeltest.Server, kilobytes int) *blitztest.Project {
	files := blitztest.Files{}
	for i := range 60 {
		files[fmt.Sprint(i, ".log")] = strings.Repeat(fmt.Sprintf("entry %2d %s\n", i, strings.Repeat("of the log ", 8)), kilobytes*10)
	}
	p := blitztest.New(t, files)
	p.Env = append(p.Env, s.Env()...)
	p.Setenv("BLITZ_MODEL", s.Model())
	return p
}

func readsLogs(r *modeltest.Request) modeltest.Reply {
	return modeltest.Use("read_file", blitztest.Args{"path": fmt.Sprint(r.Index%60, ".log")})
}

func TestARunThatEndsAtItsCapHasUsedMostOfIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, model string
		api         modeltest.API
		kilobytes   int
		dollars     float64
		// endlessFrom is the step from which every reply goes on until it is cut.
		endlessFrom int
	}{
		{"small reads", "anthropic/claude-sonnet-5-5", modeltest.Anthropic, 4, 0.5, 0},
		{"large reads", "anthropic/claude-sonnet-5-5", modeltest.Anthropic, 45, 0.5, 0},
		{"a dear model", "anthropic/claude-fable-5-1", modeltest.Anthropic, 12, 0.5, 0},
		{"a larger cap", "openai/gpt-6.2-astra", modeltest.Responses, 25, 3, 0},
		{"no price for writes", "gemini/gemini-4-argon", modeltest.Gemini, 20, 0.75, 0},
		{"a reply that is cut", "anthropic/claude-sonnet-5-5", modeltest.Anthropic, 30, 0.5, 8},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := modeltest.Serve(t, c.api, func(r *modeltest.Request) modeltest.Reply {
				if c.endlessFrom > 0 && r.Index >= c.endlessFrom {
					return modeltest.Reply{Endless: true, DeltaBytes: 4000}
				}
				return readsLogs(r)
			})
			const task = "Read every log, and keep to the house rules."
			out := withLogs(t, s, c.kilobytes).Exec("--model", c.model, "--max-cost-usd", fmt.Sprint(c.dollars), task)
			result := out.Want(streamio.MaxCost)
			spec, _ := limits.Pricing{}.Lookup(c.model, "")
			// The ledger is a sum, and no request by itself reaches a dearer tier.
			share := limits.Price{Rates: spec.Price.Rates}.Cost(s.Ledger()).USD() / c.dollars
			requests := s.Requests()
			t.Logf("%.0f%% of the cap in %d steps", 100*share, len(requests))
			if share < 0.8 || share > 1 {
				t.Errorf("billed %.0f%% of the cap: %s\n%s", 100*share, result.Error, out.Notices())
			}
			blitztest.Contains(t, strings.Join(requests[len(requests)-1].Texts(modeltest.KindText), "\n"), task)
		})
	}
}

func TestAResumedSessionIsShortenedOnlyIfItsStoredCountDoesNotFit(t *testing.T) {
	t.Parallel()
	const steps = 8
	s := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		if r.Index >= steps {
			return modeltest.Say("Done.")
		}
		return readsLogs(r)
	})
	p := withLogs(t, s, 30)
	p.Exec("Read the logs.").Want(streamio.Success)
	whole := s.Requests()[steps]
	// The conversation costs this if the cache is lost, and four times as much by its bytes.
	miss := float64(whole.Tokens()) * 2.5e-6
	resume := func(dollars float64, status streamio.Status, flags ...string) *modeltest.Request {
		t.Helper()
		before := billed(s)
		p.Exec(append(flags, "--continue", "--max-cost-usd", fmt.Sprint(dollars), "Anything else?")...).Want(status)
		if spent := billed(s) - before; spent > dollars {
			t.Errorf("billed $%v under a cap of $%v", spent, dollars)
		}
		requests := s.Requests()
		return requests[len(requests)-1]
	}

	resume(0.001, streamio.MaxCost)
	if !resume(1.2*miss, streamio.Success).Extends(whole) {
		t.Error("a conversation that fits was shortened")
	}
	if got := resume(1.5*miss, streamio.Success, "--append-system-prompt", "Be brief."); got.Tokens() < whole.Tokens() {
		t.Error("other instructions made a conversation that fits be shortened")
	}
	if got := resume(0.6*miss, streamio.Success); got.Tokens() > whole.Tokens()/2 || !strings.Contains(got.Newest(), "Anything else?") {
		t.Errorf("the request has %d tokens, and ends in %q", got.Tokens(), got.Newest())
	}
}
