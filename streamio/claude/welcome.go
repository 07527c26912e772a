package claude

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// This file answers an initialize request.

// greetAgain answers a later initialize request, if it asks for nothing new.
func (c *Conn) greetAgain(id string, text []byte) {
	request := vocabulary.Parse(text)
	delete(request, "sdkMcpServerManifests")
	if c.greeting == "" || !request.Equal(c.greeted) {
		c.respond(id, nil, errors.New("initialize must be the first line, and a later one can only repeat it"))
		return
	}
	c.welcome(id)
}

// welcome answers an initialize request, with what the session says of itself.
func (c *Conn) welcome(id string) {
	var models []object
	c.command("agent", "", func(result *streamio.CommandResult) { c.agents = result.Data })
	c.command("models", "", func(result *streamio.CommandResult) { models = c.modelsOf(result.Data) })
	c.command("help", "", func(help *streamio.CommandResult) {
		if help.IsError {
			c.respond(id, nil, errors.New(strings.TrimPrefix(help.Text, "not run: ")))
			return
		}
		reply := object{
			"commands": c.commandsOf(help.Data), "agents": vocabulary.Parse(c.agents)["agents"], "models": models,
			"output_style": "default", "available_output_styles": []string{"default"}, "account": object{},
		}
		maps.Copy(reply, c.applied)
		c.respond(id, reply, nil)
	})
}

func (c *Conn) agentNames() []string {
	var data struct{ Agents []struct{ Name string } }
	_ = json.Unmarshal(c.agents, &data) // There is none before an initialize request.
	names := []string{}
	for _, agent := range data.Agents {
		names = append(names, agent.Name)
	}
	return names
}

// modelsOf reads the data of the models command. The session's own model comes first.
func (c *Conn) modelsOf(data []byte) []object {
	var listed []struct{ Name, Price string }
	_ = json.Unmarshal(data, &listed) // Blitz wrote it.
	models := []object{{"value": c.model, "displayName": shownModel(c.model), "description": "The model of this session"}}
	for _, model := range listed {
		if model.Name != c.model {
			models = append(models, object{"value": model.Name, "displayName": shownModel(model.Name), "description": model.Price + " a million tokens"})
		}
	}
	return models
}

// commandsOf reads the data of the help command, and keeps the names for init lines.
func (c *Conn) commandsOf(data []byte) []object {
	var listed []struct{ Name, Usage, Help string }
	_ = json.Unmarshal(data, &listed) // Blitz wrote it.
	commands := []object{}
	c.slashCommands = nil
	for _, command := range listed {
		if slices.Contains(localCommands(), command.Name) {
			commands = append(commands, object{"name": command.Name, "description": command.Help, "argumentHint": command.Usage})
		}
	}
	for _, command := range listed {
		if name, isPrompt := strings.CutPrefix(command.Name, "/"); isPrompt {
			commands = append(commands, object{"name": name, "description": clip(command.Help, 300), "argumentHint": clip(command.Usage, 100)})
			c.slashCommands = append(c.slashCommands, name)
		}
	}
	return commands
}
