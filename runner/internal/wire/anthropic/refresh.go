package anthropic

import (
	"context"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// CacheLifetime implements [model.Refresher]. The API refuses a request for no
// output that has a thinking budget, and without the budget it would miss.
func (p *Provider) CacheLifetime(req *model.Request) time.Duration {
	if req.CacheKey == "" || p.thinkingBudget(req.Effort) > 0 {
		return 0
	}
	return 5 * time.Minute
}

// Refresh implements [model.Refresher]. A request for no output cannot stream.
func (p *Provider) Refresh(ctx context.Context, req *model.Request) (*streamio.Tokens, error) {
	silent := *req
	silent.MaxTokens = 0
	body := p.body(&silent)
	body[0] = p.encodeHead(&silent, false)
	post := p.Mended(p.post(body, ":rawPredict"))
	var message struct {
		Usage *usage `json:"usage"`
	}
	if err := p.Client.Post(ctx, &post, &message); err != nil || message.Usage == nil {
		return nil, err
	}
	u := message.Usage
	return &streamio.Tokens{Input: u.Input, CachedInput: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output}, nil
}
