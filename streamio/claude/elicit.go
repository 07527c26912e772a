package claude

import (
	"context"
	"errors"
	"maps"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// Elicit puts an MCP server's request for input to the client's hooks, and then to the
// client. params and result are in MCP's form. With no result, the client has no way to
// answer, and the request is to be put as questions.
func (c *Conn) Elicit(ctx context.Context, server string, params []byte) (result []byte, err error) {
	given := vocabulary.Parse(params)
	asked := object{"mcp_server_name": server}
	for theirs, own := range map[string]string{"message": "message", "mode": "mode", "url": "url", "elicitation_id": "elicitationId", "requested_schema": "requestedSchema"} {
		if given[own] != nil {
			asked[theirs] = given[own]
		}
	}
	answer, err := c.answerOfHooks(ctx, "Elicitation", server, asked)
	if answer == nil && err == nil {
		answer, err = c.answerOfClient(ctx, asked)
	}
	if err != nil {
		return nil, err
	}
	if answer == nil && c.hooksOf("ElicitationResult") != nil {
		return nil, errors.New("the client takes no elicitation requests, and its hook could not see the answers to questions")
	} else if answer == nil {
		return nil, nil
	}
	answered := object{"mcp_server_name": server, "action": answer["action"], "content": answer["content"]}
	changed, err := c.answerOfHooks(ctx, "ElicitationResult", server, answered)
	if changed != nil {
		answer = changed
	}
	return answer.JSON(), err
}

// answerOfHooks returns that of the first hook to give one, or nil.
func (c *Conn) answerOfHooks(ctx context.Context, event, server string, own object) (vocabulary.Arguments, error) {
	c.mu.Lock()
	input := c.hookInput(event, own)
	c.mu.Unlock()
	for _, h := range c.hooksOf(event) {
		if !h.matches(server) {
			continue
		}
		specific, err := c.consult(ctx, h, input)
		if err != nil || specific["action"] != nil {
			return specific, err
		}
	}
	return nil, nil
}

func (c *Conn) answerOfClient(ctx context.Context, asked object) (vocabulary.Arguments, error) {
	request := maps.Clone(asked)
	request["subtype"] = "elicitation"
	reply, err := c.exchange(ctx, request)
	var answer vocabulary.Arguments
	if err != nil || json.Unmarshal(reply, &answer) != nil || answer["action"] == nil {
		return nil, context.Cause(ctx)
	}
	return answer, nil
}
