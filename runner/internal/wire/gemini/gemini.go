// Package gemini speaks Google's generateContent API.
//
// A thought signature stays with the text or call that it came on, and goes
// back there. The API caches repeated prefixes by itself.
package gemini

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// Provider is a [model.Provider] for one model.
type Provider struct {
	*wire.Adapter
	// older says that the model came before thinking levels, signed calls and
	// images in results.
	older bool
}

// New returns the model named id. The client's base URL ends before /models.
func New(client *transport.Client, id string) *Provider {
	return &Provider{wire.NewAdapter(wire.Format{Name: "gemini", Declare: declare, NewDecoder: newDecoder}, client, id), strings.HasPrefix(id, "gemini-2")}
}

// Generate implements [model.Provider].
func (p *Provider) Generate(ctx context.Context, req *model.Request) (*model.Reply, error) {
	post := transport.Request{Path: "models/" + url.PathEscape(p.ID) + ":streamGenerateContent", Query: "alt=sse", Body: p.body(req)}
	if req.Flex { // The server is to keep the request queued for as long as it is waited for.
		post.Header = http.Header{"X-Server-Timeout": {strconv.Itoa(int(math.Ceil(p.Client.Idle(true).Seconds())))}}
	}
	return p.Exchange(ctx, req, post)
}
