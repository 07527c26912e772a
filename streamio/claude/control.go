package claude

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// A controlRequest is one from the client.
type controlRequest struct {
	Subtype, Mode, Model string
}

type response struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Response  json.RawMessage `json:"response,omitempty"`
	Error     string          `json:"error,omitempty"`
}

type controlLine struct {
	Type      string    `json:"type"`
	RequestID string    `json:"request_id,omitempty"`
	Request   any       `json:"request,omitempty"`
	Response  *response `json:"response,omitempty"`
}

// object is a reply that is written in one place.
type object = map[string]any

func (c *Conn) respond(id string, reply object, err error) {
	r := &response{Subtype: "success", RequestID: id, Response: []byte("{}")}
	if err == nil && reply != nil {
		r.Response, err = json.Marshal(reply)
	}
	if err == nil {
		err = c.out.write(controlLine{Type: "control_response", Response: r})
	}
	if err != nil {
		_ = c.out.write(controlLine{Type: "control_response", Response: &response{Subtype: "error", RequestID: id, Error: clip(err.Error(), brief)}})
	}
}

func (c *Conn) control(id string, text []byte) {
	var request controlRequest
	if json.Unmarshal(text, &request) != nil {
		c.respond(id, nil, errors.New("the request is not an object of the expected form"))
		return
	}
	ask := func(command, args string, reply func(data []byte) object) {
		c.command(command, args, func(result *streamio.CommandResult) {
			if result.IsError {
				c.respond(id, nil, errors.New(result.Text))
			} else {
				c.respond(id, reply(result.Data), nil)
			}
		})
	}
	switch request.Subtype {
	case "interrupt":
		c.interrupt()
		c.respond(id, nil, nil)
	case "set_permission_mode":
		ask("mode", ownMode(request.Mode), func([]byte) object { return object{"mode": vocabulary.Mode(c.mode)} })
	case "set_model":
		c.setModel(id, ownModel(request.Model))
	case "mcp_status":
		ask("status", "", serverStatus)
	case "get_context_usage":
		ask("context", "", c.contextUsage)
	case "initialize":
		c.respond(id, nil, errors.New("initialize must be the first line, and comes once"))
	default:
		c.respond(id, nil, fmt.Errorf("Blitz does not support the request %.60q", request.Subtype))
	}
}

func (c *Conn) setModel(id, model string) {
	if model == "" {
		c.mu.Lock()
		model = c.start.Model
		c.mu.Unlock()
	}
	// The model changes between turns, and the turn may be waiting for this client.
	later := c.unanswered.Load() > 0
	c.command("model", model, func(result *streamio.CommandResult) {
		switch {
		case later && result.IsError:
			c.notice("model", "the model was not changed: "+result.Text)
		case later:
		case result.IsError:
			c.respond(id, nil, errors.New(result.Text))
		default:
			c.respond(id, nil, nil)
		}
	})
	if later {
		c.respond(id, nil, nil)
	}
}

type server struct {
	Name   string   `json:"name"`
	Status string   `json:"status"`
	Error  string   `json:"error,omitempty"`
	Tools  []string `json:"tools,omitempty"`
}

func serversOf(status []byte) []server {
	var data struct {
		Servers []server `json:"mcp_servers"`
	}
	_ = json.Unmarshal(status, &data) // Blitz wrote it.
	return data.Servers
}

func serverStatus(status []byte) object {
	servers := []object{}
	for _, s := range serversOf(status) {
		tools := []object{}
		for _, name := range s.Tools {
			_, name, _ = strings.Cut(strings.TrimPrefix(name, "mcp__"), "__")
			tools = append(tools, object{"name": name})
		}
		entry := object{"name": s.Name, "status": s.Status, "tools": tools}
		if s.Error != "" {
			entry["error"] = s.Error
		}
		servers = append(servers, entry)
	}
	return object{"mcpServers": servers}
}

func (c *Conn) contextUsage(data []byte) object {
	var use map[string]float64
	_ = json.Unmarshal(data, &use) // Blitz wrote it.
	var categories []object
	for _, name := range []string{"system", "guidance", "tools", "messages", "tool_results", "images"} {
		categories = append(categories, object{"name": name, "tokens": int64(use[name]), "color": ""})
	}
	window := int64(use["window"])
	share := 0.0
	none := []object{}
	if window > 0 {
		share = 100 * use["total"] / use["window"]
	}
	return object{
		"categories": categories, "totalTokens": int64(use["total"]), "maxTokens": window, "rawMaxTokens": window, "percentage": share, "model": shownModel(c.model),
		"isAutoCompactEnabled": use["compact_at"] > 0, "memoryFiles": none, "mcpTools": none, "agents": none, "gridRows": none,
	}
}

// A Hook is a function of the client's, to be called with [Conn.CallHook].
type Hook struct {
	Event, Matcher, CallbackID string
	Timeout                    time.Duration
	FailClosed                 bool
}

// Harmless reports whether Claude Code gives a hook of this event no way to
// refuse anything that Blitz does.
func (h Hook) Harmless() bool {
	return slices.Contains(strings.Fields("PermissionDenied PostModelSwitch CwdChanged FileChanged MessageDisplay StopFailure InstructionsLoaded Setup TeammateIdle"), h.Event)
}

func (c *Conn) initialize(text []byte) error {
	var request struct {
		Hooks map[string][]struct {
			Matcher, OnFailure string
			HookCallbackIDs    []string
			Timeout            float64
		}
		SystemPrompt                   streamio.Strings
		AppendSystemPrompt             string
		Agents, JSONSchema, MCPServers fields
		SDKMCPServers, Skills          []string
	}
	if err := json.Unmarshal(text, &request); err != nil {
		return usage("the initialize request cannot be read: %w", err)
	}
	if err := streamio.RefuseRestrictions(text, "jsonSchema", "agents"); err != nil {
		return usage("the initialize request: %w", err)
	}
	l := c.launch
	for _, event := range slices.Sorted(maps.Keys(request.Hooks)) {
		for _, group := range request.Hooks[event] {
			for _, id := range group.HookCallbackIDs {
				timeout := time.Duration(min(max(group.Timeout, 0), math.MaxInt32) * float64(time.Second))
				l.Hooks = append(l.Hooks, Hook{event, group.Matcher, id, timeout, cmp.Or(group.OnFailure, "continue") != "continue"})
			}
		}
	}
	l.NoSkills = request.Skills != nil && len(request.Skills) == 0
	if len(request.Skills) > 0 {
		l.warn("the list of skills is ignored, and all are listed; to keep one from being used, disallow Skill(NAME)")
	}
	servers := vocabulary.Arguments{}
	for _, name := range request.SDKMCPServers {
		servers[name] = []byte(`{"type":"sdk"}`)
	}
	maps.Copy(servers, request.MCPServers)
	c.addedMCP = request.MCPServers != nil
	l.SystemPrompt = cmp.Or(strings.Join(request.SystemPrompt, "\n\n"), l.SystemPrompt)

	// The prompt's words end the arguments, and a client that streams has none.
	words := l.Exec[slices.Index(l.Exec, "--"):]
	l.Exec = slices.Clone(l.Exec[:len(l.Exec)-len(words)])
	err := l.pass("--append-system-prompt", request.AppendSystemPrompt)
	if request.JSONSchema != nil {
		err = cmp.Or(err, l.pass("--json-schema", string(vocabulary.Arguments(request.JSONSchema).JSON())))
	}
	if len(servers) > 0 {
		err = cmp.Or(err, l.pass("--mcp-config", `{"mcpServers":`+string(servers.JSON())+"}"))
	}
	if len(request.Agents) > 0 {
		l.Agents = string(vocabulary.Arguments(request.Agents).JSON())
	}
	l.Exec = append(l.Exec, words...)
	return err
}

// welcome answers the initialize request, with the result of the help command.
func (c *Conn) welcome(help *streamio.CommandResult) {
	if help.IsError {
		c.respond(c.greeting, nil, errors.New(strings.TrimPrefix(help.Text, "not run: ")))
		return
	}
	var listed []struct{ Name, Usage, Help string }
	_ = json.Unmarshal(help.Data, &listed) // Blitz wrote it.
	commands := []object{}
	for _, command := range listed {
		if name, isPrompt := strings.CutPrefix(command.Name, "/"); isPrompt {
			commands = append(commands, object{"name": name, "description": clip(command.Help, 300), "argumentHint": clip(command.Usage, 100)})
			c.slashCommands = append(c.slashCommands, name)
		}
	}
	reply := object{
		"commands": commands, "agents": vocabulary.Parse(c.agents)["agents"], "output_style": "default", "available_output_styles": []string{"default"},
		"models":        []object{{"value": c.model, "displayName": shownModel(c.model), "description": "The model of this session"}},
		"account":       object{},
		"hooks_applied": true, "hook_on_failure_supported": true,
	}
	if c.addedMCP {
		reply["mcp_servers_applied"] = true
	}
	c.respond(c.greeting, reply, nil)
}
