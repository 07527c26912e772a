// Package recall lets an agent read back what was dropped from its conversation or summarised.
//
// It reads the agent's own transcript, so it works after a resume, a fork or an
// import, and shows only what the agent has been shown before.
package recall

import (
	"context"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/compact"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// Feature adds the recall tool. A tool that is listed late costs the cache of the whole
// prompt, so the main agent gets it from the start, unless the user chose its tools.
// Other agents seldom run that long, and get it with their first compaction.
func Feature(toolsChosen bool) ext.Feature {
	tools := func(agent ext.Agent) []tool.Tool {
		t := newTool(agent)
		if toolsChosen || agent.Depth() > 0 {
			t.Unlisted = true
			t.ListWhen = transcript.NeedsRecall
		}
		return []tool.Tool{t}
	}
	return ext.Fixed([]string{transcript.RecallTool}, ext.Parts{Tools: tools})
}

type recallArgs struct {
	ID     string  `json:"id"`
	Offset float64 `json:"offset"`
}

func newTool(agent ext.Agent) tool.Tool {
	const schema = `{"type":"object","properties":{"id":{"type":"string"},"offset":{"type":"integer"}},"required":["id"]}`
	t := tool.New(transcript.RecallTool, "Read dropped output again, as it was then.", schema, func(args recallArgs) (*tool.Action, error) {
		return &tool.Action{Detail: args.ID, Run: func(context.Context) (tool.Result, error) { return recall(agent, args) }}, nil
	})
	return t.AsInert()
}

func recall(agent ext.Agent, args recallArgs) (tool.Result, error) {
	history, err := agent.Log().History()
	if err != nil {
		return tool.Result{}, err
	}
	found, err := find(history, strings.TrimSpace(args.ID))
	if err != nil {
		return tool.Result{}, err
	}
	found.Output, err = tool.Page(agent.Workspace().Masker.Mask(found.Output), args.Offset)
	return found, err
}

func find(history *transcript.History, id string) (tool.Result, error) {
	var messages []*model.Message
	// A workflow's own commands are in the transcript, but were never shown to the agent.
	ownCall := false
	for _, entry := range history.Entries {
		if entry.Turn != nil {
			messages = append(messages, entry.Turn.Message)
		}
		if entry.StepCall != nil {
			ownCall = false
		}
		if entry.Message == nil {
			continue
		}
		result := entry.Message.Result()
		switch {
		case result == nil:
			ownCall = true
		case !ownCall:
			continue
		case result.ID == id:
			return tool.Result{Output: result.Output, Images: result.Images}, nil
		}
		messages = append(messages, entry.Message)
	}
	if id != transcript.WholeRecord {
		return tool.Result{}, fmt.Errorf("no result has the id %.40q; give the id in the remark that took its place, or %s for all the steps", id, transcript.WholeRecord)
	}
	return tool.Result{Output: compact.Record(messages)}, nil
}
