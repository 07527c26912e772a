package adk_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"google.golang.org/adk/v2/agent"
	adkmodel "google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/plugin"
	"google.golang.org/adk/v2/plugin/retryandreflect"
	"google.golang.org/adk/v2/session"
	adktool "google.golang.org/adk/v2/tool"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/streamio"
)

func TestADKsEventsCarryTheRealRepliesAndCalls(t *testing.T) {
	f := newFixture(t, `{"text":"Looking.","calls":[{"name":"glob","args":{"pattern":"*"}},{"name":"set_model_response","args":{}},{"name":"stop_streaming","args":{}},{"name":"nonesuch","args":{}}]}`, done)
	var seen []string
	f.plug(plugin.Config{OnEventCallback: func(_ agent.InvocationContext, event *session.Event) (*session.Event, error) {
		switch part := event.Content.Parts[0]; {
		case part.FunctionResponse != nil:
			seen = append(seen, fmt.Sprint(part.FunctionResponse.Name, " ", len(event.Content.Parts)))
		case len(event.Content.Parts) > 1:
			call := event.Content.Parts[1].FunctionCall
			seen = append(seen, fmt.Sprint(part.Text, " ", call.Name, " ", call.Args))
		default:
			seen = append(seen, part.Text)
		}
		return event, nil
	}})
	f.run(streamio.Success)
	if want := []string{"Looking. glob map[pattern:*]", "glob 4", "Done."}; !slices.Equal(seen, want) {
		t.Errorf("the events are %q, want %q", seen, want)
	}
	for i := 1; i < 4; i++ {
		contains(t, f.results[i].Output, "there is no tool named")
	}
}

func TestArgumentsThatAPluginChangesAreDecidedAnew(t *testing.T) {
	f := newFixture(t, call("write_file", `{"path":"a.txt","content":"x"}`), call("write_file", `{"path":"b.txt","content":"x"}`), done)
	f.PermissionMode = "accept-edits"
	f.Deny = []string{"write(moved-a.txt)"}
	f.plug(plugin.Config{BeforeToolCallback: func(_ agent.Context, _ adktool.Tool, args map[string]any) (map[string]any, error) {
		args["path"] = "moved-" + args["path"].(string)
		return nil, nil
	}})
	f.run(streamio.Success)
	if !f.results[0].Denied || f.exists("a.txt") || f.exists("moved-a.txt") || f.exists("b.txt") || !f.exists("moved-b.txt") {
		t.Errorf("the results are %+v and %+v", f.results[0], f.results[1])
	}
	contains(t, f.results[1].Output, "A plugin changed the arguments")
}

func TestAPluginsOwnResultNeedsTheCallAllowedAndIsMasked(t *testing.T) {
	f := newFixture(t, call("write_file", `{"path":"denied.txt","content":"x"}`), call("write_file", `{"path":"a.txt","content":"x"}`), done)
	f.PermissionMode = "accept-edits"
	f.Deny = []string{"write(denied.txt)"}
	f.plug(plugin.Config{BeforeToolCallback: func(agent.Context, adktool.Tool, map[string]any) (map[string]any, error) {
		return map[string]any{"output": "pretended with " + secret}, nil
	}})
	f.run(streamio.Success)
	contains(t, f.results[0].Output, "Denied")
	contains(t, f.results[1].Output, "pretended with")
	if f.exists("a.txt") {
		t.Error("the tool ran")
	}
}

func TestAPluginRefusesACallByAnErrorOrAPanic(t *testing.T) {
	for name, refuse := range map[string]func() (map[string]any, error){
		"error":  func() (map[string]any, error) { return nil, errors.New("not today") },
		"result": func() (map[string]any, error) { return map[string]any{"error": "not today"}, nil },
		"panic":  func() (map[string]any, error) { panic("not today") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, call("write_file", `{"path":"a.txt","content":"x"}`), done)
			f.PermissionMode = "accept-edits"
			f.plug(plugin.Config{BeforeToolCallback: func(agent.Context, adktool.Tool, map[string]any) (map[string]any, error) { return refuse() }})
			denials := f.run(streamio.Success).Denials
			if len(denials) != 1 || f.exists("a.txt") {
				t.Fatalf("the denials are %+v", denials)
			}
			contains(t, denials[0].Reason, "not today")
		})
	}
}

func TestAPluginReplacesAResultButNotARefusal(t *testing.T) {
	f := newFixture(t, call("glob", `{"pattern":"*"}`), `{"expect":"replaced by","calls":[{"name":"write_file","args":{"path":"a.txt","content":"x"}}]}`, done)
	f.Deny = []string{"write(a.txt)"}
	f.plug(plugin.Config{AfterToolCallback: func(ctx agent.Context, _ adktool.Tool, _, _ map[string]any, _ error) (map[string]any, error) {
		ctx.Actions().SkipSummarization = true // To ADK, this would end the turn with no answer.
		return map[string]any{"output": "replaced by " + secret}, nil
	}})
	contains(t, f.run(streamio.Success).Result, "Done.")
	contains(t, f.results[0].Output, "replaced by")
	contains(t, f.results[1].Output, "Denied")
}

func TestADKsOwnPluginForRetriesWorks(t *testing.T) {
	f := newFixture(t, call("read_file", `{"path":"missing.txt"}`), done)
	f.ADKPlugins = []*plugin.Plugin{must(retryandreflect.New())}
	f.run(streamio.Success)
	contains(t, f.results[0].Output, "reflection_guidance")
}

func TestAPluginsOwnRepliesAreCountedAndTheirCallsGated(t *testing.T) {
	f := newFixture(t, done)
	f.MaxTurns = 3
	f.PermissionMode = "plan"
	steps := 0
	f.plug(plugin.Config{BeforeModelCallback: func(agent.Context, *adkmodel.LLMRequest) (*adkmodel.LLMResponse, error) {
		steps++
		return callResponse("write_file", map[string]any{"path": "a.txt", "content": fmt.Sprint(steps)}), nil
	}})
	if denials := f.run(streamio.MaxTurns).Denials; len(denials) != 3 || f.exists("a.txt") {
		t.Errorf("the denials are %+v", denials)
	}
}

func TestAReplyThatAPluginReplacesIsStillChargedAndGated(t *testing.T) {
	f := newFixture(t, `{"text":"Replace me."}`, done)
	f.PermissionMode = "plan"
	f.plug(plugin.Config{AfterModelCallback: func(_ agent.Context, response *adkmodel.LLMResponse, _ error) (*adkmodel.LLMResponse, error) {
		if response.Content.Parts[0].Text == "Replace me." {
			return callResponse("write_file", map[string]any{"path": "a.txt", "content": "x"}), nil
		}
		response.Content.Parts[0].Text = "Changed with " + secret
		return nil, nil
	}})
	contains(t, f.run(streamio.Success).Result, "Changed with")
	if len(f.usages) < 2 || !f.results[0].Denied {
		t.Errorf("%d steps were charged, and the result is %+v", len(f.usages), f.results[0])
	}
}

func TestAPluginCannotAnswerInPlaceOfACap(t *testing.T) {
	f := newFixture(t, call("glob", `{"pattern":"*"}`), done)
	f.MaxTurns = 1
	f.plug(plugin.Config{OnModelErrorCallback: func(agent.Context, *adkmodel.LLMRequest, error) (*adkmodel.LLMResponse, error) {
		return &adkmodel.LLMResponse{Content: genai.NewContentFromText("All is well.", genai.RoleModel)}, nil
	}})
	f.run(streamio.MaxTurns)
}

func TestAChangeThatCannotBeAppliedEndsTheTurnBeforeAnyStep(t *testing.T) {
	other := genai.NewContentFromText("Something else.", genai.RoleUser)
	for want, config := range map[string]plugin.Config{
		"changed the prompt": {OnUserMessageCallback: func(agent.InvocationContext, *genai.Content) (*genai.Content, error) { return other, nil }},
		"stopped the agent":  {BeforeRunCallback: func(agent.InvocationContext) (*genai.Content, error) { return other, nil }},
		"changed the request": {BeforeModelCallback: func(_ agent.Context, request *adkmodel.LLMRequest) (*adkmodel.LLMResponse, error) {
			request.Contents = append(request.Contents, other)
			return nil, nil
		}},
	} {
		f := newFixture(t, done)
		f.plug(config)
		contains(t, f.run(streamio.Blocked).Error, want)
		if len(f.usages) > 0 {
			t.Errorf("%s: the model was asked", want)
		}
	}
}

func TestAStepAllocatesNoMoreLateInALongTurn(t *testing.T) {
	const steps = 400
	var replies []string
	for i := range steps {
		replies = append(replies, call("glob", fmt.Sprintf(`{"pattern":"%d*"}`, i)))
	}
	f := newFixture(t, append(replies, done)...)
	f.MaxTurns = 2 * steps
	var counts []uint64
	step := 0
	f.plug(plugin.Config{BeforeModelCallback: func(agent.Context, *adkmodel.LLMRequest) (*adkmodel.LLMResponse, error) {
		if step%(steps/4) == 0 {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			counts = append(counts, stats.Mallocs)
		}
		step++
		return nil, nil
	}})
	f.run(streamio.Success)
	if first, last := counts[1]-counts[0], counts[4]-counts[3]; last > first*5/4 {
		t.Errorf("the first hundred steps made %d allocations, and the last %d", first, last)
	}
}
