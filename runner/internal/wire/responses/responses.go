// Package responses speaks OpenAI's Responses API.
//
// Nothing is stored at the provider. Reasoning comes encrypted, and goes back
// as it came, with the ids that tie it to the items that it led to.
package responses

import (
	"context"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// Provider is a [model.Provider] for one model.
type Provider struct{ *wire.Adapter }

// New returns the model named id. The client's base URL ends before /responses.
func New(client *transport.Client, id string) *Provider {
	return &Provider{wire.NewAdapter(wire.Format{Name: "responses", Declare: declare, NewDecoder: newDecoder}, client, id)}
}

// Generate implements [model.Provider].
func (p *Provider) Generate(ctx context.Context, req *model.Request) (*model.Reply, error) {
	return p.Exchange(ctx, req, transport.Request{Path: "responses", Body: p.body(p.WithSignedIDs(req))})
}

// MinTokens is the least MaxTokens that the API accepts.
func (*Provider) MinTokens(string) int { return 16 }
