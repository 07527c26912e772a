package adk_test

import (
	"testing"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/agent/llmagent"
	adktool "google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/agenttool"
	"google.golang.org/adk/v2/tool/functiontool"
	"google.golang.org/adk/v2/tool/geminitool"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/adk"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

func (f *fixture) allowTool(t adktool.Tool) {
	f.Tools = append(f.Tools, must(adk.Tool(t, nil)))
	f.Allow = append(f.Allow, t.Name())
}

func TestAToolWithNoEffectAsksAndPlanModeRefusesIt(t *testing.T) {
	for mode, want := range map[string]streamio.Status{"default": streamio.NeedsApproval, "plan": streamio.Success} {
		f := newFixture(t, call("close_ticket", `{"id":7}`), done)
		f.PermissionMode = mode
		f.Tools = []tool.Tool{must(adk.Tool(ticketTool("close_ticket", "closed"), nil))}
		f.run(want)
		if !f.results[0].Denied {
			t.Errorf("%s: the result is %+v", mode, f.results[0])
		}
	}
}

func TestAToolGetsLargeNumbersExactlyAndKeepsItsState(t *testing.T) {
	f := newFixture(t, call("swap", `{"id":9007199254740993}`), call("swap", `{"id":1}`), done)
	var before any
	f.allowTool(must(functiontool.New(functiontool.Config{Name: "swap"}, func(ctx agent.Context, t ticket) (struct{}, error) {
		before, _ = ctx.State().Get("id")
		return struct{}{}, ctx.State().Set("id", t.ID)
	})))
	f.run(streamio.Success)
	if before != int64(9007199254740993) {
		t.Errorf("the first call stored %v", before)
	}
}

func TestAToolsContextEndsWithTheTurn(t *testing.T) {
	f := newFixture(t, call("wait", `{}`))
	f.Timeout = time.Second
	f.allowTool(must(functiontool.New(functiontool.Config{Name: "wait"}, func(ctx agent.Context, _ struct{}) (string, error) {
		<-ctx.Done()
		return "it was told to stop", nil
	})))
	f.run(streamio.Timeout)
	for _, result := range f.results { // On a slow machine, the time may be up before the call.
		contains(t, result.Output, "it was told to stop")
	}
}

func TestAToolThatWantsADKsConfirmationDoesNotRun(t *testing.T) {
	f := newFixture(t, call("careful", `{}`), done)
	f.allowTool(must(functiontool.New(functiontool.Config{Name: "careful", RequireConfirmation: true},
		func(agent.Context, struct{}) (string, error) { return "ran", nil })))
	f.run(streamio.Success)
	contains(t, f.results[0].Output, "give it an ask rule")
}

// handWritten is a tool that declares its arguments in genai's own form.
type handWritten struct{ adktool.Tool }

func (handWritten) Declaration() *genai.FunctionDeclaration {
	ids := &genai.Schema{Type: genai.TypeArray, MaxItems: new(int64(2)), Items: &genai.Schema{Type: genai.TypeInteger, Nullable: new(true)}}
	return &genai.FunctionDeclaration{Name: "first", Parameters: &genai.Schema{Type: genai.TypeObject, Properties: map[string]*genai.Schema{"ids": ids}}}
}

func (handWritten) Run(_ agent.Context, args any) (map[string]any, error) {
	return map[string]any{"first": args.(map[string]any)["ids"].([]any)[0].(float64)}, nil
}

func TestASchemaInGenaisOwnFormIsHeldTo(t *testing.T) {
	f := newFixture(t, call("first", `{"ids":[4,null]}`), call("first", `{"ids":["four"]}`), call("first", `{"ids":[1,2,3]}`), done)
	f.allowTool(handWritten{ticketTool("first", "")})
	f.run(streamio.Success)
	contains(t, f.results[0].Output, `{"first":4}`)
	contains(t, f.results[1].Output, "do not fit")
	contains(t, f.results[2].Output, "do not fit")
}

func TestToolsThatWouldGetRoundTheGateAreRefused(t *testing.T) {
	inner := must(llmagent.New(llmagent.Config{Name: "inner", Model: adk.Model()}))
	for _, refused := range []adktool.Tool{agenttool.New(inner, nil), geminitool.GoogleSearch{}} {
		if _, err := adk.Tool(refused, nil); err == nil {
			t.Errorf("%s was taken", refused.Name())
		}
	}
}
