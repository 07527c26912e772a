package limits_test

import (
	"net/http"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestARunIsChargedByTheTierThatServedIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		onFlex   modeltest.Reply
		tier     string
		requests int
	}{
		"served":       {modeltest.Say("Done."), "flex", 1},
		"ignored":      {modeltest.Reply{Text: "Done.", Standard: true}, "", 1},
		"busy":         {modeltest.Reply{Status: http.StatusTooManyRequests, RetryAfter: "200"}, "", 2},
		"not for this": {modeltest.Reply{Status: http.StatusBadRequest, Error: "Invalid service_tier argument"}, "", 2},
	} {
		for _, api := range []modeltest.API{modeltest.Responses, modeltest.Chat, modeltest.Gemini} {
			t.Run(name+"/"+string(api), func(t *testing.T) {
				t.Parallel()
				s := modeltest.Serve(t, api, func(r *modeltest.Request) modeltest.Reply {
					if r.Flex {
						return c.onFlex
					}
					return modeltest.Say("Done.")
				})
				out := served(t, s).Exec("--service-tier", "flex", "Work.")
				want := billed(s)
				if c.tier == "flex" {
					want /= 2
				}
				cost := *out.Want(streamio.Success).CostUSD
				if limits.USD(cost) != limits.USD(want) || blitztest.One[*streamio.Usage](out).ServiceTier != c.tier || len(s.Requests()) != c.requests {
					t.Errorf("billed $%v for %d requests\n%s", want, len(s.Requests()), out)
				}
				if c.requests > 1 {
					blitztest.Contains(t, out.Notices(), "the standard tier takes over")
				}
			})
		}
	}
}

func TestFlexIsAskedForOnlyWhereItIsWantedAndKnown(t *testing.T) {
	t.Parallel()
	s := modeltest.Serve(t, modeltest.Chat, func(r *modeltest.Request) modeltest.Reply {
		if r.Flex {
			t.Errorf("%s was asked for on flex", r.Model)
		}
		return modeltest.Say("Done.")
	})
	p := served(t, s)
	p.Exec("Work.").Want(streamio.Success)
	out := p.Exec("--service-tier", "flex", "--model", "openai/qwen", "Work.")
	out.Want(streamio.Success)
	blitztest.Contains(t, out.Notices(), "openai/qwen has no flex tier")
	blitztest.Contains(t, p.Exec("--service-tier", "flx", "Work.").Want(streamio.UsageError).Error, "flx", "flex")
}
