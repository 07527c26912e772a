package subagent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

type invokeArgs struct {
	Agent      string `json:"agent"`
	Prompt     string `json:"prompt"`
	Background bool   `json:"background"`
	Isolation  string `json:"isolation"`
	Model      string `json:"model"`
}

type taskArgs struct {
	ID          string  `json:"id"`
	WaitSeconds float64 `json:"wait_seconds"`
}

// Tools returns the tools that hand work to the agents. With chooseModel, a call can name its task's model.
func (t *Tasks) Tools(catalogue string, find func(name string) (*Definition, error), chooseModel bool) []tool.Tool {
	modelArgument := ""
	if chooseModel {
		modelArgument = `"model":{"type":"string","description":"haiku, sonnet or opus; only if you were told which"},`
	}
	plan := func(args invokeArgs) (*tool.Action, error) {
		if !chooseModel || args.Model == "inherit" {
			args.Model = ""
		}
		return t.planInvoke(find, args)
	}
	invoke := tool.Aliases{
		Names:    []string{"Task", "Agent"},
		Args:     map[string]string{"subagent_type": "agent", "run_in_background": "background"},
		Comments: []string{"description", "model"},
	}
	byID := map[string]string{"task_id": "id"}
	return []tool.Tool{
		tool.New("invoke_agent", "Hand a self-contained task to an agent, which sees only your prompt. Calls in one reply run together. Agents:"+catalogue,
			`{"type":"object","properties":{"agent":{"type":"string"},"prompt":{"type":"string"},"background":{"type":"boolean"},`+modelArgument+
				`"isolation":{"type":"string","enum":["worktree"]}},"required":["prompt"]}`, plan).WithAliases(invoke),
		forBackground(tool.New("list_tasks", "List background agents.", `{"type":"object","properties":{}}`, t.planList)),
		forBackground(tool.New("task_output", "Get a background agent's report.",
			`{"type":"object","properties":{"id":{"type":"string"},"wait_seconds":{"type":"number"}},"required":["id"]}`, t.planOutput)).WithAliases(tool.Aliases{Args: byID}),
		forBackground(tool.New("stop_task", "Stop a background agent.", `{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}`,
			t.planStop)).WithAliases(tool.Aliases{Names: []string{"TaskStop"}, Args: byID}),
	}
}

// startedOpening begins the result of a call that leaves an agent in the background.
const startedOpening = "Started as task "

// forBackground lists a tool only once there is a background agent to use it on, since few sessions start one.
func forBackground(t tool.Tool) tool.Tool {
	t.Unlisted = true
	t.ListWhen = func(message *model.Message) bool {
		result := message.Result()
		return result != nil && strings.HasPrefix(result.Output, startedOpening)
	}
	return t.AsInert()
}

func (t *Tasks) planInvoke(find func(name string) (*Definition, error), args invokeArgs) (*tool.Action, error) {
	agent, err := find(args.Agent)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(args.Prompt) == "" {
		return nil, fmt.Errorf("the prompt is empty; %s sees nothing else", agent.Name)
	}
	if args.Model != "" && provider.Unalias(args.Model) == args.Model {
		return nil, fmt.Errorf("the model %.40q is not haiku, sonnet or opus; leave it out for the agent's own", args.Model)
	}
	job := Job{Agent: agent, Prompt: args.Prompt, Model: args.Model, Isolated: args.Isolation == "worktree" || agent.Isolation == "worktree"}
	background := args.Background || agent.Background
	return &tool.Action{
		Effect: permission.Effect{Agent: agent.Name}, Detail: agent.Name + ": " + args.Prompt,
		Run: func(ctx context.Context) (tool.Result, error) {
			started, err := t.start(ctx, job, background)
			if err != nil {
				return tool.Result{}, err
			}
			if background {
				return tool.Result{Output: startedOpening + started.ID + ". You get its report when it ends, also if you answer before that."}, nil
			}
			<-started.done
			return t.collect(started)
		},
	}, nil
}

func (t *Tasks) planList(struct{}) (*tool.Action, error) {
	return &tool.Action{Run: func(context.Context) (tool.Result, error) {
		return tool.Result{Output: Describe(t.List())}, nil
	}}, nil
}

// Describe gives a line to each task.
func Describe(tasks []Status) string {
	if len(tasks) == 0 {
		return "There is no task in this turn."
	}
	var text strings.Builder
	for _, one := range tasks {
		fmt.Fprintf(&text, "%s %s, %s: %q\n", one.ID, one.Agent, one.State, one.Prompt)
	}
	return text.String()
}

func (t *Tasks) planOutput(args taskArgs) (*tool.Action, error) {
	return &tool.Action{Detail: args.ID, Run: func(context.Context) (tool.Result, error) {
		one, err := t.find(args.ID)
		if err != nil {
			return tool.Result{}, err
		}
		const longest = 24 * 60 * 60
		select {
		case <-one.done:
		case <-time.After(time.Duration(min(args.WaitSeconds, longest) * float64(time.Second))):
		}
		select {
		case <-one.done:
			return t.collect(one)
		default:
			return tool.Result{Output: "It is still running. To wait for it, just answer: you are called again with its report.", Waiting: args.WaitSeconds > 0}, nil
		}
	}}, nil
}

func (t *Tasks) planStop(args taskArgs) (*tool.Action, error) {
	return &tool.Action{Detail: args.ID, Run: func(context.Context) (tool.Result, error) {
		one, err := t.find(args.ID)
		if err != nil {
			return tool.Result{}, err
		}
		one.stop(errStopped)
		<-one.done
		result, _ := t.collect(one) // That it was stopped is what was asked for.
		return tool.Result{Output: strings.TrimSpace("It has ended. " + result.Output)}, nil
	}}, nil
}
