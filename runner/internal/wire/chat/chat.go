// Package chat speaks Chat Completions, as OpenAI and the many compatible
// servers do: Ollama, vLLM, llama.cpp, OpenRouter.
//
// It sends only fields that all of them take, unless it knows the host, and it
// reads the same calls from each of their ways of streaming one. Reasoning goes
// back in the field that it came in.
package chat

import (
	"context"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// Provider is a [model.Provider] for one model.
type Provider struct{ *wire.Adapter }

// New returns the model named id. The client's base URL ends before
// /chat/completions.
func New(client *transport.Client, id string) *Provider {
	declareFor := func(name, description string, schema wire.Schema) (any, error) {
		return declare(id, name, description, schema)
	}
	return &Provider{wire.NewAdapter(wire.Format{Name: "chat", Declare: declareFor, NewDecoder: newDecoder}, client, id)}
}

// Generate implements [model.Provider].
func (p *Provider) Generate(ctx context.Context, req *model.Request) (*model.Reply, error) {
	return p.Exchange(ctx, req, transport.Request{Path: "chat/completions", Body: p.body(p.WithSignedIDs(req))})
}
