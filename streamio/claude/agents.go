package claude

import (
	"cmp"
	"strings"
)

// An Agent is one that the client defines.
type Agent struct {
	Description, Prompt, Model, PermissionMode string
	Tools, DisallowedTools                     []string
	Reminder                                   string `json:"criticalSystemReminder_EXPERIMENTAL"`
	MaxTurns                                   int
	Background                                 bool
}

// ReadAgents reads the JSON of --agents, and returns the agents by name.
func (l *Launch) ReadAgents(text []byte) (agents map[string]Agent, err error) {
	var given map[string]fields
	if err := decodeBoth(text, &agents, &given); err != nil {
		return nil, usage(`the agents are not of the form {"NAME": {"description": "…", "prompt": "…"}}: %w`, err)
	}
	for name, agent := range agents {
		agent.PermissionMode = ownMode(agent.PermissionMode)
		agent.Prompt = strings.TrimSpace(agent.Prompt + "\n\n" + agent.Reminder)
		if agent.Model == "inherit" {
			agent.Model = ""
		}
		agent.Model = l.ModelName(agent.Model)
		for _, rules := range [][]string{agent.Tools, agent.DisallowedTools} {
			for i, rule := range rules {
				rules[i] = OwnRule(rule)
			}
		}
		if most := string(given[name]["maxTurns"]); most != "" && most != "null" && agent.MaxTurns <= 0 {
			return nil, usage("the agent %s: maxTurns must be above zero; leave it out for no cap of its own", name)
		}
		agents[name] = agent
		err = cmp.Or(err, l.sortOut("the agent "+name+": ", given[name],
			"description prompt model permissionMode tools disallowedTools maxTurns background criticalSystemReminder_EXPERIMENTAL",
			"skills memory mcpServers initialPrompt effort color autoCompactWindow omitClaudeMd"))
	}
	return agents, err
}
