//go:build interop

package dialects_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// program runs one in dir. With no env, it has the test's own.
func program(t *testing.T, dir string, env []string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = env
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatalf("%v: %v", args, err)
	}
}

// pythonWithSDK returns an interpreter that has the Agent SDK.
func pythonWithSDK(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	program(t, dir, nil, "python3", "-m", "venv", "venv")
	python := filepath.Join(dir, "venv", "bin", "python")
	// Unlike its wheels, the package's source does not bundle Claude Code.
	program(t, dir, nil, python, "-m", "pip", "install", "--quiet", "--no-binary", "claude-agent-sdk", "claude-agent-sdk==0.2.205")
	return python
}

func TestInteropThePythonAgentSDKDrivesBlitz(t *testing.T) {
	t.Parallel()
	python := pythonWithSDK(t)
	link := filepath.Join(t.TempDir(), "blitz-claude")
	if err := os.Symlink(bt.Binary(t), link); err != nil {
		t.Fatal(err)
	}
	p := bt.New(t, nil)
	// It answers with the conversation so far, which shows what a session remembers.
	s := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		if r.Newest() == "Never stop." {
			return modeltest.Reply{Endless: true, DeltaBytes: 1000}
		}
		reply := modeltest.Reply{Text: r.Model, DeltaBytes: 3}
		for _, item := range r.Items {
			if !item.FromModel {
				reply.Text += " | " + item.Text
			}
		}
		return reply
	})
	cases, _ := filepath.Abs(filepath.Join("testdata", "agent_sdk.py"))
	program(t, p.Dir, append(p.Env.With("CLI_PATH", link).With("BLITZ_MODEL", s.Model()), s.Env()...), python, "-B", cases, "-v")
}

func TestInteropTheOfficialACPClientCompletesASession(t *testing.T) {
	t.Parallel()
	client, err := os.ReadFile(filepath.Join("testdata", "acp_client.mjs"))
	if err != nil {
		t.Fatal(err)
	}
	module := bt.New(t, bt.Files{"package.json": "{}", "client.mjs": string(client)})
	program(t, module.Dir, nil, "npm", "install", "--silent", "--ignore-scripts", "@agentclientprotocol/sdk@2.14.0", "zod@4")
	p := bt.New(t, bt.Files{"a.txt": "old\n"})
	p.Script(
		bt.Call("todo", bt.Args{"tasks": []object{{"content": "Edit", "status": "done"}}}).After("the selection"),
		bt.Call("edit_file", bt.Args{"path": "a.txt", "old_string": "old", "new_string": "new"}),
		bt.Call("ask_user_question", bt.Args{"question": "Which?", "options": []string{"a", "b"}}), bt.Say("Edited.").After("Answer: b"),
		bt.Shell("touch started; sleep 600"), bt.Say("Still here."))
	program(t, p.Dir, p.Env, "node", module.Path("client.mjs"), bt.Binary(t))
}
