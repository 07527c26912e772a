package progress

import (
	"context"
	"errors"
	"strings"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// GiveUpTool names the tool that ends a turn as incomplete.
const GiveUpTool = "give_up"

type giveUpArgs struct {
	Reason string `json:"reason"`
}

// giveUp returns the tool that ends a turn as incomplete. An agent that has an
// honest way out is far less likely to fake success.
func giveUp() tool.Tool {
	const description = "End the task as not done, when you cannot do it properly. Your changes are kept."
	const schema = `{"type":"object","properties":{"reason":{"type":"string"}},"required":["reason"]}`
	return tool.New(GiveUpTool, description, schema, func(args giveUpArgs) (*tool.Action, error) {
		reason := strings.TrimSpace(args.Reason)
		if reason == "" {
			return nil, errors.New("give the reason: what stands in the way, and what is done")
		}
		return &tool.Action{Detail: reason, Run: func(context.Context) (tool.Result, error) {
			return tool.Result{}, streamio.Fail(streamio.Incomplete, "the agent gave up: %.4000s", reason)
		}}, nil
	}).AsInert()
}
