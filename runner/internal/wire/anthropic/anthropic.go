// Package anthropic speaks Anthropic's Messages API.
//
// Thinking blocks go back exactly as they came. A conversation carries three
// cache markers: after the system prompt, at its end, and where the request
// before it ended. A fourth follows what it shares with other conversations.
package anthropic

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// Version is that of the API.
const Version = "2023-06-01"

// notesBeta lets a request ask for the notes that a model writes between calls.
const notesBeta = "thinking-display-updates-2026-08-18"

// Provider is a [model.Provider] for one model.
type Provider struct {
	*wire.Adapter
	// vertexPath is set on Vertex AI, which takes the model in the path and the
	// API's version in the body.
	vertexPath string
}

// New returns the model named id. The client's base URL ends before /messages.
func New(client *transport.Client, id string) *Provider {
	decoder := func(draft *wire.Draft) wire.Decoder { return newDecoder(draft, notesInThinking(id)) }
	return &Provider{Adapter: wire.NewAdapter(wire.Format{Name: "anthropic", Declare: declare, NewDecoder: decoder}, client, id)}
}

// OnVertex returns the model named id on Vertex AI. The client's base URL ends
// before /projects.
func OnVertex(client *transport.Client, project, region, id string) *Provider {
	p := New(client, id)
	p.vertexPath = "projects/" + project + "/locations/" + region + "/publishers/anthropic/models/" + url.PathEscape(id)
	return p
}

// Generate implements [model.Provider].
func (p *Provider) Generate(ctx context.Context, req *model.Request) (*model.Reply, error) {
	return p.Exchange(ctx, req, p.post(p.body(p.WithSignedIDs(req)), ":streamRawPredict"))
}

// post addresses a body. vertexMethod ends the path on Vertex AI.
func (p *Provider) post(body [][]byte, vertexMethod string) transport.Request {
	header := http.Header{}
	if notesInThinking(p.ID) {
		header.Set("Anthropic-Beta", notesBeta)
	}
	if p.vertexPath != "" {
		return transport.Request{Path: p.vertexPath + vertexMethod, Header: header, Body: body}
	}
	header.Set("Anthropic-Version", Version)
	return transport.Request{Path: "messages", Header: header, Body: body}
}

// notesInThinking reports whether a model writes its notes between calls as
// thinking blocks, which are empty unless the request asks for them. Each such
// model thinks by default, so asking turns nothing on.
func notesInThinking(id string) bool {
	return wire.ClaudeVersion(id) >= 5.5 && !strings.Contains(id, "haiku") || strings.Contains(id, "claude-fable")
}

// MinTokens is the least MaxTokens that the API accepts at an effort.
func (p *Provider) MinTokens(effort string) int { return p.thinkingBudget(effort) + 1 }

// thinkingBudget stands in for an effort on the models that came before
// adaptive thinking. It is 0 on the others.
func (p *Provider) thinkingBudget(effort string) int {
	id := strings.ReplaceAll(p.ID, ".", "-") // gateways write 4.5
	older := []string{"claude-3", "-4-0", "-4-1", "-4-5", "-4-2025", "-4@2025"}
	if !slices.ContainsFunc(older, func(version string) bool { return strings.Contains(id, version) }) {
		return 0
	}
	return map[string]int{"low": 1024, "medium": 4096, "high": 12288, "xhigh": 18432, "max": 24576}[effort]
}
