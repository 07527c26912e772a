package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// maxDepth is how many levels of sub-agents there can be.
const maxDepth = 3

// Feature adds agents of the user's own, and the tools that hand them work. The
// given agents win over those of files. With chooseModels, an agent can name a task's model.
func Feature(given []Definition, chooseModels bool) ext.Feature {
	open := func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		o := &opened{workspace: w, session: s, library: NewLibrary(given), chooseModels: chooseModels}
		o.refresh()
		return ext.Parts{
			Files:   []ext.Kind{{Name: "agents", Files: o.library, Changed: o.refresh, Named: o.library.Files, Winner: o.fileOf, Hooks: true}},
			Profile: o.profile,
			Tools:   o.tools,
			News:    func(agent ext.Agent) []*model.Message { return o.tasksOf(agent).News(w.Masker.Mask) },
			Await: func(ctx context.Context, agent ext.Agent, wait ext.Wait) (bool, error) {
				return o.tasksOf(agent).Await(ctx, wait.Wake, wait.Arrived)
			},
			Observe: func(_ context.Context, event ext.Event) error {
				// The tasks of a failed step or attempt must not work on beside the next.
				switch failed := event.(type) {
				case ext.StepFailed:
					closeTasks(failed.Agent, o.tasksOf(failed.Agent))
				case ext.AttemptFailed:
					closeTasks(failed.Turn.Agent, o.tasksOf(failed.Turn.Agent))
				}
				return nil
			},
			Commands: []ext.Command{
				{Name: "tasks", Usage: "[stop ID]", Help: "List the running turn's sub-agents, or stop one.", Light: true, Run: o.tasksCommand},
				{Name: "agent", Usage: "[NAME]", Help: "List the agents, or go on as one.", Run: o.agentCommand},
			},
		}, nil
	}
	return ext.Feature{
		Tools:     []string{"invoke_agent", "list_tasks", "task_output", "stop_task"},
		NeedTrust: func(project ext.Project, _ config.Settings) []string { return NeedTrust(project) },
		Open:      open,
	}
}

// opened are the agents of one workspace.
type opened struct {
	workspace *workspace.Workspace
	session   *ext.Session
	library   *Library
	agents    Agents

	chooseModels bool
	// told holds the notices that have been given.
	told sync.Map
}

func (o *opened) refresh() { o.agents = o.library.Agents() }

func (o *opened) tools(agent ext.Agent) []tool.Tool {
	if agent.Depth() == maxDepth {
		return nil
	}
	return o.tasksOf(agent).Tools(o.agents.Catalogue(), o.lookUp, o.chooseModels)
}

func (o *opened) fileOf(name string) *markdown.File {
	if agent := o.agents[name]; agent != nil {
		return agent.File
	}
	return nil
}

// lookUp says why an agent's file was left out, rather than that there is none.
func (o *opened) lookUp(name string) (*Definition, error) {
	name = cmp.Or(name, ext.DefaultAgent)
	if _, _, broken := o.library.Find(name); broken != nil && o.agents[strings.ToLower(name)] == nil {
		return nil, broken
	}
	return o.agents.Find(name)
}

// find returns an agent that a turn can run as.
func (o *opened) find(name string) (*Definition, error) {
	agent, unknown := o.lookUp(name)
	if unknown == nil && agent.Loop != nil {
		return nil, fmt.Errorf("%s runs its own loop, so it works only as a sub-agent; ask for it in the prompt", agent.Name)
	}
	if unknown == nil {
		return agent, nil
	}
	_, isBroken := errors.AsType[*markdown.Error](unknown)
	isSlip := func(known string) bool { return spelling.IsSlip(name, known) }
	if isBroken || slices.ContainsFunc(slices.Collect(maps.Keys(o.agents)), isSlip) {
		return nil, unknown
	}
	return nil, foreignError{unknown}
}

// A foreignError is for a name that is far from any agent's.
type foreignError struct{ error }

func (foreignError) Is(target error) bool { return target == ext.ErrForeignAgent }

func (o *opened) profile(name string) (*ext.Profile, error) {
	agent, err := o.find(name)
	if err != nil {
		return nil, err
	}
	return o.profileOf(agent), nil
}

// profileOf also says, once, what Blitz leaves out of the agent's file.
func (o *opened) profileOf(agent *Definition) *ext.Profile {
	text := prompts.IgnoredKeys(agent.File, "effort", "mcpServers", "memory", "initialPrompt", "omitClaudeMd")
	if _, told := o.told.LoadOrStore(text, true); text != "" && !told {
		o.session.NoticeInTurn("setting_ignored", text)
	}
	return agent.profile()
}

func (d *Definition) profile() *ext.Profile {
	return &ext.Profile{
		Name:            d.Name,
		Prompt:          d.Prompt,
		Model:           d.Model,
		Light:           d.Source == ext.BuiltIn && d.Name == "explorer",
		Mode:            d.Mode,
		Tools:           d.Tools,
		DisallowedTools: d.DisallowedTools,
		MaxTurns:        d.MaxTurns,
		Source:          d.Source,
		Trusted:         d.Trusted,
		File:            d.File,
		Loop:            d.Loop,
	}
}

func (o *opened) agentCommand(_ context.Context, name string) (string, any, error) {
	agent, err := o.find(cmp.Or(name, o.session.Agent()))
	if err != nil {
		return "", nil, err
	}
	text := "The agent is " + agent.Name + "."
	if name == "" {
		text += o.agents.Catalogue()
	} else {
		o.session.SetAgent(agent.Name)
	}
	return text, map[string]any{"agent": agent.Name, "agents": o.agents.Sorted()}, nil
}

// A listedTask is a task with its requests that have no answer yet.
type listedTask struct {
	Status
	Waiting []string `json:"waiting,omitempty"`
}

func (o *opened) stopTask(args string) (string, any, error) {
	id, stops := strings.CutPrefix(args, "stop ")
	if !stops {
		return "", nil, errors.New("give stop and a task's id, or nothing to list them")
	}
	turn := o.session.Turn()
	if turn == nil {
		return "", nil, errors.New("no turn is running, and so no task")
	}
	task, err := o.tasksOf(turn.Agent).find(strings.TrimSpace(id))
	if err != nil {
		return "", nil, err
	}
	task.stop(errStopped)
	return "The task is being stopped.", nil, nil
}

func (o *opened) tasksCommand(_ context.Context, args string) (string, any, error) {
	if args != "" {
		return o.stopTask(args)
	}
	var tasks []Status
	if turn := o.session.Turn(); turn != nil {
		tasks = o.tasksOf(turn.Agent).List()
	}
	text := ""
	listed := []listedTask{}
	for _, task := range tasks {
		waiting := o.session.Requests.WaitingBelow(task.ID)
		listed = append(listed, listedTask{task, waiting})
		text += fmt.Sprintf("%s    cost: %s; waits for: %s\n", Describe([]Status{task}), ext.Dollars(task.CostUSD), cmp.Or(strings.Join(waiting, ", "), "nothing"))
	}
	return cmp.Or(text, Describe(nil)), listed, nil
}
