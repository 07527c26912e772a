package runner_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAGoProgramCannotLoosenThePolicy(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"policy.toml":   "limits.max_turns = 1\nsandbox.allow_network = false\npolicy.allow_hooks = false\n",
		"replies.jsonl": `{"calls":[{"name":"list_files"}]}` + "\n" + quick + "\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	own := hook.HandlerFunc(func(context.Context, hook.Event) (hook.Reply, error) {
		t.Error("the program's hook ran")
		return hook.Reply{}, nil
	})
	config := runner.Config{
		Dir: t.TempDir(), Env: []string{"BLITZ_HOME=" + t.TempDir(), "BLITZ_POLICY=" + filepath.Join(dir, "policy.toml")}, Model: "script/" + filepath.Join(dir, "replies.jsonl"),
		MaxTurns: 50, Budget: limits.New(nil, limits.Caps{Steps: 50}), Hooks: []hook.Hook{{Event: hook.PreTool, Handler: own}}, AllowNetwork: true,
	}
	if _, err := runner.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "is not allowed") {
		t.Fatal(err)
	}
	config.AllowNetwork = false
	s, err := runner.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	s.Send(&streamio.User{Text: "Go."})
	s.CloseInput()
	if code := s.Run(streamio.SinkFunc(func(streamio.Event) error { return nil })); code != streamio.MaxTurns.ExitCode() {
		t.Errorf("exit code %d", code)
	}
}
