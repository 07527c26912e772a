package adkrun

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/goccy/go-json"
	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/plugin"
	adkrunner "google.golang.org/adk/v2/runner"
	"google.golang.org/adk/v2/session"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/streamio"
)

// A refusal is a plugin's error, which ends the turn as blocked.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// call runs one of a plugin's callbacks. Its error names the plugin.
func call(p *plugin.Plugin, callback func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("it panicked: %v", fault)
		}
		if err != nil {
			err = fmt.Errorf("the ADK plugin %s: %w", p.Name(), err)
		}
	}()
	return callback()
}

func blocked(err error) error {
	return refusal{&streamio.Failure{Status: streamio.Blocked, Err: err}}
}

// Refusal returns the error with which a plugin has ended a context of [Runtime.Watch], or nil.
func Refusal(ctx context.Context) error {
	if refused, ok := errors.AsType[refusal](context.Cause(ctx)); ok {
		return refused
	}
	return nil
}

// Watch returns the plugins for ADK's runner, which has them watch the prompt,
// the run, the agent and the events. If one fails or tries to change any of
// these, the context that it returns ends.
func (r *Runtime) Watch(ctx context.Context) (context.Context, adkrunner.PluginConfig) {
	var config adkrunner.PluginConfig
	if len(r.Plugins) == 0 {
		return ctx, config
	}
	// Without a failure the context ends with its parent, since background tasks
	// outlive one invocation.
	var w watcher
	ctx, w.stop = context.WithCancelCause(ctx)
	for _, p := range r.Plugins {
		w.inner = p
		config.Plugins = append(config.Plugins, w.plugin())
	}
	return ctx, config
}

type watcher struct {
	inner *plugin.Plugin
	stop  context.CancelCauseFunc
}

func (w watcher) run(callback func() error) {
	if err := call(w.inner, callback); err != nil {
		w.stop(blocked(err))
	}
}

func (w watcher) plugin() *plugin.Plugin {
	config := plugin.Config{
		Name:                  w.inner.Name(),
		OnUserMessageCallback: w.onUserMessage,
		OnEventCallback:       w.onEvent,
		BeforeRunCallback:     stopping(w, w.inner.BeforeRunCallback()),
		BeforeAgentCallback:   stopping(w, w.inner.BeforeAgentCallback()),
		AfterAgentCallback:    stopping(w, w.inner.AfterAgentCallback()),
		AfterRunCallback:      w.afterRun,
	}
	watching, _ := plugin.New(config) // It has no error to give.
	return watching
}

// stopping wraps a callback whose content, to ADK, stands in for the agent's work.
func stopping[C any](w watcher, callback func(C) (*genai.Content, error)) func(C) (*genai.Content, error) {
	if callback == nil {
		return nil
	}
	return func(ctx C) (*genai.Content, error) {
		w.run(func() error {
			content, err := callback(ctx)
			if err == nil && content != nil {
				return fmt.Errorf("it stopped the agent: %s", adkllm.Text(content))
			}
			return err
		})
		return nil, nil
	}
}

func (w watcher) afterRun(ctx agent.InvocationContext) {
	if callback := w.inner.AfterRunCallback(); callback != nil {
		w.run(func() error {
			callback(ctx)
			return nil
		})
	}
}

func (w watcher) onUserMessage(ctx agent.InvocationContext, prompt *genai.Content) (*genai.Content, error) {
	if callback := w.inner.OnUserMessageCallback(); callback != nil {
		w.run(func() error {
			shown := clone(prompt)
			returned, err := callback(ctx, shown)
			if returned != nil {
				shown = returned
			}
			if err == nil && !reflect.DeepEqual(shown, clone(prompt)) {
				return errors.New("it changed the prompt, which is stored already; change it before you send it")
			}
			return err
		})
	}
	return nil, nil
}

func (w watcher) onEvent(ctx agent.InvocationContext, event *session.Event) (*session.Event, error) {
	if callback := w.inner.OnEventCallback(); callback != nil {
		w.run(func() error {
			shown := *event
			shown.Content = clone(event.Content)
			returned, err := callback(ctx, &shown)
			if returned != nil {
				shown = *returned
			}
			if err == nil && !reflect.DeepEqual(shown.Content, clone(event.Content)) {
				return errors.New("it changed an event, which is stored already; use AfterModelCallback or AfterToolCallback")
			}
			return err
		})
	}
	return nil, nil
}

// clone copies what a plugin could otherwise change while ADK still reads it.
func clone(content *genai.Content) (copied *genai.Content) {
	encoded, _ := json.Marshal(content) // All of it came from JSON.
	_ = json.Unmarshal(encoded, &copied)
	return copied
}
