package adk

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/goccy/go-json"
	"google.golang.org/adk/v2/agent"
	adkmodel "google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/plugin"
	adkrunner "google.golang.org/adk/v2/runner"
	"google.golang.org/adk/v2/session"
	adktool "google.golang.org/adk/v2/tool"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/adkrun"
	"github.com/blitz-runner/blitz/runner/internal/tools"
	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
)

// SubAgent returns an ADK agent, or a tree of them, as one for runner.Config.Agents,
// which the model reaches with invoke_agent. Each LLM agent in it must have [Model]
// as its model, and its tools pass the gate as those of [Tool] do. Its last text
// is its report.
//
// The result's Model, MaxTurns, Mode, Tools and DisallowedTools may be set, as for any agent.
func SubAgent(root agent.Agent, describe Describe) runner.Agent {
	loop := func(host ext.Host) func(context.Context, string) error {
		t := &task{root: root, describe: describe, host: host, sessions: session.InMemoryService()}
		return t.converse
	}
	return runner.Agent{Name: root.Name(), Description: root.Description(), Loop: loop}
}

// A task is one piece of work of a sub-agent.
type task struct {
	root     agent.Agent
	describe Describe
	host     ext.Host
	sessions session.Service
	history  history
	// unpaid has the names of the agents whose latest step has not reached the meter.
	unpaid sync.Map
}

type taskKey struct{}

func (t *task) converse(ctx context.Context, message string) error {
	guard, err := plugin.New(plugin.Config{Name: adkrun.AppName, BeforeModelCallback: t.beforeModel, BeforeToolCallback: refuseUngated})
	if err != nil {
		return err
	}
	r, err := adkrunner.New(adkrunner.Config{
		AppName:           adkrun.AppName,
		Agent:             t.root,
		SessionService:    t.sessions,
		AutoCreateSession: true,
		PluginConfig:      adkrunner.PluginConfig{Plugins: []*plugin.Plugin{guard}},
	})
	if err != nil {
		return err
	}
	ctx = context.WithValue(ctx, taskKey{}, t)
	for event, err := range r.Run(ctx, "user", "task", genai.NewContentFromText(message, genai.RoleUser), agent.RunConfig{}) {
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if event.ErrorCode != "" {
			return fmt.Errorf("%s failed: %s: %s", event.Author, event.ErrorCode, event.ErrorMessage)
		}
		if text := adkllm.Text(event.Content); text != "" && !event.Partial {
			if err := t.host.Say(ctx, text); err != nil {
				return err
			}
		}
	}
	return nil
}

// beforeModel comes ahead of an agent's own callbacks. It refuses a model that
// the meter does not hold, and puts the gate around the step's tools.
func (t *task) beforeModel(ctx agent.Context, request *adkmodel.LLMRequest) (*adkmodel.LLMResponse, error) {
	if request.Model != modelName {
		return nil, fmt.Errorf("the ADK agent %s has its own model, %s, which no cap would hold; give it adk.Model()", ctx.AgentName(), request.Model)
	}
	// A callback answered the last step, and could answer for ever.
	if _, skipped := t.unpaid.Swap(ctx.AgentName(), true); skipped {
		if err := t.host.CountStep(); err != nil {
			return nil, err
		}
	}
	for name, value := range request.Tools {
		inner, ok := value.(adktool.Tool)
		if !ok || onlySteers(inner) {
			continue
		}
		gated, err := Tool(inner, t.describe)
		if err != nil {
			return nil, err
		}
		gated.Inert = name == "exit_loop"
		request.Tools[name] = gatedTool{function: inner.(function), task: t, tool: tools.UnknownUnlessDescribed(gated)[0]}
	}
	return nil, nil
}

// onlySteers reports whether a tool is one that ADK adds by itself, such as
// transfer_to_agent. The agents that it leads to run under the same guard.
func onlySteers(t adktool.Tool) bool {
	kind := reflect.TypeOf(t)
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	return strings.HasPrefix(kind.PkgPath(), "google.golang.org/adk/v2/internal/")
}

// refuseUngated stops a tool that a callback added after the gate was put around the others.
func refuseUngated(_ agent.Context, t adktool.Tool, _ map[string]any) (map[string]any, error) {
	if _, gated := t.(gatedTool); gated || onlySteers(t) {
		return nil, nil
	}
	return nil, fmt.Errorf("%s is not behind the gate; list it in the agent's Tools or Toolsets", t.Name())
}

// A gatedTool runs inside the agent's own callbacks, so the gate decides on the
// arguments that they leave.
type gatedTool struct {
	function
	task *task
	tool tool.Tool
}

func (g gatedTool) Run(ctx agent.Context, args any) (map[string]any, error) {
	call := &model.Call{Name: g.Name(), Args: []byte("{}"), Malformed: g.task.history.malformed(ctx.FunctionCallID())}
	if object, _ := args.(map[string]any); len(object) > 0 {
		var err error
		if call.Args, err = json.Marshal(object); err != nil {
			return nil, err
		}
	}
	result, err := g.task.host.Call(adkrun.WithCall(ctx), g.tool, call)
	if err != nil {
		return nil, err
	}
	if response := adkllm.Object([]byte(result.Output)); response != nil && !result.IsError {
		return response, nil
	}
	return adkllm.Response(result.Output, result.IsError), nil
}
