package runner_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"os"
	"path/filepath"

	"google.golang.org/adk/v2/model"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// scratch returns the configuration of an empty workspace, with a scripted
// model. A real program passes os.Environ(), which holds its provider's key.
func scratch(replies string) (config runner.Config, remove func()) {
	root, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	config = runner.Config{Dir: filepath.Join(root, "project"), Env: []string{"BLITZ_HOME=" + filepath.Join(root, "home")}}
	config.Model = "script/" + filepath.Join(root, "replies.jsonl")
	os.Mkdir(config.Dir, 0o700)
	os.WriteFile(filepath.Join(root, "replies.jsonl"), []byte(replies), 0o600)
	return config, func() { os.RemoveAll(root) }
}

func ExampleExec() {
	config, remove := scratch(`{"text":"{\"safe\": true}"}`)
	defer remove()
	config.JSONSchema = `{"type":"object","properties":{"safe":{"type":"boolean"}},"required":["safe"]}`
	config.MaxCostUSD = 0.50

	result := runner.Exec(context.Background(), config, &streamio.User{Text: "Is this safe to merge?"}, nil)
	fmt.Println(result.Status, string(result.StructuredResult))
	// Output: success {"safe":true}
}

func ExampleSession_Events() {
	config, remove := scratch(`{"calls":[{"name":"write_file","args":{"path":"hello.txt","content":"hello\n"}}]}
		{"text":"Written."}`)
	defer remove()
	config.Attended = true // This program answers approvals.

	session, err := runner.Open(context.Background(), config)
	if err != nil {
		fmt.Println(err)
		return
	}
	session.Send(&streamio.User{Text: "Write a greeting."})
	for event := range session.Events() {
		switch event := event.(type) {
		case *streamio.ApprovalRequest:
			fmt.Println("approving", event.Tool, event.Detail)
			session.Send(&streamio.Approval{ID: event.ID, Decision: streamio.Once})
		case *streamio.Result:
			fmt.Println(event.Status, event.FilesChanged)
			session.CloseInput()
		}
	}
	// Output:
	// approving write_file hello.txt
	// success [hello.txt]
}

func ExampleConfig_tools() {
	config, remove := scratch(`{"calls":[{"name":"ticket","args":{"id":7}}]}
		{"expect":"Ticket 7 is open","text":"It is open."}`)
	defer remove()

	type args struct {
		ID int `json:"id"`
	}
	const schema = `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`
	config.Tools = []tool.Tool{tool.New("ticket", "Look up a ticket.", schema, func(a args) (*tool.Action, error) {
		// An action with no Effect could do anything, so it needs approval or a rule.
		return &tool.Action{Run: func(context.Context) (tool.Result, error) {
			return tool.Result{Output: fmt.Sprintf("Ticket %d is open.", a.ID)}, nil
		}}, nil
	})}
	config.Allow = []string{"ticket"}

	fmt.Println(runner.Exec(context.Background(), config, &streamio.User{Text: "Is ticket 7 open?"}, nil).Result)
	// Output: It is open.
}

// lister is an ADK model that lists the workspace, and then repeats what it saw.
type lister struct{}

func (lister) Name() string { return "lister" }

func (lister) GenerateContent(_ context.Context, request *model.LLMRequest, _ bool) iter.Seq2[*model.LLMResponse, error] {
	content := genai.NewContentFromFunctionCall("glob", map[string]any{"pattern": "*"}, genai.RoleModel)
	if seen := request.Contents[len(request.Contents)-1].Parts[0].FunctionResponse; seen != nil {
		content = genai.NewContentFromText(fmt.Sprint("I saw ", seen.Response["output"]), genai.RoleModel)
	}
	usage := &genai.GenerateContentResponseUsageMetadata{PromptTokenCount: 1000, CandidatesTokenCount: 100}
	return func(yield func(*model.LLMResponse, error) bool) {
		yield(&model.LLMResponse{Content: content, UsageMetadata: usage}, nil)
	}
}

func ExampleConfig_llm() {
	config, remove := scratch("")
	defer remove()
	os.WriteFile(filepath.Join(config.Dir, "go.mod"), nil, 0o600)
	config.Model = ""
	config.LLM = lister{}
	config.PriceAs = "claude-sonnet-5-5"

	result := runner.Exec(context.Background(), config, &streamio.User{Text: "What is here?"}, nil)
	fmt.Printf("$%.3f for: %s", *result.CostUSD, result.Result)
	// Output: $0.006 for: I saw go.mod
}
