package adk_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/agent/llmagent"
	"google.golang.org/adk/v2/agent/workflowagents/sequentialagent"
	"google.golang.org/adk/v2/plugin"
	adkrunner "google.golang.org/adk/v2/runner"
	adktool "google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/functiontool"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/adk"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// scratch returns the configuration of an empty workspace, with a scripted
// model. A real program passes os.Environ(), which holds its provider's key.
func scratch(replies string) (config runner.Config, remove func()) {
	root := must(os.MkdirTemp("", "example"))
	config = runner.Config{Dir: filepath.Join(root, "project"), Env: []string{"BLITZ_HOME=" + filepath.Join(root, "home")}}
	config.Model = "script/" + filepath.Join(root, "replies.jsonl")
	os.Mkdir(config.Dir, 0o700)
	os.WriteFile(filepath.Join(root, "replies.jsonl"), []byte(replies), 0o600)
	return config, func() { os.RemoveAll(root) }
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

type ticket struct {
	ID    int64  `json:"id"`
	State string `json:"state,omitempty"`
}

// ticketTool is an ordinary ADK tool, which finds or leaves a ticket in a state.
func ticketTool(name, state string) adktool.Tool {
	return must(functiontool.New(functiontool.Config{Name: name, Description: "Work on a ticket."},
		func(_ agent.Context, t ticket) (ticket, error) { return ticket{ID: t.ID, State: state}, nil }))
}

// onTracker tells the rules what each of those tools does.
func onTracker(name string, _ map[string]any) permission.Effect {
	return permission.Effect{Host: "tracker.example", Submits: name != "get_ticket"}
}

// printResults prints the result of each call.
var printResults = streamio.SinkFunc(func(event streamio.Event) error {
	if result, ok := event.(*streamio.ToolResult); ok && result.Denied {
		fmt.Println(result.Name, "is denied")
	} else if ok {
		fmt.Println(result.Name, result.Output)
	}
	return nil
})

func ExampleTool() {
	config, remove := scratch(`{"calls":[{"name":"get_ticket","args":{"id":7}}]}
		{"text":"It is open."}`)
	defer remove()
	config.Tools = []tool.Tool{must(adk.Tool(ticketTool("get_ticket", "open"), nil))}
	config.Allow = []string{"get_ticket"} // Its effect is unknown, so it would ask.

	fmt.Println(runner.Exec(context.Background(), config, &streamio.User{Text: "Is ticket 7 open?"}, printResults).Result)
	// Output:
	// get_ticket {"id":7,"state":"open"}
	// It is open.
}

// tracker is an ordinary ADK toolset.
type tracker struct{}

func (tracker) Name() string { return "tracker" }

func (tracker) Tools(agent.ReadonlyContext) ([]adktool.Tool, error) {
	return []adktool.Tool{ticketTool("get_ticket", "open"), ticketTool("close_ticket", "closed")}, nil
}

func ExampleToolset() {
	config, remove := scratch(`{"calls":[{"name":"get_ticket","args":{"id":7}},{"name":"close_ticket","args":{"id":7}}]}
		{"text":"It is open, and I may not close it."}`)
	defer remove()
	config.Tools = must(adk.Toolset(context.Background(), tracker{}, onTracker))
	config.Allow = []string{"web(tracker.example)"}
	config.PermissionMode = "plan"

	runner.Exec(context.Background(), config, &streamio.User{Text: "Close ticket 7."}, printResults)
	// Output:
	// get_ticket {"id":7,"state":"open"}
	// close_ticket is denied
}

func ExampleSubAgent() {
	// The session's model writes the sub-agent's two replies as well.
	config, remove := scratch(`{"calls":[{"name":"invoke_agent","args":{"agent":"triager","prompt":"Look at ticket 7."}}]}
		{"expect":"Look at ticket 7.","calls":[{"name":"get_ticket","args":{"id":7}}]}
		{"expect":"open","text":"Ticket 7 needs a fix."}
		{"text":"This fourth step is past the cap."}`)
	defer remove()
	triager := must(llmagent.New(llmagent.Config{
		Name:        "triager",
		Description: "says what a ticket needs",
		Model:       adk.Model(),
		Tools:       []adktool.Tool{ticketTool("get_ticket", "open")},
	}))
	config.Agents = []runner.Agent{adk.SubAgent(triager, onTracker)}
	config.Allow = []string{"web(tracker.example)"}
	config.MaxTurns = 3

	fmt.Println(runner.Exec(context.Background(), config, &streamio.User{Text: "Triage."}, printResults).Status)
	// Output:
	// get_ticket {"id":7,"state":"open"}
	// invoke_agent Ticket 7 needs a fix.
	// max_turns
}

func Example_plugin() {
	config, remove := scratch(`{"calls":[{"name":"glob","args":{"pattern":"*.mod"}}]}
		{"text":"It is a Go module."}`)
	defer remove()
	os.WriteFile(filepath.Join(config.Dir, "go.mod"), nil, 0o600)
	config.ADKPlugins = []*plugin.Plugin{must(plugin.New(plugin.Config{
		Name: "printer",
		AfterToolCallback: func(_ agent.Context, t adktool.Tool, args, result map[string]any, _ error) (map[string]any, error) {
			fmt.Println(t.Name(), args["pattern"], "gave", result["output"])
			return nil, nil
		},
	}))}

	runner.Exec(context.Background(), config, &streamio.User{Text: "What is here?"}, nil)
	// Output: glob *.mod gave go.mod
}

func ExampleNewAgent() {
	coding, remove := scratch(`{"calls":[{"name":"write_file","args":{"path":"hello.txt","content":"hello\n"}}]}
		{"text":"Written."}`)
	defer remove()
	coding.PermissionMode = "accept-edits"
	reviewing, remove := scratch(`{"expect":"the agent coder said:\nWritten.","text":"Approved."}`)
	defer remove()
	reviewing.Dir = coding.Dir

	pipeline := must(sequentialagent.New(sequentialagent.Config{AgentConfig: agent.Config{
		Name: "pipeline",
		SubAgents: []agent.Agent{
			must(adk.NewAgent(adk.AgentConfig{Name: "coder", Runner: coding})),
			must(adk.NewAgent(adk.AgentConfig{Name: "reviewer", Runner: reviewing})),
		},
	}}))
	prompt := genai.NewContentFromText("Write a greeting.", genai.RoleUser)
	streaming := agent.RunConfig{StreamingMode: agent.StreamingModeSSE}
	for event, err := range must(adkrunner.NewInMemory("app", pipeline)).Run(context.Background(), "me", "one", prompt, streaming) {
		if err != nil {
			fmt.Println(err)
			return
		}
		switch part := event.Content.Parts[0]; {
		case event.Partial:
			fmt.Println(event.Author, "types", part.Text)
		case part.FunctionCall != nil:
			fmt.Println(event.Author, "calls", part.FunctionCall.Name)
		case event.IsFinalResponse():
			fmt.Println(event.Author, "answers", part.Text)
		}
	}
	// Output:
	// coder calls write_file
	// coder types Written.
	// coder answers Written.
	// reviewer types Approved.
	// reviewer answers Approved.
}
