package models_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func always(t *testing.T, api fake.API, reply fake.Reply) *fake.Server {
	return fake.Serve(t, api, func(*fake.Request) fake.Reply { return reply })
}

func TestSilenceIsRetriedWithANotice(t *testing.T) {
	t.Parallel()
	fake.Each(t, func(t *testing.T, api fake.API) {
		p := project(t, fake.New(t, api, fake.Reply{Fault: fake.Silence}, fake.Reply{Calls: []fake.Call{read("a.txt")}},
			fake.Reply{Fault: fake.SilenceAfterHeaders}, fake.Say("Back.")))
		p.Setenv("BLITZ_IDLE_TIMEOUT", "1s")
		out := p.Exec("Are you there?")
		blitztest.Equal(t, "answer", out.Want(streamio.Success).Result, "Back.")
		blitztest.Equal(t, "retries", len(notices(out, "retry")), 2)
		blitztest.Contains(t, notices(out, "retry")[0], "sent nothing for 1s")
	})
}

func TestAProviderThatStaysSilentEndsInOneResult(t *testing.T) {
	t.Parallel()
	p := project(t, always(t, fake.Anthropic, fake.Reply{Text: "A reply that stalls.", Fault: fake.Stall}))
	p.Exec("--timeout", "500ms", "Are you there?").Want(streamio.Timeout)
	p.Settings("[llm.anthropic]\nidle_timeout = '50ms'")
	blitztest.Contains(t, p.Exec("Are you there?").Want(streamio.Failed).Error, "sent nothing")
}

func TestALastingErrorFailsAtOnceAndCostsNothing(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		for status, remedy := range map[int]string{400: "check that the model", 401: "_API_KEY", 403: "may use this model"} {
			out := project(t, fake.New(t, api, fake.Reply{Status: status, Error: "Its words on " + fake.Key})).Exec("Hello there.")
			result := out.Want(streamio.Failed)
			blitztest.Contains(t, result.Error, "Its words on", remedy)
			blitztest.Lacks(t, out.Stdout+out.Stderr, fake.Key)
			blitztest.Equal(t, "cost", *result.CostUSD, 0)
		}
	})
}

func TestAPassingErrorIsRetriedWithinTheDeadline(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		p := project(t, fake.New(t, api, fake.Reply{Status: 429, RetryAfter: "0"}, fake.Reply{Status: 500, RetryAfter: "0"}, fake.Reply{Status: 529, RetryAfter: "0"},
			fake.Say("At last."), fake.Reply{Status: 429, Error: "Slow down", RetryAfter: "200"}))
		out := p.Exec("Hello there.")
		blitztest.Equal(t, "answer", out.Want(streamio.Success).Result, "At last.")
		blitztest.Equal(t, "retries", len(notices(out, "retry")), 3)
		blitztest.Contains(t, p.Exec("--timeout", "20s", "Hello there.").Want(streamio.Failed).Error, "Slow down", "past the deadline")
	})
}

func TestARefusedConnectionIsRetriedAndExplained(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	p := blitztest.New(t, nil)
	p.Setenv("OLLAMA_HOST", closed.Listener.Addr().String())
	p.Settings("[llm.ollama]\nretries = 1")
	out := p.Exec("--model", "ollama/small", "Hello there.")
	blitztest.Contains(t, out.Want(streamio.Failed).Error, "refused", "OLLAMA_HOST")
	blitztest.Equal(t, "retries", len(notices(out, "retry")), 1)
}

func TestTheFallbackModelTakesOverInMidTurn(t *testing.T) {
	others := map[fake.API]fake.API{fake.Anthropic: fake.Responses, fake.Responses: fake.Gemini, fake.Gemini: fake.Chat, fake.Chat: fake.Anthropic}
	fake.Each(t, func(t *testing.T, api fake.API) {
		main := fake.New(t, api, fake.Reply{Reasoning: "Look.", Calls: []fake.Call{read("a.txt")}}, fake.Reply{Status: 529})
		spare := fake.New(t, others[api], fake.Say("An apple."))
		p := project(t, main, spare)
		p.Setenv("BLITZ_MAX_RETRIES", "0")
		out := p.Exec("--fallback-model", spare.Model(), "Which fruit?")
		blitztest.Equal(t, "answer", out.Want(streamio.Success).Result, "An apple.")
		blitztest.Equal(t, "notices", len(notices(out, "fallback")), 1)
		blitztest.Equal(t, "calls", len(calls(out)), 1)
		blitztest.Contains(t, spare.Requests()[0].Newest(), "apple")
		blitztest.Equal(t, "model", blitztest.All[*streamio.Usage](out)[1].Model, spare.Model())
	})
}

func TestWithoutUsageTheCostIsEstimatedAndTheCapHolds(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.Serve(t, api, func(req *fake.Request) fake.Reply {
			return fake.Reply{NoUsage: true, Text: strings.Repeat("word ", 1000), Calls: []fake.Call{read(strings.Repeat("x", req.Index+1))}}
		})
		out := project(t, server).Exec("--max-cost-usd", "0.25", "Go on for ever.")
		result := out.Want(streamio.MaxCost)
		for _, usage := range blitztest.All[*streamio.Usage](out) {
			blitztest.Equal(t, "estimated", usage.Estimated, true)
		}
		if billed := server.Ledger(); *result.CostUSD <= 0 || *result.CostUSD > 0.25 || result.Usage.Output < billed.Output {
			t.Errorf("cost %f for %+v, where the provider billed %+v", *result.CostUSD, result.Usage, billed)
		}
	})
}

func TestNoCallOfABrokenReplyRunsAndNoneRunsTwice(t *testing.T) {
	tally := func(word string) fake.Call {
		return fake.Call{Name: "run_shell_command", Args: blitztest.Args{"command": "echo " + word + " >> tally"}}
	}
	fake.Each(t, func(t *testing.T, api fake.API) {
		var replies []fake.Reply
		for _, fault := range []fake.Fault{fake.Cut, fake.EarlyEnd, fake.ErrorEvent} {
			replies = append(replies, fake.Reply{Calls: []fake.Call{tally("whole"), tally("half")}, Fault: fault},
				fake.Reply{Calls: []fake.Call{tally(strings.Repeat("i", len(replies)/2+1))}})
		}
		p := project(t, fake.New(t, api, append(replies, fake.Say("Done."))...))
		out := p.Exec("--allow", "shell(*)", "--permission-mode", "accept-edits", "Count to three.")
		out.Want(streamio.Success)
		blitztest.Equal(t, "tally", p.Read("tally"), "i\nii\niii\n")
		blitztest.Equal(t, "retries", len(notices(out, "retry")), 3)
	})
}

func TestAReplyThatNeverFinishesIsNoSuccess(t *testing.T) {
	for name, reply := range map[string]fake.Reply{
		"cut":     {Text: "All tests pass, except", Fault: fake.EarlyEnd},
		"refused": {Text: "All tests pass, except", Refused: true},
		"endless": {Endless: true},
		"a call":  fake.Use("run_shell_command", blitztest.Args{"command": "echo > ran #" + strings.Repeat("x", 1<<20)}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fake.Each(t, func(t *testing.T, api fake.API) {
				out := project(t, always(t, api, reply)).Exec("--max-turns", "2", "--allow", "shell(*)", "Do the tests pass?")
				if result := blitztest.One[*streamio.Result](out); !result.IsError || out.Code == 0 || calls(out) != nil {
					t.Errorf("the run ended as %s, with the calls %.80s", result.Status, calls(out))
				}
			})
		})
	}
}
