package provider

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/internal/wire/anthropic"
	"github.com/blitz-runner/blitz/runner/internal/wire/gemini"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// lookupTime bounds the wait for limits, which a run can do without.
const lookupTime = 3 * time.Second

// A description is a model in any server's list, each with its own names.
type description struct {
	ID string `json:"id"`
	// Anthropic and LiteLLM
	MaxInputTokens  int64 `json:"max_input_tokens"`
	MaxOutputTokens int64 `json:"max_output_tokens"`
	MaxTokens       int64 `json:"max_tokens"`
	// Gemini
	InputTokenLimit  int64 `json:"inputTokenLimit"`
	OutputTokenLimit int64 `json:"outputTokenLimit"`
	// vLLM
	MaxModelLen int64 `json:"max_model_len"`
	// OpenRouter
	ContextLength int64 `json:"context_length"`
	TopProvider   struct {
		MaxCompletionTokens int64 `json:"max_completion_tokens"`
	} `json:"top_provider"`
}

func (d description) limits() model.Limits {
	return model.Limits{
		Window:    max(cmp.Or(d.MaxInputTokens, d.InputTokenLimit, d.MaxModelLen, d.ContextLength), 0),
		MaxOutput: max(cmp.Or(d.MaxOutputTokens, d.MaxTokens, d.OutputTokenLimit, d.TopProvider.MaxCompletionTokens), 0),
	}
}

// orLikely fills in a largest reply that the server did not give. If that is too
// high, the server's refusal will name the right one.
func orLikely(limits model.Limits, id string) model.Limits {
	if wire.GPTVersion(id) >= 5 || wire.ClaudeVersion(id) >= 5 {
		limits.MaxOutput = cmp.Or(limits.MaxOutput, 128_000) // as all of them have so far
	}
	limits.MaxOutput = cmp.Or(limits.MaxOutput, limits.Window)
	return limits
}

// limitsOf returns a function that asks the server for a model's limits, once.
// They are zero if it does not say.
func limitsOf(client *transport.Client, m *Model) func(context.Context) model.Limits {
	var mu sync.Mutex
	var asked bool
	var limits model.Limits
	return func(ctx context.Context) model.Limits {
		mu.Lock()
		defer mu.Unlock()
		if !asked {
			limits = orLikely(describeModel(ctx, client, m).limits(), m.ID)
			asked = ctx.Err() == nil
		}
		return limits
	}
}

// describeModel ignores a failure. If that matters, the request for a reply will meet it too.
func describeModel(ctx context.Context, client *transport.Client, m *Model) description {
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	var found description
	switch m.Provider.(type) {
	case *anthropic.Provider:
		_ = client.Get(ctx, "models/"+url.PathEscape(m.ID), nil, http.Header{"Anthropic-Version": {anthropic.Version}}, &found)
	case *gemini.Provider:
		_ = client.Get(ctx, "models/"+url.PathEscape(m.ID), nil, nil, &found)
	default: // Few compatible servers describe a single model.
		var list struct{ Data []description }
		_ = client.Get(ctx, "models", nil, nil, &list)
		for _, listed := range list.Data {
			if listed.ID == m.ID {
				found = listed
			}
		}
	}
	return found
}
