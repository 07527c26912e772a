package adk_test

import (
	"errors"
	"testing"

	"google.golang.org/adk/v2/agent"
	adkmodel "google.golang.org/adk/v2/model"
	adkrunner "google.golang.org/adk/v2/runner"
	"google.golang.org/adk/v2/session"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/adk"
	"github.com/blitz-runner/blitz/streamio"
)

// asAgent returns a way to put prompts to Blitz in one ADK session.
func (f *fixture) asAgent() func(prompt string) (*session.Event, error) {
	r := must(adkrunner.NewInMemory("app", must(adk.NewAgent(adk.AgentConfig{Name: "coder", Runner: f.Config, OutputKey: "answer"}))))
	return func(prompt string) (last *session.Event, _ error) {
		for event, err := range r.Run(f.t.Context(), "me", "one", genai.NewContentFromText(prompt, genai.RoleUser), agent.RunConfig{}) {
			if err != nil {
				return last, err
			}
			last = event
		}
		return last, nil
	}
}

func TestASecondInvocationGoesOnInTheSameSession(t *testing.T) {
	f := newFixture(t)
	f.Model = ""
	f.LLM = modelFunc(func(request *adkmodel.LLMRequest) *adkmodel.LLMResponse {
		heard := ""
		for _, content := range request.Contents {
			heard += content.Parts[0].Text + "|"
		}
		return &adkmodel.LLMResponse{Content: genai.NewContentFromText("<"+heard+">", genai.RoleModel)}
	})
	ask := f.asAgent()
	must(ask("/one"))
	if answer := must(ask("two")).Actions.StateDelta["answer"]; answer != "</one|</one|>|two|>" {
		t.Errorf("the answer is %q", answer)
	}
}

func TestATurnThatFailsIsAnErrorAndNoAnswer(t *testing.T) {
	f := newFixture(t, call("write_file", `{"path":"a.txt","content":"x"}`))
	last, err := f.asAgent()("Write it.")
	failure, ok := errors.AsType[*streamio.Failure](err)
	if !ok || failure.Status != streamio.NeedsApproval || last.Actions.StateDelta["answer"] != nil || f.exists("a.txt") {
		t.Errorf("it ended with %v, after %+v", err, last)
	}
}
