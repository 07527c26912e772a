//go:build interop

package harbor_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/goccy/go-json"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

const harborVersion = "0.26.0"

func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// install puts Harbor and the linters into the user's cache, once, and returns their folder.
func install(t *testing.T) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "blitz-interop", "harbor-"+harborVersion)
	if _, err := os.Stat(filepath.Join(dir, "bin", "harbor")); err != nil {
		python := filepath.Join(bt.CondaPackage(t, "python", "3.12"), "bin", "python")
		run(t, nil, python, "-m", "venv", dir)
		run(t, nil, filepath.Join(dir, "bin", "pip"), "install", "--quiet", "--no-compile", "harbor=="+harborVersion, "mypy==2.5.0", "ruff==0.17.8")
	}
	return filepath.Join(dir, "bin")
}

func TestInteropTheAdapterIsTypedAndLinted(t *testing.T) {
	bin := install(t)
	run(t, nil, filepath.Join(bin, "ruff"), "check", "--no-cache", ".")
	run(t, nil, filepath.Join(bin, "ruff"), "format", "--no-cache", "--diff", "blitz_agent.py", "testdata")
	run(t, nil, filepath.Join(bin, "mypy"), "--cache-dir", filepath.Join(bin, "..", "mypy-cache"), "blitz_agent.py")
}

// A trial is what Harbor recorded of one task.
type trial struct {
	dir   string
	Agent struct {
		Input    int64                   `json:"n_input_tokens"`
		Output   int64                   `json:"n_output_tokens"`
		CostUSD  float64                 `json:"cost_usd"`
		Metadata struct{ Status string } `json:"metadata"`
	} `json:"agent_result"`
	Verifier struct {
		Rewards struct{ Reward float64 }
	} `json:"verifier_result"`
	Exception struct {
		Type    string `json:"exception_type"`
		Message string `json:"exception_message"`
	} `json:"exception_info"`
}

// runTask has Harbor run the task, and its own validator read the trajectory.
func runTask(t *testing.T, server *modeltest.Server, flags ...string) trial {
	t.Helper()
	bin := install(t)
	bwrap := filepath.Join(bt.CondaPackage(t, "bubblewrap", "0.11"), "bin")
	here, _ := os.Getwd()
	home := t.TempDir()
	env := append(server.Env(), "HOME="+home, "PATH="+bwrap+":/usr/bin:/bin", "PYTHONPATH="+here+":"+filepath.Join(here, "testdata"),
		"PYTHONPYCACHEPREFIX="+filepath.Join(bin, "..", "bytecode"), "HARBOR_TELEMETRY=off", "LITELLM_LOCAL_MODEL_COST_MAP=True")
	out := run(t, env, filepath.Join(bin, "harbor"), append([]string{
		"run", "--path", "testdata/task", "--agent", "blitz_agent:Blitz", "--env", "bubblewrap:Bubblewrap", "--model", server.Model(),
		"--ak", "binary=" + bt.Binary(t), "--jobs-dir", home, "--job-name", "job", "--yes",
	}, flags...)...)
	results, _ := filepath.Glob(filepath.Join(home, "job", "*", "result.json"))
	if len(results) != 1 {
		t.Fatalf("Harbor made %d trials:\n%s", len(results), out)
	}
	got := trial{dir: filepath.Dir(results[0])}
	if err := json.Unmarshal([]byte(got.read(t, "result.json")), &got); err != nil {
		t.Fatal(err)
	}
	t.Logf("%+v", got)
	run(t, env, filepath.Join(bin, "python"), "-m", "harbor.utils.trajectory_validator", filepath.Join(got.dir, "agent", "trajectory.json"))
	return got
}

func (r trial) read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestInteropHarborRunsATaskAndAcceptsTheTrajectory(t *testing.T) {
	server := modeltest.New(t, modeltest.Anthropic,
		modeltest.Use("invoke_agent", bt.Args{"agent": "explorer", "prompt": "What is in /etc/greeting.conf?"}),
		modeltest.Use("grep", bt.Args{"pattern": "greeting", "path": "/etc"}),
		modeltest.Say("It says goodbye."),
		modeltest.Use("read_file", bt.Args{"path": "/etc/greeting.conf"}),
		modeltest.Use("write_file", bt.Args{"path": "/etc/greeting.conf", "content": "greeting = hello\n"}),
		modeltest.Use("write_file", bt.Args{"path": "/srv/notes/status", "content": "done\n"}),
		modeltest.Use("run_shell_command", bt.Args{"command": "env; wc -c /srv/notes/status"}),
		modeltest.Say("Done."),
	)
	got := runTask(t, server, "--ak", "disable_web_search=true", "--ak", "reasoning_effort=low")
	bt.Equal(t, "the exception", got.Exception.Message, "")
	bt.Equal(t, "the reward", got.Verifier.Rewards.Reward, 1)
	bt.Equal(t, "the status", got.Agent.Metadata.Status, "success")
	billed := server.Ledger()
	bt.Equal(t, "the input tokens", got.Agent.Input, billed.Input+billed.CachedInput+billed.CacheWrite)
	bt.Equal(t, "the output tokens", got.Agent.Output, billed.Output)
	bt.Equal(t, "whether it has a cost", got.Agent.CostUSD > 0, true)
	trajectory := got.read(t, "agent/trajectory.json")
	bt.Contains(t, trajectory, "subagent_trajectory_ref", "5 /srv/notes/status")
	bt.Lacks(t, trajectory+got.read(t, "agent/blitz.jsonl"), modeltest.Key, `"is_error": true`)
}

func TestInteropHarborsDeadlineEndsBlitzAndKeepsTheTrajectory(t *testing.T) {
	server := modeltest.New(t, modeltest.Anthropic, modeltest.Use("run_shell_command", bt.Args{"command": "sleep 100"}))
	got := runTask(t, server, "--agent-timeout-multiplier", "0.03")
	bt.Equal(t, "the exception", got.Exception.Type, "AgentTimeoutError")
	bt.Contains(t, got.read(t, "agent/blitz.jsonl"), `"status":"interrupted"`)
}

func TestInteropHarborHearsOfAProvidersFailure(t *testing.T) {
	got := runTask(t, modeltest.New(t, modeltest.Anthropic, modeltest.Reply{Status: 401, Error: "the key was revoked"}))
	bt.Contains(t, got.Exception.Message, "the key was revoked")
	bt.Equal(t, "the reward", got.Verifier.Rewards.Reward, 0)
}
