package tools

import (
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

// UnknownUnlessDescribed is for tools that are not Blitz's own. A call of one that
// says nothing of what it does could do anything, so its effect is unknown.
func UnknownUnlessDescribed(tools ...tool.Tool) []tool.Tool {
	return tool.Wrap(tools, func(given tool.Tool, args []byte) (*tool.Action, error) {
		action, err := given.Plan(args)
		if err != nil || given.Inert || describes(action.Effect) {
			return action, err
		}
		unknown := *action
		unknown.Effect.Unknown = true
		return &unknown, nil
	})
}

func describes(effect permission.Effect) bool {
	paths := len(effect.Reads) + len(effect.Writes) + len(effect.Deletes)
	return paths > 0 || effect.Command+effect.Host+effect.Search+effect.MCP+effect.Skill+effect.Agent != ""
}
