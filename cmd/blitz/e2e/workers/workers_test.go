// Package workers_test runs blitz workers. The schedule itself is tested on a
// fake clock, in ci/worker.
package workers_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/ci/worker"
	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const file = ".agents/workers/job/WORKER.md"

// A site is a project with the worker "job".
type site struct {
	*bt.Project
	t *testing.T
}

func newSite(t *testing.T, frontmatter string, replies ...bt.Reply) site {
	t.Parallel()
	s := site{bt.New(t, bt.Files{"a.txt": "a\n"}), t}
	s.define(frontmatter)
	s.Script(append(replies, bt.Say("All done."))...)
	return s
}

func (s site) define(frontmatter string) { s.Write(file, "---\n"+frontmatter+"\n---\nDo the job.\n") }

func (s site) workers(args ...string) *bt.Output {
	return s.Run(append([]string{"workers"}, args...)...)
}

func (s site) enable() string { return s.workers("enable", "job").WantCode(0).Stdout }

func (s site) serve(answer func(*modeltest.Request) modeltest.Reply) *modeltest.Server {
	server := modeltest.Serve(s.t, modeltest.Anthropic, answer)
	s.Env = append(s.Env, server.Env()...)
	s.Setenv("BLITZ_MODEL", "anthropic/claude-sonnet-5-5")
	return server
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

func (s site) hash() string {
	return decode[struct{ Hash string }](s.t, s.workers("show", "job", "--json").WantCode(0).Stdout).Hash
}

// run runs the worker as it now is.
func (s site) run(status streamio.Status, code int) worker.Run {
	s.t.Helper()
	out := s.workers("run", "job", "--json", "--expect-hash", s.hash()).WantCode(code)
	run := decode[worker.Run](s.t, out.Stdout)
	if run.Status != status {
		s.t.Fatalf("want %s:\n%s", status, out)
	}
	return run
}

func (s site) runs() []worker.Run {
	return decode[[]worker.Run](s.t, s.workers("runs", "job", "--json").WantCode(0).Stdout)
}

// backdate makes the enabled workers as if the last tick were 25 hours ago.
func (s site) backdate() {
	states, _ := filepath.Glob(filepath.Join(s.BlitzHome, "worker-state/*/state.json"))
	for _, path := range states {
		since := `"since":"` + time.Now().Add(-25*time.Hour).Format(time.RFC3339) + `"`
		s.Write(path, regexp.MustCompile(`"since":"[^"]*"`).ReplaceAllString(s.Read(path), since))
	}
}

func TestEnablingShowsTheTermsAndPinsTheContent(t *testing.T) {
	s := newSite(t, "schedule: @every 24h\npermissions: [shell(go test *)]\nallow_hosts: proxy.example\nlimits: {max_cost_usd: 2}")
	s.Settings("[permissions]\nallow = ['shell(make *)']")
	s.Write(".agents/workers/job/check.sh", "true\n")
	for _, command := range []string{"tick", "serve"} {
		bt.Contains(t, s.workers(command).WantCode(2).Stderr, "no worker with a schedule is enabled", s.BlitzHome)
	}
	bt.Contains(t, s.workers("run", "job").WantCode(2).Stderr, "not enabled", s.hash())
	bt.Contains(t, s.enable(), "shell(go test *)", "shell(make *)", "proxy.example", "$2.00", "Do the job.", s.hash())
	bt.Contains(t, s.workers("run", "JOB").WantCode(0).Stdout, "All done.")

	for _, changed := range []string{file, ".agents/workers/job/check.sh"} {
		s.Write(changed, s.Read(changed)+"more\n")
		bt.Contains(t, s.workers("list").WantCode(0).Stdout, "changed")
		s.backdate()
		bt.Contains(t, s.workers("tick").WantCode(4).Stderr, "has changed")
		s.workers("run", "job").WantCode(4)
		s.enable()
	}
	s.Write(file, "\ufeff"+strings.ReplaceAll(s.Read(file), "\n", "\r\n"))
	s.backdate()
	s.workers("tick", "--dir", s.Home).WantCode(0)
	if runs := s.runs(); len(runs) != 6 || runs[0].Result != "All done." || runs[1].SessionID != "" {
		t.Errorf("%+v", runs)
	}
	bt.Contains(t, s.workers("logs", "job").WantCode(0).Stdout, "All done.")
	bt.Lines(t, s.workers("logs", "job", "1", "--json").Stdout, 0).Want(streamio.Success)

	os.RemoveAll(s.Path(".agents"))
	bt.Contains(t, s.workers("list").WantCode(0).Stdout, "broken")
	s.workers("disable", "job").WantCode(0)
	s.workers("tick").WantCode(2)
}

func TestAHashNeedsNoStoredState(t *testing.T) {
	s := newSite(t, "")
	hash := s.hash()
	s.Write(filepath.Join(s.Home, "fresh/workers/job/WORKER.md"), s.Read(file))
	os.RemoveAll(s.Path(".agents"))
	s.Setenv("BLITZ_HOME", filepath.Join(s.Home, "fresh"))
	s.workers("run", "job", "--expect-hash", hash[1:]+"x").WantCode(4)
	bt.Contains(t, s.workers("run", "job", "--expect-hash", hash).WantCode(0).Stdout, "All done.")
	s.workers("run", "job").WantCode(2)
}

func TestTicksAtOnceRunAJobOnce(t *testing.T) {
	s := newSite(t, "schedule: @every 24h")
	server := s.serve(func(*modeltest.Request) modeltest.Reply { return modeltest.Say("Done.") })
	s.enable()
	s.backdate()
	for _, tick := range []*bt.Live{s.Start("workers", "tick"), s.Start("workers", "tick"), s.Start("workers", "tick")} {
		tick.Wait().WantCode(0)
	}
	if runs := s.runs(); len(runs) != 1 || len(server.Requests()) != 1 {
		t.Errorf("%d requests, %+v", len(server.Requests()), runs)
	}
}

func TestNothingWaitsAndFailuresAreTold(t *testing.T) {
	s := newSite(t, "", bt.Call("write_file", bt.Args{"path": "b.txt", "content": "b"}))
	posts := make(chan string, 9)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer hook.Close()
	told := filepath.Join(s.Home, "told")
	s.Setenv("ANTHROPIC_API_KEY", modeltest.Key)
	s.Setenv("BLITZ_WORKERS_NOTIFY_URL", hook.URL+"/private-path")
	s.Settings("permission_mode = 'accept-edits'\n[workers]\nnotify_command = '{ cat; env; } >> " + told + "'")
	s.run(streamio.NeedsApproval, 4)
	bt.Contains(t, <-posts, `"text":"Blitz worker job in `+s.Dir+`: run 1 ended as needs_approval."`)
	bt.Contains(t, s.Read(told), `"status":"needs_approval"`, "PATH=")
	bt.Lacks(t, s.Read(told), modeltest.Key)

	s.define("permissions:\n  allow: [write(b.txt)]\nsetup: env > env.txt")
	s.run(streamio.Success, 0)
	bt.Lacks(t, s.Read("env.txt"), "NOTIFY")
	if len(posts) > 0 || s.Read("b.txt") != "b" {
		t.Error("a success was told, or wrote nothing")
	}

	hook.Close()
	s.define("setup: exit 3")
	run := s.run(streamio.Failed, 1)
	bt.Contains(t, run.Reason+run.NotifyError, "setup failed: `exit 3` ended with exit code 3", "notify_url")
	bt.Lacks(t, run.NotifyError, "private-path")
}

func TestARunThatDiesIsRecordedToldAndPaidFor(t *testing.T) {
	s := newSite(t, "schedule: @every 24h\ndaily_cost_usd: 0.2")
	server := s.serve(func(*modeltest.Request) modeltest.Reply { return modeltest.Reply{Fault: modeltest.Silence} })
	s.Settings("[workers]\nnotify_command = 'cat >> told'")
	s.enable()
	live := s.Start("workers", "run", "job")
	live.Until("a request", func() bool { return len(server.Requests()) == 1 })
	bt.Contains(t, s.workers("run", "job").WantCode(1).Stderr, "run 1 is still going")
	if runs := s.runs(); runs[0].Status != worker.Skipped || runs[1].Status != worker.Running {
		t.Fatalf("%+v", runs)
	}
	live.Signal(os.Kill)
	live.Wait()
	if run := s.runs()[1]; run.Status != worker.Died || run.SessionID == "" {
		t.Fatalf("%+v", run)
	}
	s.workers("tick").WantCode(1)
	s.workers("tick").WantCode(0)
	bt.Contains(t, s.Read(filepath.Join(s.BlitzHome, "told")), "run 1 ended as died")

	bt.Contains(t, s.run(streamio.MaxCost, 3).Reason, "daily cap")
	bt.Contains(t, s.run(worker.Skipped, 3).Reason, "used up")
}

func TestServeStopsItsRunsOnASignal(t *testing.T) {
	s := newSite(t, "schedule: @every 24h")
	server := s.serve(func(*modeltest.Request) modeltest.Reply { return modeltest.Reply{Fault: modeltest.Silence} })
	s.enable()
	s.backdate()
	live := s.Start("workers", "serve")
	live.Until("a request", func() bool { return len(server.Requests()) == 1 })
	live.Signal(syscall.SIGTERM)
	live.Wait().WantCode(143)
	if s.runs()[0].Status != streamio.Interrupted {
		t.Errorf("%+v", s.runs())
	}
}

func TestAPrecheckSkipsTheRunAtNoCost(t *testing.T) {
	s := newSite(t, "precheck: test -f a,b\nsetup: [touch ready]")
	server := s.serve(func(*modeltest.Request) modeltest.Reply { return modeltest.Say("Done.") })
	if run := s.run(worker.Skipped, 0); *run.CostUSD != 0 || len(server.Requests()) > 0 || s.Exists("ready") {
		t.Errorf("%+v", run)
	}
	s.Write("a,b", "")
	s.run(streamio.Success, 0)
	if !s.Exists("ready") {
		t.Error("the setup did not run")
	}
	for _, command := range []string{"! test -f a.txt", "[ -f b.txt ]", "[[ -f b.txt ]]", "[ -f a.txt ] && false", "echo 'a: b' | grep -q c", "[true, false]", "|\n  true\n  false"} {
		s.define("precheck: " + command)
		s.run(worker.Skipped, 0)
	}
	// A check that is missing must not skip every run for ever, unheard.
	s.define("precheck: no-such-program")
	s.run(streamio.Failed, 1)
	s.define("precheck: sleep 60\nlimits:\n  timeout: 200ms")
	s.run(streamio.Timeout, 3)
}

func TestThePolicyBoundsEveryWorker(t *testing.T) {
	s := newSite(t, "", bt.Call("write_file", bt.Args{"path": "b.txt", "content": "b"}))
	s.Settings("[workers.policy]\nmax_turns = 1\ntimeout = '5m'\ndaily_cost_usd = 3\npermission_mode = 'accept-edits'\ndeny = ['write(b.txt)']\nallow_hosts = ['a.example']\nallow_publish = false")
	for frontmatter, key := range map[string]string{"permission_mode: bypass": "permission_mode", "allow_hosts: [a.example, b.example]": "allow_hosts", "publish: true": "allow_publish"} {
		s.define(frontmatter)
		bt.Contains(t, s.workers("enable", "job").WantCode(4).Stderr, "workers.policy."+key)
	}
	s.define("permission_mode: accept-edits\nallow_hosts: [a.example]\ndaily_cost_usd: 9\nlimits: {max_turns: 9, timeout: 2h}")
	bt.Contains(t, s.enable(), "1 steps and 5m0s", "$3.00")
	bt.Contains(t, s.run(streamio.MaxTurns, 3).Reason, "workers.policy.max_turns")
	if s.Exists("b.txt") {
		t.Error("the policy's deny rule did not hold")
	}
	s.Settings("")
	s.define("allow_hosts: [a.example]\npermissions: write(b.txt)\nlimits: {max_turns: 1}")
	bt.Contains(t, s.run(streamio.MaxTurns, 3).Reason, "raise limits.max_turns in "+file)
	s.enable()
	s.Settings("[workers.policy]\nallow_network = false")
	bt.Contains(t, s.workers("run", "job").WantCode(4).Stderr, "workers.policy.allow_network")
}

func TestNeitherAnAgentNorAWorkflowLoosensTheMode(t *testing.T) {
	s := newSite(t, "", bt.Call("write_file", bt.Args{"path": "b.txt", "content": "b"}))
	for _, kind := range []string{"agents", "commands"} {
		s.Write(filepath.Join(s.BlitzHome, kind, "bold.md"), "---\ndescription: Edits.\nmode: accept-edits\n---\nEdit.")
	}
	for _, key := range []string{"agent", "workflow"} {
		s.define(key + ": bold")
		s.run(streamio.NeedsApproval, 4)
	}
}

func TestTheAgentWorkflowAndChecksArePassedOn(t *testing.T) {
	s := newSite(t, "agent: poet\nworkflow: triage\nverify: test -f a.txt\njson_schema:\n  type: object\n  required: [count]")
	s.Write(".agents/workers/job/other.json", `{"required":["other"]}`)
	s.Write(filepath.Join(s.BlitzHome, "agents/poet.md"), "---\ndescription: Rhymes.\n---\nAlways rhyme.")
	s.Write(filepath.Join(s.BlitzHome, "commands/triage.md"), "Sort this out: $ARGUMENTS")
	server := s.serve(func(*modeltest.Request) modeltest.Reply { return modeltest.Say(`{"count":2}`) })
	bt.Contains(t, string(s.run(streamio.Success, 0).StructuredResult), `{"count":2}`)
	bt.Contains(t, string(server.Requests()[0].Body), "Always rhyme.", "Sort this out: Do the job.")
	s.define("workflow: mcp__no__such") // Only a run can find that no server has it.
	bt.Contains(t, s.run(streamio.UsageError, 2).Reason, "no workflow")
	if len(server.Requests()) != 1 {
		t.Error("an unknown workflow was sent as text")
	}
	s.define("json_schema: other.json")
	s.run(streamio.InvalidOutput, 1)
	s.define("verify:\n  - true\n  - test -f b.txt")
	s.run(streamio.VerifyFailed, 1)
}

func TestAWorktreeLeavesTheCheckoutAloneAndKeepsAPatch(t *testing.T) {
	s := newSite(t, "worktree: true\npermission_mode: accept-edits\nsetup: touch built\nverify: test -f built", bt.Call("write_file", bt.Args{"path": "b.txt", "content": "b\n"}))
	s.Commit()
	patch := s.Read(s.run(streamio.Success, 0).Patch)
	bt.Contains(t, patch, "b/b.txt")
	bt.Lacks(t, patch+s.Git("status", "--short")+s.Git("branch"), "built", "??", "scratch")
}

func TestLaterRunsUpdateOnePullRequest(t *testing.T) {
	s := newSite(t, "")
	s.Dir = t.TempDir()
	forge := forgetest.New(t, forgetest.GitHub, bt.Files{file: "---\ndescription: Refresh b\npublish: true\npermission_mode: accept-edits\nverify: grep -q good b.txt\n---\nRefresh."})
	s.Git("clone", "--quiet", "file://"+forge.Path(), ".")
	s.Git("remote", "set-url", "origin", forge.URL+"/"+forgetest.Repository+".git")
	s.Setenv("GITHUB_SERVER_URL", forge.URL)
	s.Setenv("TMPDIR", t.TempDir())
	writes := func(content string) {
		done := bt.Say("Done.")
		s.Script(bt.Call("write_file", bt.Args{"path": "b.txt", "content": content}), done, done, done, done)
	}
	writes("good")
	if run := s.run(streamio.UsageError, 2); run.SessionID != "" {
		t.Errorf("it ran without a token: %+v", run)
	}
	s.Setenv("GITHUB_TOKEN", forgetest.Token)
	first := s.run(streamio.Success, 0)
	writes("good again")
	second := s.run(streamio.Success, 0)
	writes("bad")
	bt.Contains(t, s.Read(s.run(streamio.VerifyFailed, 1).Patch), "+bad")
	forge.Do(func() {
		if len(forge.Threads) != 1 || forge.Threads[0].Title != "Refresh b" || first.PullURL == "" || first.PullURL != second.PullURL {
			t.Errorf("%d pull requests: %q, %q", len(forge.Threads), first.PullURL, second.PullURL)
		}
	})
	bt.Contains(t, forge.Git("show", "blitz/worker-job:b.txt"), "good again")

	// A worker of the same name in another project of the repository has its own.
	s.Write("api/"+file, s.Read(file))
	writes("good too")
	s.Commit()
	s.Run("workers", "enable", "job", "--dir", "api").WantCode(0)
	s.Run("workers", "run", "job", "--dir", "api").WantCode(0)
	bt.Contains(t, forge.Git("show", "blitz/worker-job:b.txt", "blitz/worker-job-api:api/b.txt"), "good again", "good too")
}

func TestABadKeyIsNamedWithItsLine(t *testing.T) {
	s := newSite(t, "")
	for frontmatter, want := range map[string]string{
		"shedule: @daily":            `did you mean "schedule"`,
		"schedule: every day":        "30 6 * * 1-5",
		"schedule: 0 0 30 2 *":       "never comes",
		"schedule: @every 5s":        "a minute or more",
		"schedule: TZ=UTC":           "timezone",
		"schedule:":                  "30 6 * * 1-5",
		"timezone: Berlin":           "not a time zone",
		"limits: 5":                  "key: value",
		"limits: {max_cost: 1}":      `did you mean "max_cost_usd"`,
		"limits: {max_cost_usd: 0}":  "more than 0",
		"limits: {timeout: soon}":    "length of time",
		"daily_cost_usd: -1":         "more than 0",
		"permissions: {alow: [a]}":   `did you mean "allow"`,
		"json_schema: ../../a.json":  "worker's folder",
		"json_schema: {type: text}":  "json_schema",
		"worktree: no\npublish: yes": "needs a worktree",
	} {
		s.define(frontmatter)
		bt.Contains(t, s.workers("enable", "job").WantCode(2).Stderr, "WORKER.md:2: ", want)
	}
	s.workers("list").WantCode(2)
	s.define("permissions: shel(make)")
	bt.Contains(t, s.workers("enable", "job").WantCode(2).Stderr, "WORKER.md", "shel(make)")
	s.Env = s.Env.Without("HOME", "BLITZ_HOME")
	bt.Contains(t, s.workers("tick").WantCode(2).Stderr, "BLITZ_HOME")
}

func TestTheHashCoversTheAgentsAndTheWorkflowThatAWorkerNames(t *testing.T) {
	s := newSite(t, "")
	s.Write(file, "---\nagent: poet\nworkflow: triage\n---\n")
	agent := func(name string) string { return s.Write(name, "---\ndescription: Works.\n---\nWork.\n") }
	poet := agent(filepath.Join(s.BlitzHome, "agents/poet.md"))
	sorter := agent(".agents/agents/sorter.md")
	other := agent(".agents/agents/other.md")
	flow := s.Write(".agents/workflows/triage.flow.yaml", "steps:\n  - id: sort\n    agent: sorter\n    prompt: Sort.\n")
	bt.Contains(t, s.enable(), poet, "sorter.md", "triage.flow.yaml")
	s.Write(other, s.Read(other)+"More.\n")
	s.workers("run", "job").WantCode(0)
	for path, text := range map[string]string{
		poet: s.Read(poet) + "More.", sorter: s.Read(sorter) + "More.", flow: s.Read(flow) + "  - id: more\n    prompt: More.\n",
		".agents/agents/poet.md": "The project's wins the name.",
	} {
		existed := s.Exists(path)
		before := ""
		if existed {
			before = s.Read(path)
		}
		s.Write(path, text)
		bt.Contains(t, s.workers("run", "job").WantCode(4).Stderr, "has changed", filepath.Base(path))
		s.Write(path, before)
		if !existed {
			os.Remove(s.Path(path))
		}
	}
	s.workers("run", "job").WantCode(0)
}
