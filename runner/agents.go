package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func (s *Session) agentKinds() []kind {
	p := s.place
	library := subagent.NewLibrary(s.config.Agents)
	p.agents = library.Agents()
	return []kind{{name: "agents", files: library, changed: func() error {
		if p.agents = library.Agents(); p.tools == nil {
			return nil
		}
		return s.equip() // The tool that starts them lists them.
	}}}
}

// findAgent says why an agent's file was left out, rather than that there is none.
func (s *Session) findAgent(name string) (*subagent.Definition, error) {
	agent, unknown := s.place.agents.Find(name)
	for _, k := range s.place.kinds {
		if library, ok := k.files.(*subagent.Library); ok && unknown != nil {
			_, _, broken := library.Find(cmp.Or(name, subagent.Default))
			return nil, cmp.Or(broken, unknown)
		}
	}
	return agent, unknown
}

// meansAnAgent reports whether a name that findAgent has refused with err is that
// of a broken file, or a slip for an agent that exists. To go on without that
// agent would drop its bounds, whereas any other name may be another program's.
func meansAnAgent(agents subagent.Agents, name string, err error) bool {
	if _, broken := errors.AsType[*markdown.Error](err); broken {
		return true
	}
	// Explore is Claude Code's own.
	return name != "Explore" && slices.ContainsFunc(agents.Sorted(), func(agent *subagent.Definition) bool {
		return spelling.IsSlip(name, agent.Name)
	})
}

// agentName is the name that hooks, rules and MCP servers know the session's agent by.
func (s *Session) agentName() string {
	if persona := s.persona.Load(); persona != nil {
		return persona.Name
	}
	return subagent.Default
}

// modelName names the model of the running turn or, between turns, of the next,
// which is the agent's own if it has one.
func (s *Session) modelName() string {
	agent, err := s.place.agents.Find(s.config.Agent)
	if err == nil && agent.Model != "" && s.config.Model == "" && s.turn.Load() == nil {
		if own, _, err := s.modelFromFile(agent.Model, agent.Trusted); err == nil {
			return own.Name
		}
	}
	return s.models.main.Name
}

// personaPrompt is what the session's agent adds to Blitz's instructions.
func (s *Session) personaPrompt() string {
	if persona := s.persona.Load(); persona != nil {
		return persona.Prompt
	}
	return ""
}

// becomeAgent runs the rest of the turn as an agent, within that agent's bounds.
func (t *turn) becomeAgent(agent *subagent.Definition) (restore func(), err error) {
	s := t.s
	bounds := &transcript.Overrides{From: agent.Source, Mode: agent.Mode, Tools: agent.Tools, Disallowed: agent.DisallowedTools}
	if s.config.Model == "" { // A flag beats a file.
		bounds.Model = agent.Model
	}
	was := s.persona.Swap(agent)
	unbind, err := t.override(bounds, agent.Trusted)
	equip := func() error { return t.reequip(func() error { return nil }) }
	return func() {
		unbind()
		s.persona.Store(was)
		_ = equip() // These tools were built before.
	}, cmp.Or(err, equip())
}

// takeOwnAgent applies --agent, or a file that replaces the default agent, and
// the agent that an unfinished turn ran as.
func (t *turn) takeOwnAgent() (restore func(), err error) {
	agent, err := t.s.findAgent(t.s.config.Agent)
	if err != nil {
		return func() {}, asUsageError(err)
	}
	leaveOwn := func() {}
	if t.s.config.Agent != "" || agent.Source != subagent.BuiltIn {
		if leaveOwn, err = t.becomeAgent(agent); err != nil {
			return leaveOwn, err
		}
	}
	// The agent of a stored turn comes on top, and is not trusted to loosen anything.
	leaveKept, err := t.overrideAgent(&transcript.Overrides{From: keptSource, Agent: t.s.kept.Agent}, false)
	return func() {
		leaveKept()
		leaveOwn()
	}, err
}

func (s *Session) agentCommand(_ context.Context, name string) (string, any, error) {
	agent, err := s.findAgent(cmp.Or(name, s.config.Agent))
	if err != nil {
		return "", nil, err
	}
	text := "The agent is " + agent.Name + "."
	if name == "" {
		text += s.place.agents.Catalogue()
	} else {
		s.config.Agent = agent.Name
	}
	return text, struct {
		Agent  string                 `json:"agent"`
		Agents []*subagent.Definition `json:"agents"`
	}{agent.Name, s.place.agents.Sorted()}, nil
}

// A listedTask is a task with its requests that have no answer yet.
type listedTask struct {
	subagent.Status
	Waiting []string `json:"waiting,omitempty"`
}

func (s *Session) tasksCommand(context.Context, string) (string, any, error) {
	var tasks []subagent.Status
	if t := s.turn.Load(); t != nil {
		tasks = t.tasks.List()
	}
	text, listed := "", []listedTask{}
	for i, one := range tasks {
		listed = append(listed, listedTask{one, s.desk.WaitingBelow(one.ID)})
		text += fmt.Sprintf("%s    cost: %s; waits for: %s\n", subagent.Describe(tasks[i:i+1]), dollars(one.CostUSD), cmp.Or(strings.Join(listed[i].Waiting, ", "), "nothing"))
	}
	return cmp.Or(text, subagent.Describe(nil)), listed, nil
}

// closeTasks ends an agent's tasks with its turn, and says what work is lost.
func (w *worker) closeTasks() {
	lost, denials := w.tasks.Close()
	if w.Denials = append(w.Denials, denials...); len(lost) > 0 {
		text := fmt.Sprintf("the turn ended before it had the reports of these tasks:\n%s", strings.TrimSpace(subagent.Describe(lost)))
		w.Gate.Emit(&streamio.Notice{Code: "tasks_stopped", Text: text})
	}
}
