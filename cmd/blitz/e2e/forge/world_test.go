// Package forge_test runs the real binary as a pipeline would, against fake
// forges with real git remotes.
package forge_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

type (
	files = map[string]string
	args  = map[string]any
)

const (
	writer   = forgetest.Writer
	stranger = forgetest.Stranger
)

var (
	contains = blitztest.Contains
	lacks    = blitztest.Lacks
	say      = modeltest.Say
)

// observers are told of each forge when its test ends.
var observers sync.Map

// A world is a forge, and a runner with a checkout of its main branch.
type world struct {
	*forgetest.Forge
	t       testing.TB
	project *blitztest.Project
	// before, if set, runs while the model "thinks" about the reply with this index.
	before func(reply int)
}

func newWorld(t testing.TB, kind forgetest.Kind, more files, cloneFlags ...string) *world {
	all := files{"sum.txt": "one\ntwo\nthree\n", "check.sh": "grep -q fixed sum.txt\n"}
	for name, content := range more {
		all[name] = content
	}
	if cloneFlags == nil {
		cloneFlags = []string{"--depth=1"}
	}
	forge := forgetest.New(t, kind, all)
	w := newRunner(t, forge, append(cloneFlags, "file://"+forge.Path())...)
	t.Cleanup(func() {
		observers.Range(func(prefix, observe any) bool {
			if strings.HasPrefix(t.Name(), prefix.(string)) {
				observe.(func(*forgetest.Forge))(w.Forge)
			}
			return true
		})
	})
	return w
}

// newRunner gives a forge another runner. clone are the arguments of its git clone.
func newRunner(t testing.TB, forge *forgetest.Forge, clone ...string) *world {
	w := &world{Forge: forge, t: t, project: blitztest.New(t, nil)}
	w.project.Git(slices.Concat([]string{"clone", "--quiet", "--template="}, clone, []string{"."})...)
	w.project.Setenv("RUNNER_TEMP", filepath.Dir(w.project.Write(filepath.Join(w.project.Home, "_temp", "event.json"), "")))
	w.project.Setenv("BLITZ_MAX_RETRIES", "0")
	return w
}

func onBoth(t *testing.T, more files, test func(t *testing.T, w *world)) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, kind forgetest.Kind) { test(t, newWorld(t, kind, more)) })
}

func on(t *testing.T, kind forgetest.Kind, more files) *world {
	t.Parallel()
	return newWorld(t, kind, more)
}

// set gives the job options, as names and values.
func (w *world) set(options ...string) {
	for pair := range slices.Chunk(options, 2) {
		w.project.Setenv(w.Option(pair[0]), pair[1])
	}
}

// A job is a finished run.
type job struct {
	*blitztest.Output
	t        testing.TB
	outputs  map[string]string
	summary  string
	requests []*modeltest.Request
}

// model serves the replies, and fails the test if one is missing.
func (w *world) model(replies ...modeltest.Reply) *modeltest.Server {
	return modeltest.Serve(w.t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
		if w.before != nil {
			w.before(r.Index)
		}
		if r.Index >= len(replies) {
			w.t.Errorf("the model was asked once too often, after: %s", r.Newest())
			return say("Unexpected.")
		}
		return replies[r.Index]
	})
}

// run runs the job with a model that has these replies. With none, it must spend nothing.
func (w *world) run(event forgetest.Event, replies ...modeltest.Reply) *job {
	w.t.Helper()
	model := w.model(replies...)
	j := w.runWith(slices.Concat(model.Env(), event))
	if j.requests = model.Requests(); len(j.requests) < len(replies) {
		w.t.Fatalf("the model was asked %d times of %d\n%s", len(j.requests), len(replies), j)
	}
	return j
}

func (w *world) runWith(variables env.List) *job { return w.start(variables)() }

// start starts the job, and returns a function that sends it signals and waits for its end.
func (w *world) start(variables env.List) func(...os.Signal) *job {
	dir := w.project.Env.Get("RUNNER_TEMP")
	saved := w.project.Env
	// As on a runner, the step's files exist before it starts, and belong to its user.
	w.project.Write(filepath.Join(dir, "output"), "")
	w.project.Write(filepath.Join(dir, "summary"), "")
	if event := variables.Get("GITHUB_EVENT_PATH"); event != "" {
		variables = variables.With("GITHUB_EVENT_PATH", w.project.Write(filepath.Join(dir, "event.json"), w.project.Read(event)))
	}
	w.project.Env = slices.Concat(saved, variables, env.List{"GITHUB_OUTPUT=" + filepath.Join(dir, "output"), "GITHUB_STEP_SUMMARY=" + filepath.Join(dir, "summary")})
	w.Do(func() {}) // orders the test's writes before the fake's reads
	live := w.project.Start(w.Command()...)
	w.project.Env = saved
	return func(signals ...os.Signal) *job {
		for _, signal := range signals {
			live.Signal(signal)
		}
		j := &job{Output: live.Finish(), t: w.t}
		if w.Kind == forgetest.GitHub {
			summary, _ := os.ReadFile(filepath.Join(dir, "summary"))
			j.outputs = readOutputs(w.t, filepath.Join(dir, "output"))
			j.summary = string(summary)
		} else if err := json.Unmarshal([]byte(w.project.Read("blitz-artifacts/outputs.json")), &j.outputs); err != nil {
			w.t.Fatal(err)
		} else {
			j.summary = w.project.Read("blitz-artifacts/summary.md")
		}
		w.Do(func() {}) // and the fake's writes before the test's reads
		return j
	}
}

// readOutputs reads GITHUB_OUTPUT as the runner does.
func readOutputs(t testing.TB, path string) map[string]string {
	data, _ := os.ReadFile(path)
	outputs := map[string]string{}
	lines := strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
	for ; len(lines) > 0 && lines[0] != ""; lines = lines[1:] {
		if name, value, ok := strings.Cut(lines[0], "="); ok && !strings.Contains(name, "<<") {
			outputs[name] = value
			continue
		}
		name, delimiter, _ := strings.Cut(lines[0], "<<")
		end := slices.Index(lines, delimiter)
		if end < 1 {
			t.Fatalf("the runner could not read the output %q", lines[0])
		}
		outputs[name] = strings.Join(lines[1:end], "\n")
		lines = lines[end:]
	}
	return outputs
}

// want requires a status, and a step that is green only for a success or a skip.
func (j *job) want(status string) *job {
	j.t.Helper()
	if green := status == "success" || status == "skipped"; j.outputs["status"] != status || green != (j.Code == 0) {
		j.t.Fatalf("the status is %q, want %q\n%s", j.outputs["status"], status, j)
	}
	return j
}

func (j *job) skipped(reason string) {
	j.t.Helper()
	contains(j.t, j.want("skipped").Stdout, reason)
}

// prompt is the first message to the model, and heard all that the model was ever sent.
func (j *job) prompt() string { return j.requests[0].Newest() }

func (j *job) heard() string {
	last := j.requests[len(j.requests)-1]
	return last.System + strings.Join(append(last.Texts(modeltest.KindText), last.Texts(modeltest.KindResult)...), "\n")
}

// status returns the thread's newest status comment.
func (w *world) status(thread *forgetest.Thread) string {
	w.t.Helper()
	for _, c := range slices.Backward(thread.Own()) {
		if marker, _, _ := strings.Cut(c.Body, "\n"); strings.Contains(marker, "status=") {
			return c.Body
		}
	}
	w.t.Fatal("there is no status comment")
	return ""
}

// proposed returns the pull request that Blitz opened last.
func (w *world) proposed() *forgetest.Thread {
	w.t.Helper()
	last := w.Threads[len(w.Threads)-1]
	if last.Author != forgetest.Self {
		w.t.Fatal("Blitz opened no pull request")
	}
	return last
}

func (w *world) file(branch, path string) string { return w.Git("show", "refs/heads/"+branch+":"+path) }

func (w *world) branches() string {
	return w.Git("for-each-ref", "--format=%(refname:short)", "refs/heads")
}

func write(path, content string) modeltest.Reply {
	return modeltest.Use("write_file", args{"path": path, "content": content})
}

func shell(command string) modeltest.Reply {
	return modeltest.Use("run_shell_command", args{"command": command})
}

func read(path string) modeltest.Reply { return modeltest.Use("read_file", args{"path": path}) }

func describe(title, body string) modeltest.Reply {
	return modeltest.Use("describe_change", args{"title": title, "body": body})
}

func fix() modeltest.Reply { return shell("echo fixed >> sum.txt") }

func finding(path string, line int, title string, more args) args {
	f := args{"path": path, "line": line, "severity": "high", "title": title, "body": "It breaks."}
	for name, value := range more {
		f[name] = value
	}
	return f
}

func reviewed(findings ...args) []modeltest.Reply {
	report := args{"verdict": "needs_work", "summary": "The sum is off.", "findings": append([]args{}, findings...)}
	return []modeltest.Reply{modeltest.Use("submit_review", report), say("Reviewed.")}
}
