//go:build interop

package plugins

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// checkout returns one of Anthropic's repositories: the folder in a variable, or
// else a clone of the commit that these tests were written for.
func checkout(t *testing.T, variable, name, commit string) string {
	if dir := os.Getenv(variable); dir != "" {
		return dir
	}
	dir := t.TempDir()
	for _, words := range [][]string{{"init"}, {"fetch", "--depth=1", "https://github.com/anthropics/" + name, commit}, {"checkout", "FETCH_HEAD"}} {
		if out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, words...)...).CombinedOutput(); err != nil {
			t.Fatalf("%s cannot be cloned; set %s to a checkout of it: %v\n%s", name, variable, err, out)
		}
	}
	return dir
}

func TestInteropOfficialPlugins(t *testing.T) {
	dir := checkout(t, "CLAUDE_PLUGINS_OFFICIAL_DIR", "claude-plugins-official", "340e33aef211d95769d252324854497af871dafe")
	t.Run("load", func(t *testing.T) { eachLoads(t, dir) })
	for name, job := range jobs() {
		t.Run("work/"+name, func(t *testing.T) { job(newJob(t, dir, name)) })
	}
}

func TestInteropPluginsOfClaudeCodesRepository(t *testing.T) {
	dir := checkout(t, "CLAUDE_CODE_REPOSITORY_DIR", "claude-code", "5cfc0a1905ce0c0a9bd81d8a90fe6b62ff614357")
	t.Run("load", func(t *testing.T) { eachLoads(t, dir) })
	for _, name := range []string{"commit-commands", "code-review", "feature-dev"} {
		t.Run("work/"+name, func(t *testing.T) { jobs()[name](newJob(t, dir, name)) })
	}
}

// eachLoads installs each plugin that a marketplace holds itself. Those that need no
// network then run each of their commands, skills and agents.
func eachLoads(t *testing.T, dir string) {
	var marketplace struct {
		Name    string
		Plugins []struct {
			Name   string
			Source any
		}
	}
	if err := json.Unmarshal([]byte(newWorld(t, nil).Read(filepath.Join(dir, ".claude-plugin/marketplace.json"))), &marketplace); err != nil {
		t.Fatal(err)
	}
	for _, entry := range marketplace.Plugins {
		folder, isHere := entry.Source.(string)
		if !isHere {
			continue
		}
		t.Run(entry.Name, func(t *testing.T) {
			w := inParallel(t, nil)
			w.plugin("marketplace", "add", dir)
			review := w.install(entry.Name + "@" + marketplace.Name)
			lacks(t, review, "Will not load", "It adds nothing")
			// Each server is remote, or is downloaded as it starts. That hook installs a package.
			if strings.Contains(review, "\n  MCP server ") || strings.Contains(review, "ensure_agent_sdk.py") {
				t.Log("installed, and not run: it needs the network")
				return
			}
			w.runsAllOf(entry.Name, filepath.Join(dir, folder))
		})
	}
}

func (w world) runsAllOf(name, dir string) {
	w.Commit()
	w.Script(say("ok"))
	lacks(w.t, w.Exec("Hello.").WantCode(0).Notices(), "file_ignored", "plugin_ignored", "hook_failed")
	for _, pattern := range []string{"commands/*.md", "skills/*/SKILL.md", "agents/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range paths {
			full := name + ":" + strings.TrimSuffix(filepath.Base(strings.TrimSuffix(path, "/SKILL.md")), ".md")
			switch {
			case strings.HasPrefix(pattern, "agents"):
				w.Exec("--agent", full, "Hello.").Want(streamio.Success)
			case strings.HasSuffix(full, ":ralph-loop"):
				// Its script keeps its state in .claude, which no command may write to.
				contains(w.t, w.Exec("/"+full+" this").Want(streamio.Blocked).Error, "cannot work in Blitz")
			default:
				out := w.Exec("/" + full + " this")
				out.Want(streamio.Success)
				lacks(w.t, out.Notices(), "no_command")
			}
		}
	}
}

// A job is a repository in which a plugin works from its own folder, in the default mode and with no rule.
type job struct {
	world
	plugin string
	model  *modeltest.Server
}

func newJob(t *testing.T, dir, name string) *job {
	w := inParallel(t, files{"sum.py": "def add(a, b):\n    return a + b\n", "CLAUDE.md": "# Sums\n"})
	w.Commit()
	w.Git("config", "user.name", "Test")
	w.Git("config", "user.email", "test@example.com")
	return &job{world: w, plugin: filepath.Join(dir, "plugins", name)}
}

// run has the model give the replies and then answer. Every call must succeed.
func (j *job) run(prompt string, replies ...modeltest.Reply) *blitztest.Output {
	j.t.Helper()
	out := j.try([]string{prompt}, replies...)
	for _, result := range blitztest.All[*streamio.ToolResult](out) {
		if result.IsError {
			j.t.Errorf("%s failed: %s", result.Name, result.Output)
		}
	}
	return out
}

func (j *job) try(words []string, replies ...modeltest.Reply) *blitztest.Output {
	j.t.Helper()
	j.model = modeltest.Serve(j.t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		if r.Index < len(replies) {
			return replies[r.Index]
		}
		return modeltest.Say("Done.")
	})
	j.Env = append(j.Env, j.model.Env()...)
	out := j.Exec(append([]string{"--plugin-dir", j.plugin}, words...)...)
	out.Want(streamio.Success)
	return out
}

func (j *job) request(i int) *modeltest.Request { return j.model.Requests()[i] }

// stubGH puts a gh on the PATH that shows one pull request, and keeps a comment in a file.
func (j *job) stubGH() {
	j.Write("bin/gh", "#!/bin/sh\ncase $2 in\ndiff) echo '+    return a - b';;\ncomment) echo \"$5\" > comment.txt;;\n*) echo 'state: OPEN';;\nesac\n")
	j.Setenv("PATH", j.Path("bin")+":"+j.Env.Get("PATH"))
}

func bash(command string) modeltest.Reply { return modeltest.Use("Bash", args{"command": command}) }

func task(agent, prompt string) modeltest.Reply {
	return modeltest.Use("Task", args{"subagent_type": agent, "description": "A step", "prompt": prompt, "model": "haiku"})
}

func skill(name string) modeltest.Reply { return modeltest.Use("Skill", args{"skill": name}) }

func readFile(path string) modeltest.Reply { return modeltest.Use("Read", args{"file_path": path}) }

func edit(path, old, text string) modeltest.Reply {
	return modeltest.Use("Edit", args{"file_path": path, "old_string": old, "new_string": text})
}

func jobs() map[string]func(*job) {
	answer := modeltest.Say
	return map[string]func(*job){
		"commit-commands": func(j *job) {
			j.Write("sum.py", "def add(a, b):\n    return b + a\n")
			j.run("/commit", bash("git add sum.py && git commit -m \"$(cat <<'EOF'\nSwap the terms\nEOF\n)\""))
			contains(j.t, j.request(0).Newest(), "+    return b + a", "Current branch: main", "Add the files")
			lacks(j.t, j.request(0).Newest(), "!`")
			blitztest.Equal(j.t, "the log", j.Git("log", "--format=%s"), "Swap the terms\nAdd the files")
			blitztest.Equal(j.t, "the status", j.Git("status", "--short"), "")
		},
		"code-review": func(j *job) {
			j.stubGH()
			j.run("/code-review:code-review 7", task("general-purpose", "Find bugs in 7."),
				bash("gh pr view 7"), bash("gh pr diff 7"), readFile("CLAUDE.md"), answer("add subtracts"),
				bash("gh pr comment 7 --body 'Found 1 issue'"))
			contains(j.t, j.request(0).Newest(), "ARGUMENTS: 7")
			contains(j.t, j.request(3).Newest(), "return a - b")
			contains(j.t, j.request(5).Newest(), "add subtracts")
			blitztest.Equal(j.t, "the comment", j.Read("comment.txt"), "Found 1 issue\n")
		},
		"feature-dev": func(j *job) {
			out := j.try([]string{"--permission-mode", "accept-edits", "/feature-dev:feature-dev subtraction"},
				task("feature-dev:code-explorer", "Trace add."), readFile("sum.py"), edit("sum.py", "a + b", "0"), answer("add is in sum.py"),
				readFile("sum.py"), edit("sum.py", "a + b\n", "a + b\ndef sub(a, b):\n    return a - b\n"))
			contains(j.t, j.request(0).Newest(), "Initial request: subtraction")
			contains(j.t, j.request(1).System, "expert code analyst")
			blitztest.Equal(j.t, "the explorer's denials", len(blitztest.One[*streamio.Result](out).Denials), 1)
			contains(j.t, j.Read("sum.py"), "a + b", "def sub")
		},
		"pr-review-toolkit": func(j *job) {
			j.stubGH()
			j.run("/pr-review-toolkit:review-pr errors", bash("gh pr view"),
				task("pr-review-toolkit:silent-failure-hunter", "Check the diff."), bash("gh pr diff"), answer("no silent failure"))
			contains(j.t, j.request(0).Newest(), `"errors"`)
			contains(j.t, j.request(2).System, "error handling auditor")
			contains(j.t, j.request(4).Newest(), "no silent failure")
		},
		"code-simplifier": func(j *job) {
			j.try([]string{"--permission-mode", "accept-edits", "Simplify it."},
				task("code-simplifier:code-simplifier", "Simplify sum.py."), readFile("sum.py"), edit("sum.py", "a + b", "sum((a, b))"))
			contains(j.t, j.request(1).System, "code simplification specialist")
			contains(j.t, j.request(1).Model, "opus")
			contains(j.t, j.Read("sum.py"), "sum((a, b))")
		},
		"claude-md-management": func(j *job) {
			j.run("/revise-claude-md", readFile("CLAUDE.md"), edit("CLAUDE.md", "# Sums\n", "# Sums\nRun pytest.\n"))
			contains(j.t, j.Read("CLAUDE.md"), "Run pytest.")
		},
		"hookify": func(j *job) {
			j.Write(".claude/hookify.rm.local.md", j.Read(filepath.Join(j.plugin, "examples/dangerous-rm.local.md")))
			out := j.try([]string{"--allow", "shell", "Clean up."}, bash("rm -rf sum.py"), bash("touch kept"))
			contains(j.t, out.Stdout, "Dangerous rm command detected")
			lacks(j.t, out.Notices(), "hook_failed")
			if !j.Exists("sum.py") || !j.Exists("kept") {
				j.t.Errorf("the rule should stop rm alone:\n%s", out)
			}
		},
		"explanatory-output-style": func(j *job) {
			j.run("Explain add.")
			contains(j.t, string(j.request(0).Body), "'explanatory' output style")
		},
		"learning-output-style": func(j *job) {
			j.run("Teach me.")
			contains(j.t, string(j.request(0).Body), "'learning' output style")
		},
		"frontend-design": func(j *job) {
			j.run("Make a page.", skill("frontend-design:frontend-design"))
			contains(j.t, j.request(0).System, "- frontend-design:frontend-design: ")
			lines := strings.Split(strings.TrimSpace(j.Read(filepath.Join(j.plugin, "skills/frontend-design/SKILL.md"))), "\n")
			contains(j.t, j.request(1).Newest(), lines[len(lines)-1])
		},
		"plugin-dev": func(j *job) {
			j.Write("hook.sh", "#!/bin/bash\nset -euo pipefail\ninput=$(cat)\nexit 0\n")
			j.run("Lint my hook.", skill("plugin-dev:hook-development"),
				modeltest.Use("run_skill_script", args{"skill": "plugin-dev:hook-development", "script": "scripts/hook-linter.sh", "args": []string{"hook.sh"}}))
			contains(j.t, j.request(2).Newest(), "Linting: hook.sh")
		},
		"playground": func(j *job) {
			out := j.try([]string{"--allow", "shell(cat *)", "Make a playground."}, skill("playground:playground"), bash(`cat "$TMPDIR"/skill-*/templates/data-explorer.md`))
			template := j.Read(filepath.Join(j.plugin, "skills/playground/templates/data-explorer.md"))
			if !slices.ContainsFunc(out.ToolOutputs(), func(text string) bool { return strings.Contains(text, template[:200]) }) {
				j.t.Errorf("the agent could not read the skill's template:\n%s", out)
			}
		},
	}
}
