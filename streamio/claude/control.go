package claude

import (
	"errors"
	"fmt"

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
	if c.controlSession(id, text) {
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
		if err := c.launch.Settings.CheckMode(request.Mode); err != nil {
			c.respond(id, nil, err)
			return
		}
		ask("mode", ownMode(request.Mode), func([]byte) object { return object{"mode": vocabulary.Mode(c.mode)} })
	case "set_model":
		c.setModel(id, c.launch.ModelName(request.Model))
	case "mcp_status":
		ask("status", "", serverStatus)
	case "get_context_usage":
		ask("context", "", c.contextUsage)
	case "reload_skills":
		c.command("reload", "", nil)
		c.queue("help", "", func(help *streamio.CommandResult) {
			c.respond(id, object{"skills": c.commandsOf(help.Data)}, failureOf(help))
		})
	case "initialize":
		c.greetAgain(id, text)
	default:
		c.refuse(id, request.Subtype)
	}
}

// refuse gives a notice too, since some of the SDKs' methods hide the error.
func (c *Conn) refuse(id, subtype string) {
	err := fmt.Errorf("Blitz does not support the request %.60q", subtype)
	c.mu.Lock()
	c.notice("unknown_request", err.Error())
	c.mu.Unlock()
	c.respond(id, nil, err)
}

func (c *Conn) setModel(id, model string) {
	if model == "" {
		c.mu.Lock()
		model = c.start.Model
		c.mu.Unlock()
	}
	c.ifSwitchAllowed(model, func(err error) {
		if err != nil {
			c.respond(id, nil, err)
		} else {
			c.switchModel(id, model)
		}
	})
}

func (c *Conn) switchModel(id, model string) {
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
