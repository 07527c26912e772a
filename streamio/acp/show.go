package acp

import (
	"context"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/blitz-runner/blitz/streamio"
)

// frame is how long deltas are gathered for one update. No screen shows more.
const frame = 15 * time.Millisecond

// A screen is what the client has been shown. The session's lock guards it.
type screen struct {
	// held are the updates that wait until the client knows the session.
	held     []sdk.SessionUpdate
	released bool

	gathered strings.Builder
	// streamed says that the text to come was shown as deltas, and spoke that
	// the last thing shown was a whole text.
	streamed, spoke bool
	// calls are the open ones, and latest has each agent's last.
	calls, latest map[string]*call
}

func (s *session) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = true
	for _, update := range s.held {
		s.write(update)
	}
	s.held = nil
}

func (s *session) write(update sdk.SessionUpdate) {
	if !s.released {
		s.held = append(s.held, update)
		return
	}
	// A reader that is gone ends the run by its context.
	_ = s.agent.client.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: s.id, Update: update})
}

func (s *session) show(update sdk.SessionUpdate) {
	s.flush()
	s.spoke = false
	s.write(update)
}

func (s *session) flush() {
	if s.gathered.Len() > 0 {
		s.write(sdk.UpdateAgentMessageText(s.gathered.String()))
		s.gathered.Reset()
	}
}

func (s *session) endTurn() {
	s.flush()
	s.streamed = false
	s.spoke = false
	clear(s.latest)
}

func (s *session) replay(past []Said) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, said := range past {
		if said.Event == nil {
			s.show(sdk.UpdateUserMessageText(said.Prompt))
		} else {
			s.showEvent(said.Event)
		}
	}
	for id, open := range s.calls {
		s.showResult(&streamio.ToolResult{ID: id, Name: open.Name, Output: "The session stopped before this call had a result.", IsError: true})
	}
	s.endTurn()
}

func (s *session) showEvent(event streamio.Event) {
	switch event := event.(type) {
	case *streamio.Text:
		if event.ParentID == "" { // A sub-agent's answer is its call's result.
			s.showText(event)
		}
	case *streamio.Thought:
		s.show(sdk.UpdateAgentThoughtText(event.Text + "\n\n"))
	case *streamio.ToolCall:
		s.showCall(event)
	case *streamio.ToolResult:
		s.showResult(event)
	case *streamio.Tasks:
		entries := []sdk.PlanEntry{}
		for _, task := range event.Tasks {
			status := sdk.PlanEntryStatus(strings.Replace(task.Status, "done", "completed", 1))
			entries = append(entries, sdk.PlanEntry{Content: task.Content, Priority: sdk.PlanEntryPriorityMedium, Status: status})
		}
		s.show(sdk.UpdatePlan(entries...))
	}
}

func (s *session) showText(text *streamio.Text) {
	idle := s.gathered.Len() == 0
	if s.spoke {
		s.gathered.WriteString("\n\n")
	}
	if text.Partial || !s.streamed {
		s.gathered.WriteString(text.Text)
	}
	if text.Cut {
		s.gathered.WriteString(" [The reply broke off here.]")
	}
	s.streamed = text.Partial
	s.spoke = !text.Partial
	if !text.Partial {
		s.flush()
	} else if idle {
		time.AfterFunc(frame, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.flush()
		})
	}
}

// notice keeps Blitz's own words apart from the agent's answer.
func (s *session) notice(text string) {
	if s.agent.hasNotices.Load() {
		s.show(sdk.SessionUpdate{Notice: &sdk.SessionUpdateNotice{Severity: sdk.NoticeSeverityInfo, Title: text}})
	} else {
		s.show(sdk.UpdateAgentThoughtText("Blitz: " + text + "\n\n"))
	}
}
