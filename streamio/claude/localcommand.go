package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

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
