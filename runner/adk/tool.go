package adk

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/session"
	adktool "google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/agenttool"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/internal/adkrun"
	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

// Describe says what a call of the named tool would do, for the rules to read. If
// it is nil or returns the zero Effect, the effect is unknown: the call asks, unless
// a rule allows the tool by name, and plan mode refuses it.
type Describe func(name string, args map[string]any) permission.Effect

// A function is an ADK tool that runs in this process, as a functiontool does.
type function interface {
	adktool.Tool
	Declaration() *genai.FunctionDeclaration
	Run(ctx agent.Context, args any) (map[string]any, error)
}

// Tool returns an ADK function tool as one for runner.Config.Tools.
func Tool(t adktool.Tool, describe Describe) (tool.Tool, error) {
	f, err := functionOf(t)
	if err != nil {
		return tool.Tool{}, err
	}
	spec, err := specOf(f.Declaration())
	if err != nil {
		return tool.Tool{}, err
	}
	plan := func(raw []byte) (*tool.Action, error) {
		action := &tool.Action{
			Detail: model.Excerpt(string(raw), 200),
			Run:    func(ctx context.Context) (tool.Result, error) { return run(ctx, f, raw) },
		}
		if describe != nil {
			action.Effect = describe(spec.Name, adkllm.Object(raw))
		}
		return action, nil
	}
	return tool.Tool{ToolSpec: spec, Plan: plan}, nil
}

func functionOf(t adktool.Tool) (function, error) {
	if reflect.TypeOf(t) == reflect.TypeOf(agenttool.New(nil, nil)) {
		return nil, fmt.Errorf("%s is an agenttool, whose steps and calls would pass neither the meter nor the gate; use adk.SubAgent, or the agent's SubAgents", t.Name())
	}
	f, ok := t.(function)
	if !ok || f.Declaration() == nil {
		return nil, fmt.Errorf("%s is not a function tool, so the gate cannot stand before it; wrap its work in a functiontool", t.Name())
	}
	return f, nil
}

func run(ctx context.Context, f function, args []byte) (tool.Result, error) {
	adk, ok := adkrun.Context(ctx)
	if !ok {
		return tool.Result{}, errors.New("an ADK tool runs only when an agent calls it")
	}
	response, err := f.Run(adk, adkllm.Object(args))
	if response == nil || err != nil {
		return tool.Result{}, err
	}
	return adkllm.Result(response), nil
}

// Toolset is [Tool] for each tool of a set. It lists them once, now.
func Toolset(ctx context.Context, set adktool.Toolset, describe Describe) ([]tool.Tool, error) {
	listed, err := set.Tools(listingContext{ctx})
	if err != nil {
		return nil, fmt.Errorf("listing the toolset %s: %w", set.Name(), err)
	}
	var tools []tool.Tool
	for _, t := range listed {
		gated, err := Tool(t, describe)
		if err != nil {
			return nil, err
		}
		tools = append(tools, gated)
	}
	return tools, nil
}

// A listingContext is an agent.ReadonlyContext from before there is a session.
type listingContext struct{ context.Context }

func (listingContext) UserContent() *genai.Content          { return nil }
func (listingContext) InvocationID() string                 { return "" }
func (listingContext) AgentName() string                    { return adkrun.AppName }
func (listingContext) ReadonlyState() session.ReadonlyState { return &adkrun.State{} }
func (listingContext) UserID() string                       { return "" }
func (listingContext) AppName() string                      { return adkrun.AppName }
func (listingContext) SessionID() string                    { return "" }
func (listingContext) Branch() string                       { return "" }
