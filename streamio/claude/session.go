package claude

import (
	"errors"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// A sessionRequest is a control request that changes the running session.
type sessionRequest struct {
	Subtype    string
	MessageID  string `json:"user_message_id"`
	DryRun     bool   `json:"dry_run"`
	TaskID     string `json:"task_id"`
	Title      string
	ServerName string
	Enabled    bool
	Servers    vocabulary.Arguments
	Settings   fields
}

// A replier answers a control request.
type replier func(object, error)

// controlSession serves a request, if it is one of those that change the session.
func (c *Conn) controlSession(id string, text []byte) (served bool) {
	var request sessionRequest
	if json.Unmarshal(text, &request) != nil {
		return false
	}
	reply := func(answer object, err error) { c.respond(id, answer, err) }
	done := func(result *streamio.CommandResult) { reply(nil, failureOf(result)) }
	switch request.Subtype {
	case "rewind_files":
		c.rewindFiles(request.MessageID, request.DryRun, reply)
	case "mcp_set_servers":
		c.setServers(request.Servers, reply)
	case "mcp_toggle":
		verb := "disable "
		if request.Enabled {
			verb = "enable "
		}
		c.command("mcp", verb+request.ServerName, done)
	case "mcp_reconnect":
		c.command("mcp", "reconnect "+request.ServerName, done)
	case "apply_flag_settings":
		c.applySettings(request.Settings, reply)
	case "stop_task":
		c.command("tasks", "stop "+request.TaskID, done)
	case "rename_session":
		c.command("rename", request.Title, func(result *streamio.CommandResult) {
			c.keepTitle(vocabulary.Parse(result.Data).Text("name"))
			done(result)
		})
	default:
		return false
	}
	return true
}

func failureOf(result *streamio.CommandResult) error {
	if result.IsError {
		return errors.New(result.Text)
	}
	return nil
}

// queue is [Conn.command] in its place among the prompts.
func (c *Conn) queue(name, args string, then func(*streamio.CommandResult)) {
	c.session.Send(&streamio.Command{Name: name, Args: []string{args}, ID: c.commands.add(then)})
}
