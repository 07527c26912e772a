package claude

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
		c.command("mcp", map[bool]string{true: "enable ", false: "disable "}[request.Enabled]+request.ServerName, done)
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

// rewindFiles puts the files back to what they were before a prompt, once the running turn has ended.
func (c *Conn) rewindFiles(messageID string, dryRun bool, reply replier) {
	refuse := func(err error) {
		if dryRun {
			reply(object{"canRewind": false, "error": clip(err.Error(), brief)}, nil)
		} else {
			reply(nil, err)
		}
	}
	if !c.replies.empty() {
		refuse(errors.New("the turn waits for this client, and files are rewound between turns; answer or interrupt it first"))
		return
	}
	// A first command waits for the prompts before it, so their entries are known by then.
	c.queue("cost", "", func(*streamio.CommandResult) {
		entry, known := c.files.turns[messageID]
		if !known {
			refuse(fmt.Errorf("there is no file checkpoint for the message %.60q; give the uuid of a prompt that began a turn", messageID))
			return
		}
		args := fmt.Sprintf("@%d code", entry)
		if dryRun {
			args += " --dry-run"
		}
		c.queue("rewind", args, func(result *streamio.CommandResult) {
			if result.IsError {
				refuse(failureOf(result))
			} else {
				reply(c.rewound(result, dryRun), nil)
			}
		})
	})
}

// awaitRewind delays the refusal of a prompt in a resumed session. To rewind its
// files, clients send an empty one and wait for the first line, and a result would
// end their input. It returns a line that has come meanwhile and must wait its turn.
func (c *Conn) awaitRewind() (next *clientLine) {
	const patience = 2 * time.Second
	if !c.resumes || c.unanswered.Load() > 0 {
		return nil
	}
	begun := make(chan struct{})
	c.queue("cost", "", func(*streamio.CommandResult) {
		c.begin()
		c.begun = false
		close(begun)
	})
	var timeout <-chan time.Time
	for waiting := begun; ; {
		select {
		case <-waiting:
			waiting = nil
			timeout = time.After(patience)
		case <-timeout:
			return nil
		case line := <-c.lines:
			if line == nil || line.Type == "user" {
				return line
			}
			c.serve(line)
			if line.Type == "control_request" {
				return nil
			}
		}
	}
}

func (c *Conn) rewound(result *streamio.CommandResult, dryRun bool) object {
	var data struct{ Files, Skipped []string }
	_ = json.Unmarshal(result.Data, &data) // Blitz wrote it.
	for i, name := range data.Files {
		if !filepath.IsAbs(name) {
			data.Files[i] = filepath.Join(c.start.Cwd, name)
		}
	}
	if !dryRun {
		return object{"canRewind": true, "filesChanged": data.Files, "skippedLinks": len(data.Skipped)}
	}
	counts := map[string]int{}
	for _, hunk := range vocabulary.Hunks(result.Text) {
		for _, line := range hunk.Lines {
			counts[line[:min(len(line), 1)]]++
		}
	}
	// The diff is of what was done, and the counts are of taking it back.
	return object{"canRewind": true, "filesChanged": data.Files, "insertions": counts["-"], "deletions": counts["+"]}
}

func (c *Conn) setServers(servers vocabulary.Arguments, reply replier) {
	if servers == nil {
		reply(nil, errors.New("servers must be an object, with a definition for each name"))
		return
	}
	// What the definitions forbid their tools is in force before the servers are.
	var policies Launch
	policies.addToolPolicies(servers)
	var restrictions []step
	for _, rule := range policies.Settings.Rules {
		if rule.Outcome != "allow" {
			restrictions = append(restrictions, step{"permissions", rule.Outcome + " " + rule.Text})
		}
	}
	set := func() {
		c.command("mcp", `set {"mcpServers":`+string(servers.JSON())+"}", func(result *streamio.CommandResult) {
			reply(serversChanged(result.Data, servers), failureOf(result))
		})
	}
	c.runSteps(restrictions, nil, func(_ object, err error) {
		if err != nil {
			reply(nil, err)
		} else {
			set()
		}
	})
}

func serversChanged(data []byte, asked vocabulary.Arguments) object {
	var change struct{ Added, Removed []string }
	_ = json.Unmarshal(data, &change) // Blitz wrote it.
	failures := map[string]string{}
	for _, s := range serversOf(data) {
		if asked[s.Name] != nil && s.Error != "" {
			failures[s.Name] = s.Error
		}
	}
	return object{"added": append([]string{}, change.Added...), "removed": append([]string{}, change.Removed...), "errors": failures}
}

// noteServers keeps the next init line true.
func (c *Conn) noteServers(result *streamio.CommandResult) {
	if result.Name != "mcp" || result.IsError {
		return
	}
	c.start.MCPServers = nil
	c.start.Tools = slices.DeleteFunc(slices.Clone(c.start.Tools), func(name string) bool { return strings.HasPrefix(name, "mcp__") })
	for _, s := range serversOf(result.Data) {
		c.start.MCPServers = append(c.start.MCPServers, streamio.MCPServer{Name: s.Name, Status: s.Status})
		c.start.Tools = append(c.start.Tools, s.Tools...)
	}
}

// queue is [Conn.command] in its place among the prompts.
func (c *Conn) queue(name, args string, then func(*streamio.CommandResult)) {
	c.session.Send(&streamio.Command{Name: name, Args: []string{args}, ID: c.commands.add(then)})
}

// localCommands are those of Claude Code's own that a prompt can name.
func localCommands() []string { return []string{"compact", "context", "cost"} }

// IsLocalCommand reports whether a prompt, which may be nil, runs a command in place of a turn.
func IsLocalCommand(prompt *streamio.User) bool {
	if prompt == nil || prompt.Literal || prompt.NoReply || len(prompt.Images) > 0 {
		return false
	}
	name, _ := splitCommand(prompt.Text)
	return slices.Contains(localCommands(), name)
}

func splitCommand(text string) (name, args string) {
	text, isCommand := strings.CutPrefix(strings.TrimSpace(text), "/")
	if !isCommand {
		return "", ""
	}
	end := strings.IndexAny(text+" ", " \t\r\n")
	return text[:end], text[end:]
}

// runLocalCommand gives a command the init line and the result of a turn.
func (c *Conn) runLocalCommand(prompt *streamio.User) {
	name, args := splitCommand(prompt.Text)
	c.joinable.Store(false) // A later prompt must not overtake it.
	if !c.launch.WritesLines() {
		c.queue(name, args, func(result *streamio.CommandResult) {
			_, err := fmt.Fprintln(c.out.out, result.Text)
			c.failed = result.IsError || err != nil
		})
		return
	}
	var before spending
	var outcome *streamio.CommandResult
	c.queue("cost", "", func(cost *streamio.CommandResult) {
		before = spendingOf(cost)
		c.begin()
		if name == "compact" {
			c.emit(&statusLine{head: c.head("system", "status"), Status: new("compacting")})
		}
	})
	c.queue(name, args, func(result *streamio.CommandResult) { outcome = result })
	c.queue("cost", "", func(cost *streamio.CommandResult) {
		outcome = cmp.Or(outcome, cost) // All three may have found the queue full.
		result := streamio.NewResult(failureOf(outcome))
		result.ID = prompt.ID
		after := spendingOf(cost)
		result.TotalCostUSD = after.TotalCostUSD
		result.Usage.Tokens = streamio.Tokens{
			Input: after.Usage.Input - before.Usage.Input, CachedInput: after.Usage.CachedInput - before.Usage.CachedInput,
			CacheWrite: after.Usage.CacheWrite - before.Usage.CacheWrite, Output: after.Usage.Output - before.Usage.Output,
		}
		c.failed = c.failed || outcome.IsError && !c.launch.Streams
		switch {
		case name != "compact":
			result.Result = outcome.Text
		case outcome.IsError:
			c.emit(&statusLine{head: c.head("system", "status"), Result: "failed", Error: clip(outcome.Text, brief)})
		default:
			c.emit(&statusLine{head: c.head("system", "status"), Result: "success"})
		}
		c.endTurn(result)
	})
}

type spending struct {
	TotalCostUSD *float64 `json:"total_cost_usd"`
	Usage        streamio.Tokens
}

func spendingOf(cost *streamio.CommandResult) (s spending) {
	_ = json.Unmarshal(cost.Data, &s) // Blitz wrote it.
	return s
}

type statusLine struct {
	head
	Status *string `json:"status"`
	Result string  `json:"compact_result,omitempty"`
	Error  string  `json:"compact_error,omitempty"`
}

func (c *Conn) compacted(notice *streamio.Notice) {
	if notice.Code != "compacted" || notice.ParentID != "" {
		return
	}
	trigger := "auto"
	if notice.Turn == 0 {
		trigger = "manual"
	}
	c.emit(&struct {
		head
		Metadata object `json:"compact_metadata"`
	}{c.head("system", "compact_boundary"), object{"trigger": trigger, "pre_tokens": notice.TokensBefore, "post_tokens": notice.TokensAfter}})
}
