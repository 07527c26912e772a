package adk

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"google.golang.org/adk/v2/agent"
	adkmodel "google.golang.org/adk/v2/model"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/internal/adkrun"
	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/model"
)

const modelName = "blitz"

// Model returns the model for the agents of a [SubAgent]: that of the session
// that runs them, through its meter. Of a GenerateContentConfig it takes
// MaxOutputTokens; an output schema becomes an instruction.
func Model() adkmodel.LLM { return meteredModel{} }

type meteredModel struct{}

func (meteredModel) Name() string { return modelName }

func (meteredModel) GenerateContent(ctx context.Context, request *adkmodel.LLMRequest, _ bool) iter.Seq2[*adkmodel.LLMResponse, error] {
	return func(yield func(*adkmodel.LLMResponse, error) bool) {
		t, inTask := ctx.Value(taskKey{}).(*task)
		invocation, inAgent := ctx.(agent.InvocationContext)
		if !inTask || !inAgent {
			yield(nil, errors.New("adk.Model works only as the model of an agent that was given to adk.SubAgent"))
			return
		}
		t.unpaid.Delete(invocation.Agent().Name())
		yield(t.generate(ctx, request))
	}
}

func (t *task) generate(ctx context.Context, from *adkmodel.LLMRequest) (*adkmodel.LLMResponse, error) {
	request, err := requestOf(from.Config)
	if err != nil {
		return nil, err
	}
	if request.Messages, err = t.history.messages(from.Contents); err != nil {
		return nil, err
	}
	reply, err := t.host.Generate(adkrun.WithStep(ctx, ctx), request)
	if err != nil {
		return nil, err
	}
	if reply.Stop == model.Truncated {
		return nil, errors.New("the reply was cut off at the output limit; ask for less at once, or raise MaxOutputTokens")
	}
	if reply.Message.Text() == "" && len(reply.Message.Calls()) == 0 {
		return nil, errors.New("the reply had neither a call nor an answer; try another model")
	}
	t.history.keep(reply.Message)
	return adkllm.Written(modelName, reply), nil
}

// requestOf returns a request with all but its messages.
func requestOf(config *genai.GenerateContentConfig) (*model.Request, error) {
	if config == nil {
		return &model.Request{}, nil
	}
	request := &model.Request{System: adkllm.Text(config.SystemInstruction), MaxTokens: int(config.MaxOutputTokens)}
	schema, err := jsonSchema(config.ResponseJsonSchema, config.ResponseSchema)
	if err != nil {
		return nil, fmt.Errorf("the output schema: %w", err)
	}
	if schema != nil {
		request.System += "\n\nAnswer with nothing but JSON that meets this schema: " + string(schema)
	}
	for _, group := range config.Tools {
		if len(group.FunctionDeclarations) == 0 {
			return nil, errors.New("a tool that the provider runs, such as Google Search, cannot pass the gate; use a functiontool")
		}
		for _, declaration := range group.FunctionDeclarations {
			spec, err := specOf(declaration)
			if err != nil {
				return nil, err
			}
			request.Tools = append(request.Tools, spec)
		}
	}
	return request, nil
}
