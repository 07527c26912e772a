package mcp

import (
	"context"
	"errors"
	"fmt"

	"github.com/goccy/go-json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	accept  = "accept"
	decline = "decline"
	// maxTries is how often a form is put before it is given up.
	maxTries = 3
)

// elicit serves a server's request for the user's input.
func (c *client) elicit(ctx context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	asker := c.callOf(ctx)
	if asker == nil {
		return &sdk.ElicitResult{Action: decline}, nil
	}
	defer asker.asking.Done()
	defer asker.clock.Pause()()
	asking, stop := context.WithCancel(asker.ctx)
	defer stop()
	defer context.AfterFunc(ctx, stop)()

	result, err := c.handOver(asking, request.Params)
	if result == nil && err == nil {
		result, err = c.put(asking, request.Params)
	}
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		asker.refusal = err
		return &sdk.ElicitResult{Action: decline}, nil
	}
	return result, nil
}

// An Elicitor answers a server's request for the user's input. params and result are
// MCP's JSON. With neither a result nor an error, the request is put as questions.
type Elicitor func(ctx context.Context, server string, params []byte) (result []byte, err error)

// handOver gives a request to the caller's Elicitor, if there is one.
func (c *client) handOver(ctx context.Context, params *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	config := &c.hub.config
	if config.Elicit == nil {
		return nil, nil
	}
	text, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	if text, err = config.Elicit(ctx, c.Name, config.Masker.MaskJSON(text)); text == nil || err != nil {
		return nil, err
	}
	result := &sdk.ElicitResult{}
	return result, json.Unmarshal(text, result)
}

// callOf finds the tool call that a request belongs to. The older protocols do
// not say, and then it is the newest.
func (c *client) callOf(ctx context.Context) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, known := ctx.Value(callKey{}).(*call)
	if !known && len(c.calls) > 0 {
		found = c.calls[len(c.calls)-1]
	}
	if found == nil || tool.ScopeOf(found.ctx).Emit == nil {
		return nil
	}
	found.asking.Add(1)
	return found
}

func (c *client) put(ctx context.Context, params *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	masker := c.hub.config.Masker
	heading := fmt.Sprintf("The MCP server %s asks: %s", c.Name, model.Excerpt(masker.Mask(params.Message), maxDescriptionBytes))
	if params.URL != "" {
		heading += "\nOpen this address yourself if you trust it, and then accept: " + params.URL
	}
	open, err := fieldsOf(params.RequestedSchema)
	if err != nil {
		return nil, err
	}
	content := map[string]any{}
	if len(open) == 0 {
		open = []*field{{Enum: []string{accept, decline}, required: true}}
	}
	for range maxTries {
		questions := make([]*streamio.Question, len(open))
		for i, f := range open {
			questions[i] = f.question(heading, masker.Mask)
		}
		answers, err := c.hub.config.Ask(ctx, questions...)
		if err != nil {
			return nil, err
		}
		var wrong []*field
		for i, f := range open {
			value, err := f.read(answers[i])
			if errors.Is(err, errDeclined) {
				return &sdk.ElicitResult{Action: decline}, nil
			}
			f.mistake = err
			if err != nil {
				wrong = append(wrong, f)
			} else if value != nil && f.name != "" {
				content[f.name] = value
			}
		}
		open = wrong
		if len(open) == 0 {
			return &sdk.ElicitResult{Action: accept, Content: content}, nil
		}
	}
	return nil, fmt.Errorf("the answers did not fit: %w", open[0].mistake)
}
