package adkrun

import (
	"context"
	"errors"
	"reflect"

	"github.com/goccy/go-json"
	"google.golang.org/adk/v2/agent"

	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/tool"
)

// Interceptor returns the plugins' tool callbacks, for the gate to call.
func (r *Runtime) Interceptor() (interceptor gate.Interceptor) {
	for _, p := range r.Plugins {
		if p.BeforeToolCallback() != nil {
			interceptor.Before = r.beforeTool
		}
		if p.AfterToolCallback() != nil || p.OnToolErrorCallback() != nil {
			interceptor.After = r.afterTool
		}
	}
	return interceptor
}

// A namedTool is a tool as a plugin gets it. It has no Run, which would be a way round the gate.
type namedTool string

func (t namedTool) Name() string      { return string(t) }
func (namedTool) Description() string { return "" }
func (namedTool) IsLongRunning() bool { return false }

func (r *Runtime) beforeTool(ctx context.Context, name string, raw []byte) (change gate.Interception, err error) {
	adk, ok := Context(ctx)
	if !ok {
		return change, nil
	}
	args := adkllm.Object(raw)
	for _, p := range r.Plugins {
		callback := p.BeforeToolCallback()
		if callback == nil {
			continue
		}
		err := call(p, func() error {
			response, err := callback(adk, namedTool(name), args)
			if response == nil || err != nil {
				return err
			}
			result := adkllm.Result(response)
			if result.IsError {
				return errors.New(result.Output)
			}
			change.Result = &result
			return nil
		})
		if err != nil {
			return change, err
		}
		if change.Result != nil {
			break
		}
	}
	if !reflect.DeepEqual(args, adkllm.Object(raw)) {
		change.Args, err = json.Marshal(args)
	}
	return change, err
}

func (r *Runtime) afterTool(ctx context.Context, name string, raw []byte, result tool.Result) tool.Result {
	adk, ok := Context(ctx)
	if !ok {
		return result
	}
	response, err := r.respond(adk, namedTool(name), adkllm.Object(raw), result)
	if err != nil {
		return tool.Result{Output: "The call ran, but its result is withheld: " + err.Error(), IsError: true, ExitCode: result.ExitCode}
	}
	changed := adkllm.Result(response)
	if changed.Output == result.Output && changed.IsError == result.IsError {
		return result
	}
	changed.ExitCode = result.ExitCode
	return changed
}

// respond puts a result to the plugins in ADK's order: a failure to the error
// callbacks, and then any result to the others.
func (r *Runtime) respond(ctx agent.Context, t namedTool, args map[string]any, result tool.Result) (map[string]any, error) {
	response := adkllm.Response(result.Output, result.IsError)
	var failure error
	if result.IsError {
		failure = errors.New(result.Output)
	}
	var given map[string]any
	for _, p := range r.Plugins {
		callback := p.OnToolErrorCallback()
		if callback == nil || failure == nil {
			continue
		}
		err := call(p, func() (err error) {
			given, err = callback(ctx, t, args, failure)
			return unlessSame(err, failure)
		})
		if err != nil {
			return nil, err
		}
		if given != nil {
			response = given
			failure = nil
		}
	}
	for _, p := range r.Plugins {
		callback := p.AfterToolCallback()
		if callback == nil {
			continue
		}
		err := call(p, func() (err error) {
			given, err = callback(ctx, t, args, response, failure)
			return unlessSame(err, failure)
		})
		if given != nil || err != nil {
			return given, err
		}
	}
	return response, nil
}

// unlessSame drops the tool's own failure, which callbacks often hand back.
func unlessSame(err, failure error) error {
	if errors.Is(err, failure) {
		return nil
	}
	return err
}
