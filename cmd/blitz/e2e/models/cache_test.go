package models_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// The fakes cache as their APIs do: Anthropic's only up to a marker, and with a
// hit only from 20 blocks behind one. So a marker in a useless place shows as a miss.
func TestNothingThatHappensInASessionCostsACacheHit(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		var many []fake.Call
		for i := range 15 {
			many = append(many, fake.Call{Name: "glob", Args: blitztest.Args{"pattern": fmt.Sprint(i, "*")}})
		}
		steps := []struct {
			// told is what the request must bring, so that each event is known to have happened.
			told  string
			reply fake.Reply
		}{
			{"Tidy up.", fake.Reply{Reasoning: "Look first.", Calls: []fake.Call{read("api/user.go")}}},
			{"Check the tenant.", fake.Reply{Signed: true, Calls: many}},
			{"", fake.Use("write_file", blitztest.Args{"path": "c.txt", "content": "cherry\n"})},
			{"Also sort them.", fake.Reply{Status: 503, RetryAfter: "0"}},
			{"Also sort them.", fake.Reply{}},
			{"Your reply was empty.", fake.Reply{Reasoning: "Enough.", Text: "Tidied."}},
			{"Plan mode is on", fake.Use("todo", blitztest.Args{"tasks": []blitztest.Args{{"content": "Plan", "status": "done"}}})},
			{"", fake.Say("A plan.")},
			{"Use tabs.", fake.Say("Not JSON.")},
			{"JSON", fake.Say("{}")},
			{"And tomorrow?", fake.Say("The same.")},
		}
		var replies []fake.Reply
		for _, step := range steps {
			replies = append(replies, step.reply)
		}
		server := fake.New(t, api, replies...)
		p := project(t, server)
		p.Write("api/user.go", "package api\n")
		p.Write(".agents/rules/api.md", "---\npaths: [api/**]\n---\nCheck the tenant.")
		p.Write("AGENTS.md", "Use spaces.")

		live := p.Drive()
		live.Send(&streamio.User{Text: "Tidy up."})
		request := blitztest.Next[*streamio.ApprovalRequest](live)
		live.Send(&streamio.User{Text: "Also sort them.", Steer: true}, &streamio.Approval{ID: request.ID, Decision: streamio.Once})
		blitztest.Next[*streamio.Result](live)
		live.Send(&streamio.Command{Name: "mode", Args: []string{"plan"}}, &streamio.User{Text: "What next?"})
		blitztest.Next[*streamio.Result](live)
		p.Write("AGENTS.md", "Use tabs.")
		live.Send(&streamio.Command{Name: "mode", Args: []string{"accept-edits"}}, &streamio.Command{Name: "style", Args: []string{"concise"}},
			&streamio.User{Text: "Sum up.", JSONSchema: []byte(`{"type":"object"}`)})
		first := live.Finish()
		first.Want(streamio.Success, streamio.Success, streamio.Success)
		blitztest.Equal(t, "retries", len(notices(first, "retry")), 1)
		live = p.Drive("--continue")
		live.Send(&streamio.User{Text: "And tomorrow?"})
		resumed := live.Finish()
		resumed.Want(streamio.Success)

		requests := server.Requests()
		billed := append(blitztest.All[*streamio.Usage](first), blitztest.All[*streamio.Usage](resumed)...)
		if len(requests) != len(steps) || len(billed) != len(steps)-1 {
			t.Fatalf("%d requests and %d usage lines for %d steps", len(requests), len(billed), len(steps))
		}
		var cached int64
		for i, r := range requests {
			if !strings.Contains(r.Newest(), steps[i].told) {
				t.Errorf("request %d does not bring %q: %s", i, steps[i].told, r.Newest())
			}
			if i > 0 && !r.Extends(requests[i-1]) {
				t.Errorf("request %d does not begin with the one before it", i)
			}
			blitztest.Equal(t, "the cache key", r.CacheKey, requests[0].CacheKey)
			if steps[i].reply.Status == 0 {
				blitztest.Equal(t, fmt.Sprint("tokens that request ", i, " read from the cache"), billed[0].CachedInput, cached)
				billed = billed[1:]
				cached = r.Tokens()
			}
		}
		blitztest.Equal(t, "Responses has a cache key", requests[0].CacheKey != "", api == fake.Responses)
	})
}

func TestANewSessionReadsTheSystemPromptAndToolsFromTheCache(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, fake.Say("One."), fake.Say("Two."))
		p := project(t, server)
		p.Exec("Count.").Want(streamio.Success)
		result := p.Exec("Count on.").Want(streamio.Success)
		head := *server.Requests()[1]
		head.Items = nil
		blitztest.Equal(t, "cached tokens", result.Usage.CachedInput, head.Tokens())
	})
}
