package loop

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"sync"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/agent/llmagent"
	adkmodel "google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/platform"
	adkrunner "google.golang.org/adk/v2/runner"
	adktool "google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/toolutils"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/internal/adkrun"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/model"
)

// maxConcurrentCalls bounds the calls of one reply that run at once.
const maxConcurrentCalls = 8

// A conversation is a turn's steps and calls as an ADK agent: the metered model
// is its model, and each tool, with the gate around it, is one of its tools.
//
// ADK carries each reply and each result, but keeps no history, which it would
// copy whole on every step. A call runs with its bytes in the transcript, and
// not with ADK's decoded copy.
type conversation struct {
	// ctx is the turn's. ADK's own never ends: cancelled, ADK would drop the
	// calls that are running, and each must get its result.
	ctx  context.Context
	turn *Turn
	// next takes a step, and returns nil if the turn has ended without an answer.
	next func(context.Context) *model.Message
	// calls are those of the latest reply.
	calls []*announcedCall
}

// An announcedCall waits for ADK to run it.
type announcedCall struct {
	*model.Call
	slot *adkrun.Slot
	run  func() gate.Outcome
}

func (c *conversation) run() error {
	var tools []adktool.Tool
	for _, spec := range c.turn.Agent.Request.Tools {
		tools = append(tools, c.tool(spec))
	}
	root, err := llmagent.New(llmagent.Config{Name: "blitz:" + c.turn.Name, Model: c, Tools: tools})
	if err != nil {
		return err
	}
	ctx, plugins := c.turn.ADK.Watch(c.ctx)
	c.ctx = ctx
	sessions := c.turn.ADK.Sessions()
	runner, err := adkrunner.New(adkrunner.Config{AppName: adkrun.AppName, Agent: root, SessionService: sessions, PluginConfig: plugins})
	if err != nil {
		return err
	}
	prompt := genai.NewContentFromText(latestPrompt(c.turn.Agent.Log.Messages()), genai.RoleUser)
	endless := platform.WithTaskRunner(context.WithoutCancel(ctx), c.schedule)
	for _, err := range runner.Run(endless, sessions.UserID(), sessions.ID(), prompt, agent.RunConfig{}) {
		if err != nil {
			return err
		}
	}
	return adkrun.Refusal(ctx)
}

func latestPrompt(messages []*model.Message) string {
	for _, message := range slices.Backward(messages) {
		if message.Role == model.User && message.Result() == nil {
			return message.Text()
		}
	}
	return ""
}

// Name implements ADK's model.LLM.
func (c *conversation) Name() string { return c.turn.ModelName }

// GenerateContent implements ADK's model.LLM. ADK's loop ends at a reply without
// calls, or at no reply.
func (c *conversation) GenerateContent(ctx context.Context, request *adkmodel.LLMRequest, _ bool) iter.Seq2[*adkmodel.LLMResponse, error] {
	return func(yield func(*adkmodel.LLMResponse, error) bool) {
		reply := c.next(adkrun.WithStep(c.ctx, ctx))
		if reply == nil {
			return
		}
		c.calls = nil
		for _, call := range reply.Calls() {
			c.calls = append(c.calls, &announcedCall{Call: call})
		}
		content := adkllm.Shown(reply)
		for _, part := range content.Parts {
			if call := part.FunctionCall; call != nil {
				c.admit(request, call)
			}
		}
		yield(&adkmodel.LLMResponse{Content: content, FinishReason: genai.FinishReasonStop, TurnComplete: len(c.calls) == 0}, nil)
	}
}

// admit makes sure that a call reaches the gate. ADK would answer a call of an
// unlisted or unknown tool by itself.
func (c *conversation) admit(request *adkmodel.LLMRequest, call *genai.FunctionCall) {
	tool := c.tool(model.ToolSpec{Name: call.Name})
	call.Name = tool.Name()
	if request.Tools == nil {
		request.Tools = map[string]any{}
	}
	if request.Tools[call.Name] == nil {
		request.Tools[call.Name] = tool
	}
}

// schedule runs neighbouring read-only calls together, and the others in order.
func (c *conversation) schedule(ctx context.Context, tasks []func(context.Context)) {
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, maxConcurrentCalls)
	for i, task := range tasks {
		call := c.calls[i]
		if len(tasks) == 1 || !c.turn.Gate.Concurrent(call.Call) {
			running.Wait()
			c.announce(call)
			task(ctx)
			continue
		}
		slots <- struct{}{}
		c.announce(call)
		running.Go(func() {
			task(ctx)
			<-slots
		})
	}
}

func (c *conversation) announce(call *announcedCall) {
	ctx, slot := adkrun.WithSlot(c.ctx)
	call.slot = slot
	call.run = c.turn.announce(ctx, call.Call)
}

// A gatedTool is one of the agent's tools, as ADK's tool.Tool.
type gatedTool struct {
	conversation *conversation
	declaration  *genai.FunctionDeclaration
}

func (c *conversation) tool(spec model.ToolSpec) gatedTool {
	// ADK acts on calls of these names by itself, whatever the tools are.
	if spec.Name == "stop_streaming" || spec.Name == "set_model_response" {
		spec.Name = "blitz." + spec.Name
	}
	return gatedTool{c, &genai.FunctionDeclaration{Name: spec.Name, Description: spec.Description, ParametersJsonSchema: json.RawMessage(spec.Schema)}}
}

func (t gatedTool) Name() string                            { return t.declaration.Name }
func (t gatedTool) Description() string                     { return t.declaration.Description }
func (t gatedTool) IsLongRunning() bool                     { return false }
func (t gatedTool) Declaration() *genai.FunctionDeclaration { return t.declaration }

func (t gatedTool) ProcessRequest(_ agent.Context, request *adkmodel.LLMRequest) error {
	return toolutils.PackTool(request, t)
}

func (t gatedTool) Run(ctx agent.Context, _ any) (map[string]any, error) {
	calls := t.conversation.calls
	call := calls[slices.IndexFunc(calls, func(call *announcedCall) bool { return call.ID == ctx.FunctionCallID() })]
	call.slot.Fill(ctx)
	outcome := call.run()
	return adkllm.Response(outcome.Output, outcome.IsError), nil
}
