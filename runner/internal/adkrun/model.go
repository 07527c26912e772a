package adkrun

import (
	"context"
	"errors"
	"reflect"

	"google.golang.org/adk/v2/agent"
	adkmodel "google.golang.org/adk/v2/model"

	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/model"
)

// A Step is one request for a reply.
type Step struct {
	// Model is the model's full name.
	Model   string
	Request *model.Request
	// Generate asks the model, through the meter.
	Generate func() (*model.Reply, error)
	// Count charges a step to the budget, for a reply that no model was asked for.
	Count func() error
	// Mask hides the secrets in a plugin's reply.
	Mask func(*model.Message)
}

// Generate takes a step between the plugins' model callbacks. As in ADK, the
// first that returns a reply has the last word.
func (r *Runtime) Generate(ctx context.Context, step Step) (*model.Reply, error) {
	if len(r.Plugins) == 0 {
		return step.Generate()
	}
	adk, ok := Context(ctx)
	if !ok {
		return step.Generate()
	}
	given, err := r.beforeModel(adk, step)
	if err != nil {
		return nil, blocked(err)
	}
	if given != nil {
		if err := step.Count(); err != nil {
			return nil, err
		}
		return step.take(given)
	}
	reply, failure := step.Generate()
	if reply == nil {
		return r.onModelError(adk, step, failure)
	}
	given, err = r.afterModel(adk, step, reply)
	if err != nil {
		return nil, blocked(err)
	}
	if given != nil {
		if reply, err = step.take(given); err != nil {
			return nil, err
		}
	}
	return reply, failure
}

func (s Step) take(response *adkmodel.LLMResponse) (*model.Reply, error) {
	reply, err := adkllm.Reply(response)
	if err != nil {
		return nil, blocked(err)
	}
	s.Mask(reply.Message)
	return reply, nil
}

// shown returns the request with only the messages since the last reply, so that
// a long session does not pay for its whole history on every step.
func (s Step) shown() (*adkmodel.LLMRequest, error) {
	request := *s.Request
	start := len(request.Messages)
	for start > 0 && request.Messages[start-1].Role == model.User {
		start--
	}
	request.Messages = request.Messages[start:]
	return adkllm.Request(s.Model, &request)
}

func (r *Runtime) beforeModel(ctx agent.Context, step Step) (given *adkmodel.LLMResponse, err error) {
	for _, p := range r.Plugins {
		callback := p.BeforeModelCallback()
		if callback == nil {
			continue
		}
		err = call(p, func() error {
			request, err := step.shown()
			if err != nil {
				return err
			}
			if given, err = callback(ctx, request); given != nil || err != nil {
				return err
			}
			if original, _ := step.shown(); !reflect.DeepEqual(request, original) {
				return errors.New("it changed the request, which is made from the transcript; use Config.AppendSystemPrompt, a hook or AfterToolCallback")
			}
			return nil
		})
		if given != nil || err != nil {
			break
		}
	}
	return given, err
}

// afterModel returns nil if the plugins leave the reply as it is.
func (r *Runtime) afterModel(ctx agent.Context, step Step, reply *model.Reply) (given *adkmodel.LLMResponse, err error) {
	shown := adkllm.Written(step.Model, reply)
	for _, p := range r.Plugins {
		callback := p.AfterModelCallback()
		if callback == nil {
			continue
		}
		err = call(p, func() (err error) {
			given, err = callback(ctx, shown, nil)
			return err
		})
		if err != nil {
			return nil, err
		}
		if given != nil {
			shown = given
			break
		}
	}
	// An unchanged reply keeps its exact bytes and its signed reasoning.
	if reflect.DeepEqual(shown.Content, adkllm.Written(step.Model, reply).Content) {
		return nil, nil
	}
	return shown, nil
}

// onModelError lets a plugin answer for a provider that failed. A cap or a
// cancellation is not the model's error, and stands.
func (r *Runtime) onModelError(ctx agent.Context, step Step, failure error) (*model.Reply, error) {
	if _, ok := errors.AsType[*model.Error](failure); !ok {
		return nil, failure
	}
	for _, p := range r.Plugins {
		callback := p.OnModelErrorCallback()
		if callback == nil {
			continue
		}
		var given *adkmodel.LLMResponse
		err := call(p, func() error {
			request, err := step.shown()
			if err == nil {
				given, err = callback(ctx, request, failure)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if given != nil {
			return step.take(given)
		}
	}
	return nil, failure
}
