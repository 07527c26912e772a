//go:build interop

package dialects_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// actionCommit is that of github.com/anthropics/claude-code-action whose test workflows are run.
const actionCommit = "24dcd50c0568f0fc9e9211213a4fd2d9eb15c4e0"

type workflowStep struct {
	ID, Name, Uses, Run string
	With, Env           map[string]string
}

// A job plays the steps of one of the action's workflows, as a runner would.
type job struct {
	t       *testing.T
	project *bt.Project
	// action is the folder of the base action, and entry the step of its action.yml that runs the agent.
	action string
	entry  workflowStep
	// values are those of the expressions, such as steps.ID.outputs.NAME.
	values map[string]string
}

func newJob(t *testing.T, p *bt.Project, model *modeltest.Server, checkout, bin string) *job {
	var action struct {
		Runs struct{ Steps []workflowStep }
	}
	dir := filepath.Join(checkout, "base-action")
	readYAML(t, filepath.Join(dir, "action.yml"), &action)
	p.Env = p.Env.With("PATH", bin+":"+p.Env.Get("PATH")).With("RUNNER_TEMP", p.Home).With("DO_NOT_TRACK", "1")
	values := map[string]string{"github.workspace": checkout, "env.ANTHROPIC_BASE_URL": model.URL}
	return &job{t: t, project: p, action: dir, entry: action.Runs.Steps[len(action.Runs.Steps)-1], values: values}
}

func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// expand knows names, 'text' and ||, which is all that a step needs here. Any other expression is empty.
func (j *job) expand(text string) string {
	return regexp.MustCompile(`\$\{\{.*?\}\}`).ReplaceAllStringFunc(text, func(expression string) string {
		for choice := range strings.SplitSeq(strings.Trim(expression, "${}"), "||") {
			choice = strings.TrimSpace(choice)
			if literal, isText := strings.CutPrefix(choice, "'"); isText {
				return strings.TrimSuffix(literal, "'")
			} else if j.values[choice] != "" {
				return j.values[choice]
			}
		}
		return ""
	})
}

func (j *job) run(step workflowStep, environ env.List) {
	j.t.Helper()
	for name, value := range step.Env {
		environ = environ.With(name, j.expand(value))
	}
	program(j.t, j.project.Dir, environ, "bash", "-eo", "pipefail", "-c", j.expand(step.Run))
}

// useAction changes two inputs: the executable, and a key in place of the workflow's federation.
func (j *job) useAction(step workflowStep) {
	for name, value := range step.With {
		j.values["inputs."+name] = j.expand(value)
	}
	j.values["inputs.path_to_claude_code_executable"] = claudeLink(j.t)
	j.values["inputs.anthropic_api_key"] = modeltest.Key
	outputs := j.project.Write(filepath.Join(j.project.Home, "outputs"), "")
	environ := j.project.Env.With("GITHUB_ACTION_PATH", j.action).With("GITHUB_OUTPUT", outputs)
	for name, value := range step.Env {
		environ = environ.With(name, j.expand(value))
	}
	j.run(j.entry, environ)
	for _, output := range regexp.MustCompile(`(?m)^(\w+)<<.*\n(.*)\n`).FindAllStringSubmatch(j.project.Read(outputs), -1) {
		j.values["steps."+step.ID+".outputs."+output[1]] = output[2]
	}
}

// installAction checks the action out and installs what it needs. It returns the checkout and the folder of bun.
func installAction(t *testing.T) (checkout, bin string) {
	if runtime.GOOS+"/"+runtime.GOARCH != "linux/amd64" {
		t.Skip("the package of bun is that for linux/amd64")
	}
	checkout = t.TempDir()
	program(t, checkout, nil, "git", "init", "--quiet")
	repository := cmp.Or(os.Getenv("CLAUDE_CODE_ACTION_DIR"), "https://github.com/anthropics/claude-code-action")
	if out, err := exec.CommandContext(t.Context(), "git", "-C", checkout, "fetch", "--depth=1", repository, actionCommit).CombinedOutput(); err != nil {
		t.Fatalf("the action cannot be fetched; set CLAUDE_CODE_ACTION_DIR to a clone of it: %v\n%s", err, out)
	}
	program(t, checkout, nil, "git", "checkout", "--quiet", "FETCH_HEAD")
	for _, dir := range []string{"base-action", "base-action/test/mcp-test"} {
		// The optional dependencies are Claude Code itself.
		program(t, filepath.Join(checkout, dir), nil, "npm", "install", "--silent", "--ignore-scripts", "--no-package-lock", "--omit=optional", "--omit=dev")
	}
	return checkout, filepath.Join(bt.NPMPackage(t, "@oven/bun-linux-x64-baseline", "1.3.14"), "bin")
}

func TestInteropTheBaseActionPassesItsOwnWorkflows(t *testing.T) {
	t.Parallel()
	checkout, bin := installAction(t)
	t.Run("plugins", func(t *testing.T) { installsAPluginAndRunsItsCommand(t, checkout, bin) })

	echo := func(text string) modeltest.Reply {
		return modeltest.Use("run_shell_command", bt.Args{"command": "echo " + text})
	}
	list := modeltest.Use("list_files", bt.Args{})
	server := modeltest.Use("mcp__test-server__test_tool", bt.Args{})
	done := modeltest.Say("Done.")
	for name, replies := range map[string][]modeltest.Reply{
		"base-action/test-inline-prompt":                  {list, done},
		"base-action/test-prompt-file":                    {list, done},
		"settings/test-settings-inline-allow":             {echo("Hello from settings test"), done},
		"settings/test-settings-inline-deny":              {echo("$HOME"), done},
		"settings/test-settings-file-allow":               {echo("Hello from settings file test"), done},
		"settings/test-settings-file-deny":                {echo("$HOME"), done},
		"mcp-servers/test-mcp-integration":                {server, done},
		"mcp-servers/test-mcp-config-flag":                {server, done},
		"structured-output/test-basic-types":              {echo("test"), modeltest.Say(`{"text_field":"hello","number_field":42,"boolean_true":true,"boolean_false":false}`)},
		"structured-output/test-complex-types":            {echo("ready"), modeltest.Say(`{"items":["apple","banana","cherry"],"config":{"key":"value"},"empty_array":[]}`)},
		"structured-output/test-edge-cases":               {echo("test"), modeltest.Say(`{"zero":0,"empty_string":"","negative":-5,"decimal":3.14}`)},
		"structured-output/test-name-sanitization":        {echo("test"), modeltest.Say(`{"test-result":"passed","item_count":10}`)},
		"structured-output/test-execution-file-structure": {echo("complete"), modeltest.Say(`{"done":true}`)},
	} {
		t.Run(name, func(t *testing.T) {
			file, id, _ := strings.Cut(name, "/")
			var workflow struct {
				Jobs map[string]struct{ Steps []workflowStep }
			}
			readYAML(t, filepath.Join(checkout, ".github", "workflows", "test-"+file+".yml"), &workflow)
			p := bt.New(t, nil)
			s := modeltest.New(t, modeltest.Anthropic, replies...)
			j := newJob(t, p, s, checkout, bin)
			for _, step := range workflow.Jobs[id].Steps {
				if step.Uses == "./base-action" {
					j.useAction(step)
				} else if step.Run != "" && step.Name != "Install dependencies" {
					j.run(step, p.Env)
				}
			}
			if len(s.Requests()) < len(replies) {
				t.Errorf("the model was asked %d times, and has %d replies", len(s.Requests()), len(replies))
			}
		})
	}
}

func installsAPluginAndRunsItsCommand(t *testing.T, checkout, bin string) {
	p := bt.New(t, bt.Files{
		"market/.claude-plugin/marketplace.json": `{"name": "ours", "owner": {"name": "us"}, "plugins": [{"name": "kit", "source": "./kit"}]}`,
		"market/kit/.claude-plugin/plugin.json":  `{"name": "kit"}`,
		"market/kit/commands/ship.md":            "Ship it.",
	})
	s := modeltest.New(t, modeltest.Anthropic, modeltest.Say("Shipped."))
	j := newJob(t, p, s, checkout, bin)
	j.useAction(workflowStep{ID: "ship", With: map[string]string{"prompt": "/kit:ship", "plugin_marketplaces": "./market", "plugins": "kit@ours"}})
	bt.Equal(t, "conclusion", j.values["steps.ship.outputs.conclusion"], "success")
	bt.Contains(t, s.Requests()[0].Newest(), "Ship it.")
}
