// Package atif writes a session in the Agent Trajectory Interchange Format, version
// 1.8, which Harbor and other benchmark tools read.
//
// A trajectory has all that was said and done, also what a compaction has dropped
// since, and each sub-agent's own. Pictures are named, not included.
package atif

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

const notes = "final_metrics covers every model call. Those of sub-agents, judges and compaction, and those whose tokens were estimated, are in no step's metrics."

// Export returns a session's trajectory as JSON. version is Blitz's. Text was masked
// as it entered the session; masker covers the secrets that have become known since.
func Export(store transcript.Store, history *transcript.History, masker *secret.Masker, version string) (string, error) {
	id := history.State.Identity.ID
	t, err := convert(store, history, id, version)
	if err != nil {
		return "", err
	}
	if len(t.Steps) == 0 {
		return "", fmt.Errorf("session %s has had no prompt, and a trajectory needs one; export it as markdown", id)
	}
	t.Notes = notes
	t.FinalMetrics = totalsOf(history)
	t.FinalMetrics.Steps = len(t.Steps)
	text, err := json.MarshalIndentWithOption(t, "", "  ", json.DisableHTMLEscape())
	return string(masker.MaskJSON(text)) + "\n", err
}

// A converter folds a conversation's entries into steps.
type converter struct {
	*trajectory
	store transcript.Store
	// callers are the steps that made the calls, by the calls' ids.
	callers map[string]*step
	epoch   transcript.Epoch
	// unclaimed are the agent's own model calls since its last reply.
	unclaimed []*transcript.Settlement
}

func convert(store transcript.Store, history *transcript.History, id, version string) (*trajectory, error) {
	c := &converter{store: store, callers: map[string]*step{}, trajectory: &trajectory{
		SchemaVersion: "ATIF-v1.8",
		SessionID:     history.State.Identity.ID,
		TrajectoryID:  id,
		Agent:         agent{Name: "blitz", Version: version, ModelName: history.State.Epoch.Model},
	}}
	for _, entry := range history.Entries {
		if err := c.take(entry); err != nil {
			return nil, err
		}
	}
	return c.trajectory, nil
}

func (c *converter) take(entry *transcript.Entry) error {
	switch {
	case entry.Epoch != nil:
		if entry.Epoch.System != c.epoch.System {
			c.add(entry, "system", entry.Epoch.System)
		}
		c.epoch = *entry.Epoch
	case entry.Turn != nil:
		c.Extra = nil
		c.add(entry, "user", textOf(entry.Turn.Message))
	case entry.Settle != nil && entry.Settle.Counted:
		c.unclaimed = append(c.unclaimed, entry.Settle)
	case entry.Message != nil:
		return c.takeMessage(entry)
	case entry.StepCall != nil:
		s := c.add(entry, "agent", "")
		s.LLMCallCount = new(0)
		c.addCall(s, entry.StepCall)
	case entry.Compact != nil:
		c.add(entry, "system", strings.TrimSpace("The conversation was compacted.\n\n"+entry.Compact.Summary))
	case entry.Rung != nil:
		c.unclaimed = nil
		c.add(entry, "system", textOf(entry.Rung.Account))
	case entry.End != "":
		c.unclaimed = nil
		c.Extra = &ending{Status: entry.End}
	}
	return nil
}

func (c *converter) takeMessage(entry *transcript.Entry) error {
	message := entry.Message
	if message.Role == model.Assistant {
		c.addReply(entry)
		return nil
	}
	for _, block := range message.Blocks {
		if block.Result == nil {
			continue
		}
		if err := c.addResult(entry, block.Result); err != nil {
			return err
		}
	}
	if text := textOf(message); strings.HasPrefix(text, "<blitz>") {
		c.add(entry, "system", text)
	} else if text != "" {
		c.add(entry, "user", text)
	}
	return nil
}

func (c *converter) add(entry *transcript.Entry, source, message string) *step {
	s := &step{StepID: len(c.Steps) + 1, Timestamp: entry.Time, Source: source, Message: message}
	c.Steps = append(c.Steps, s)
	return s
}

func (c *converter) addReply(entry *transcript.Entry) {
	s := c.add(entry, "agent", textOf(entry.Message))
	s.ModelName = c.epoch.Model
	for _, call := range entry.Message.Calls() {
		c.addCall(s, call)
	}
	for _, settled := range c.unclaimed {
		s.ModelName = settled.Model
		s.Metrics = s.Metrics.plus(settled)
		s.LLMCallCount = new(len(c.unclaimed))
	}
	c.unclaimed = nil
}

func (c *converter) addCall(s *step, call *model.Call) {
	s.ToolCalls = append(s.ToolCalls, toolCall{ID: call.ID, Name: call.Name, Arguments: call.Args})
	c.callers[call.ID] = s
}

// addResult puts a result on the step of its call, however much later it came.
func (c *converter) addResult(entry *transcript.Entry, of *model.Result) error {
	r := result{CallID: of.ID, Content: of.Output}
	for _, image := range of.Images {
		r.Content += placeholder(image)
	}
	if of.IsError {
		r.Extra = &failure{IsError: true}
	}
	caller := c.callers[of.ID]
	if caller == nil {
		r.CallID = ""
		caller = c.add(entry, "system", "")
	} else if err := c.addSubagent(&r); err != nil {
		return err
	}
	if caller.Observation == nil {
		caller.Observation = &observation{}
	}
	caller.Observation.Results = append(caller.Observation.Results, r)
	return nil
}

// addSubagent embeds the conversation that a result's call started, if it started one.
func (c *converter) addSubagent(r *result) error {
	history, err := c.store.ReadBelow(c.SessionID, r.CallID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	below, err := convert(c.store, history, c.SessionID+"/"+r.CallID, c.Agent.Version)
	if err != nil || len(below.Steps) == 0 {
		return err
	}
	c.Subagents = append(c.Subagents, below)
	r.Subagents = []reference{{TrajectoryID: below.TrajectoryID}}
	return nil
}

func textOf(message *model.Message) string {
	if message == nil {
		return ""
	}
	text := message.Shown()
	for _, block := range message.Blocks {
		if block.Image != nil {
			text += placeholder(*block.Image)
		}
	}
	return text
}

func placeholder(image model.Image) string { return "\n[" + image.MediaType + "]" }

func promptTokens(t streamio.Tokens) int64 { return t.Input + t.CachedInput + t.CacheWrite }

// plus adds a call to metrics, which may be nil. One unknown price makes the sum unknown.
func (m *metrics) plus(call *transcript.Settlement) *metrics {
	if m == nil {
		m = &metrics{CostUSD: new(0.0)}
	}
	m.PromptTokens += promptTokens(call.Tokens)
	m.CompletionTokens += call.Tokens.Output
	m.CachedTokens += call.Tokens.CachedInput
	if m.CostUSD == nil || call.CostUSD == nil {
		m.CostUSD = nil
	} else {
		*m.CostUSD += *call.CostUSD
	}
	return m
}

func totalsOf(history *transcript.History) *finalMetrics {
	spend := &history.State.Spend
	totals := &finalMetrics{
		PromptTokens:     promptTokens(spend.Usage.Tokens),
		CompletionTokens: spend.Usage.Output,
		CachedTokens:     spend.Usage.CachedInput,
		CostUSD:          spend.CostUSD(),
	}
	models := map[string]*metrics{}
	for _, entry := range history.Entries {
		if call := entry.Settle; call != nil {
			models[call.Model] = models[call.Model].plus(call)
		}
	}
	totals.Extra.Models = models
	return totals
}
