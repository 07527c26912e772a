package adk_test

import (
	"context"
	"fmt"
	"iter"
	"testing"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/agent/llmagent"
	adkmodel "google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/plugin"
	adktool "google.golang.org/adk/v2/tool"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/adk"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

var invoke = call("invoke_agent", `{"agent":"helper","prompt":"Help."}`)

func (f *fixture) delegate(config llmagent.Config, describe adk.Describe) {
	config.Name = "helper"
	config.Tools = []adktool.Tool{ticketTool("get_ticket", "open")}
	if config.Model == nil {
		config.Model = adk.Model()
	}
	f.Agents = []runner.Agent{adk.SubAgent(must(llmagent.New(config)), describe)}
}

// A modelFunc is an ADK model whose every reply uses 1,000 tokens each way.
type modelFunc func(*adkmodel.LLMRequest) *adkmodel.LLMResponse

func (modelFunc) Name() string { return "own" }

func (m modelFunc) GenerateContent(_ context.Context, request *adkmodel.LLMRequest, _ bool) iter.Seq2[*adkmodel.LLMResponse, error] {
	response := m(request)
	response.UsageMetadata = &genai.GenerateContentResponseUsageMetadata{PromptTokenCount: 1000, CandidatesTokenCount: 1000}
	return func(yield func(*adkmodel.LLMResponse, error) bool) { yield(response, nil) }
}

func TestASubAgentStopsAtTheCapOnCostThoughItSwallowsErrors(t *testing.T) {
	f := newFixture(t)
	f.Model = ""
	f.PriceAs = "claude-sonnet-5-5"
	f.MaxCostUSD = 0.2
	f.Allow = []string{"web(tracker.example)"}
	again := callResponse("get_ticket", map[string]any{"id": 7})
	steps := 0
	f.LLM = modelFunc(func(request *adkmodel.LLMRequest) *adkmodel.LLMResponse {
		steps++
		if steps == 1 {
			return callResponse("invoke_agent", map[string]any{"agent": "helper", "prompt": "Help."})
		}
		contains(t, request.Config.SystemInstruction.Parts[0].Text, "The password is")
		return callResponse("get_ticket", map[string]any{"id": 7})
	})
	swallow := func(agent.Context, *adkmodel.LLMRequest, error) (*adkmodel.LLMResponse, error) { return again, nil }
	f.delegate(llmagent.Config{Instruction: "The password is " + secret, OnModelErrorCallbacks: []llmagent.OnModelErrorCallback{swallow}}, onTracker)
	if cost := *f.run(streamio.MaxCost).CostUSD; cost > 0.2 || steps < 3 || steps != len(f.usages) {
		t.Errorf("%d steps, of which %d were charged, cost $%v", steps, len(f.usages), cost)
	}
}

func TestASubAgentsOwnModelIsRefused(t *testing.T) {
	f := newFixture(t, invoke, done)
	f.delegate(llmagent.Config{Model: modelFunc(func(*adkmodel.LLMRequest) *adkmodel.LLMResponse {
		t.Error("it was asked")
		return &adkmodel.LLMResponse{}
	})}, nil)
	f.run(streamio.Success)
	contains(t, f.results[0].Output, "give it adk.Model()")
}

func TestStepsThatASubAgentsCallbackAnswersAreCounted(t *testing.T) {
	f := newFixture(t, invoke, done)
	f.MaxTurns = 5
	f.Allow = []string{"web(tracker.example)"}
	answer := func(agent.Context, *adkmodel.LLMRequest) (*adkmodel.LLMResponse, error) {
		return callResponse("get_ticket", map[string]any{"id": 7}), nil
	}
	f.delegate(llmagent.Config{BeforeModelCallbacks: []llmagent.BeforeModelCallback{answer}}, onTracker)
	f.run(streamio.MaxTurns)
}

func TestTheGateDecidesOnTheArgumentsThatASubAgentsCallbackLeaves(t *testing.T) {
	f := newFixture(t, invoke, call("get_ticket", `{"id":1}`), `{"expect":"Denied","text":"Refused."}`, done, done)
	f.Allow = []string{"web(1.example)"}
	f.Deny = []string{"web(2.example)"}
	change := func(_ agent.Context, _ adktool.Tool, args map[string]any) (map[string]any, error) {
		args["id"] = 2
		return nil, nil
	}
	f.delegate(llmagent.Config{BeforeToolCallbacks: []llmagent.BeforeToolCallback{change}}, func(_ string, args map[string]any) permission.Effect {
		return permission.Effect{Host: fmt.Sprint(args["id"], ".example")}
	})
	if denials := f.run(streamio.Success).Denials; len(denials) != 1 || f.results[0].Agent != "helper" {
		t.Errorf("the denials are %+v, and the result %+v", denials, f.results[0])
	}
}

func TestAnAgentThatASubAgentHandsOverToIsGatedAndWatchedToo(t *testing.T) {
	f := newFixture(t, invoke, call("transfer_to_agent", `{"agent_name":"closer"}`), call("close_ticket", `{"id":7}`))
	closer := must(llmagent.New(llmagent.Config{Name: "closer", Model: adk.Model(), Tools: []adktool.Tool{ticketTool("close_ticket", "closed")}}))
	f.delegate(llmagent.Config{SubAgents: []agent.Agent{closer}}, nil)
	seen := ""
	f.plug(plugin.Config{BeforeToolCallback: func(_ agent.Context, t adktool.Tool, _ map[string]any) (map[string]any, error) {
		seen += " " + t.Name()
		return nil, nil
	}})
	contains(t, f.run(streamio.NeedsApproval).Error, "close_ticket")
	contains(t, seen, "invoke_agent close_ticket")
}

func TestASubAgentsSignedReasoningGoesBackWithItsCall(t *testing.T) {
	f := newFixture(t)
	f.Model = ""
	f.Allow = []string{"web(tracker.example)"}
	steps := 0
	f.LLM = modelFunc(func(request *adkmodel.LLMRequest) *adkmodel.LLMResponse {
		steps++
		switch steps {
		case 1:
			return callResponse("invoke_agent", map[string]any{"agent": "helper", "prompt": "Help."})
		case 2:
			signed := callResponse("get_ticket", map[string]any{"id": 7})
			signed.Content.Parts[0].ThoughtSignature = []byte("signed")
			return signed
		case 3:
			contains(t, string(request.Contents[1].Parts[0].ThoughtSignature), "signed")
		}
		return &adkmodel.LLMResponse{Content: genai.NewContentFromText("Done.", genai.RoleModel)}
	})
	f.delegate(llmagent.Config{}, onTracker)
	f.run(streamio.Success)
	if steps != 4 {
		t.Errorf("there were %d steps", steps)
	}
}

func TestASessionCannotRunAsAnADKAgent(t *testing.T) {
	f := newFixture(t, done)
	f.delegate(llmagent.Config{}, nil)
	f.Agent = "helper"
	contains(t, f.run(streamio.UsageError).Error, "only as a sub-agent")
}
