package ext

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/streamio"
)

// A Set is the features of one workspace, and answers for all of them in order.
type Set struct {
	workspace *workspace.Workspace
	session   *Session
	parts     []Parts
	files     files
}

// Open opens the features in a workspace. It reads no hand-written file yet.
func Open(features []Feature, w *workspace.Workspace, s *Session) (*Set, error) {
	set := &Set{workspace: w, session: s}
	for _, feature := range features {
		parts, err := feature.Open(w, s)
		if err != nil {
			set.Close()
			return nil, err
		}
		set.parts = append(set.parts, parts)
	}
	return set, nil
}

// Close ends the workspace's processes, and then closes the features' parts.
func (s *Set) Close() {
	s.workspace.Stop()
	for _, parts := range s.parts {
		if parts.Close != nil {
			parts.Close()
		}
	}
}

// Close ends the features of a run.
func Close(features []Feature) {
	for _, feature := range features {
		if feature.Close != nil {
			feature.Close()
		}
	}
}

// Publish tells every feature of an event, and returns the first error.
func (s *Set) Publish(ctx context.Context, event Event) (first error) {
	for _, parts := range s.parts {
		if parts.Observe != nil {
			err := parts.Observe(ctx, event)
			first = cmp.Or(first, err)
		}
	}
	return first
}

// Tools returns an agent's tools.
func (s *Set) Tools(agent Agent) (tools []tool.Tool) {
	for _, parts := range s.parts {
		if parts.Wrap != nil {
			tools = parts.Wrap(agent, tools)
		}
		if parts.Tools != nil {
			tools = append(tools, parts.Tools(agent)...)
		}
	}
	return tools
}

// Checks returns an agent's checks for one turn.
func (s *Set) Checks(agent Agent) (checks check.Checks) {
	for _, parts := range s.parts {
		if parts.Checks != nil {
			checks = append(checks, parts.Checks(agent)...)
		}
	}
	return checks
}

// Censor returns the first feature's that has one, or nil.
func (s *Set) Censor(agent Agent) check.Censor {
	for _, parts := range s.parts {
		if parts.Censor != nil {
			return parts.Censor(agent)
		}
	}
	return nil
}

// Within returns a turn's budget: a prompt's, under the features' caps.
func (s *Set) Within(prompt *limits.Budget) *limits.Budget {
	budget := limits.New(prompt, limits.Caps{})
	for _, parts := range s.parts {
		if parts.Caps != nil {
			budget = limits.New(budget, parts.Caps())
		}
	}
	return limits.New(budget, limits.Caps{})
}

// System returns what the features add to a system prompt.
func (s *Set) System(agent Agent) (text string) {
	for _, parts := range s.parts {
		if parts.System != nil {
			text += parts.System(agent)
		}
	}
	return text
}

// Snapshot returns the facts that end a new system prompt.
func (s *Set) Snapshot(agent Agent) (text string) {
	for _, parts := range s.parts {
		if parts.Snapshot != nil {
			text += "\n\n" + parts.Snapshot(agent)
		}
	}
	return text
}

// Notes returns all that an agent should have been told, beside Blitz's own prompt.
func (s *Set) Notes() (notes []Note) {
	for _, parts := range s.parts {
		if parts.Notes != nil {
			notes = append(notes, parts.Notes()...)
		}
	}
	return slices.DeleteFunc(notes, func(note Note) bool { return note.Text == "" })
}

// News returns the messages that wait for an agent.
func (s *Set) News(agent Agent) (messages []*model.Message) {
	for _, parts := range s.parts {
		if parts.News != nil {
			messages = append(messages, parts.News(agent)...)
		}
	}
	return messages
}

// Await waits for the features' news, the last feature's first: a sub-agent that
// is waited for may yet start a command.
func (s *Set) Await(ctx context.Context, agent Agent, wait Wait) (more bool, err error) {
	for _, parts := range slices.Backward(s.parts) {
		if parts.Await == nil {
			continue
		}
		if more, err := parts.Await(ctx, agent, wait); more || err != nil {
			return more, err
		}
	}
	return wait.Arrived(), nil
}

// Retry asks the features whether the main agent is to work again after a failure.
func (s *Set) Retry(ctx context.Context, failure error) (again bool, err error) {
	for _, parts := range s.parts {
		if parts.Retry == nil {
			continue
		}
		if again, err := parts.Retry(ctx, failure); again || err != nil {
			return again, err
		}
	}
	return false, nil
}

// Profile finds an agent by name; "" is the default one.
func (s *Set) Profile(name string) (*Profile, error) {
	for _, parts := range s.parts {
		if parts.Profile != nil {
			return parts.Profile(name)
		}
	}
	if name != "" {
		return nil, fmt.Errorf("there is no agent %q", name)
	}
	return &Profile{Name: DefaultAgent, Source: BuiltIn}, nil
}

// NextTimer returns the timer that is due first and its time, or nil and the zero time.
func (s *Set) NextTimer() (next Timer, at time.Time) {
	for _, parts := range s.parts {
		if parts.Timer == nil {
			continue
		}
		if due := parts.Timer.Due(); !due.IsZero() && (next == nil || due.Before(at)) {
			next = parts.Timer
			at = due
		}
	}
	return next, at
}

// Commands lists the built-in commands.
func (s *Set) Commands() (commands []Command) {
	for _, parts := range s.parts {
		commands = append(commands, parts.Commands...)
	}
	return commands
}

// FindCommand takes a name as people type it.
func (s *Set) FindCommand(name string) (Command, error) {
	name = strings.ToLower(strings.TrimPrefix(name, "/"))
	if name == "set" {
		name = "config"
	}
	var names []string
	for _, command := range s.Commands() {
		if command.Name == name {
			return command, nil
		}
		names = append(names, command.Name)
	}
	return Command{}, spelling.Unknown("command", name, names)
}

// Status has the features add to the status command's answer.
func (s *Set) Status(status *Status) {
	for _, parts := range s.parts {
		if parts.Status != nil {
			parts.Status(status)
		}
	}
}

// Listeners returns the features' [Parts.Lines].
func (s *Set) Listeners() (listeners []func(streamio.Event)) {
	for _, parts := range s.parts {
		if parts.Lines != nil {
			listeners = append(listeners, parts.Lines)
		}
	}
	return listeners
}
