package forge_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// A fleet is a forge, and a folder outside any repository from which a batch runs.
type fleet struct {
	*world
	model *modeltest.Server
}

// obey runs the prompt as a command, and then hangs if that ends in "# hang".
func obey(r *modeltest.Request) modeltest.Reply {
	prompt := r.Texts(modeltest.KindText)[0]
	switch {
	case len(r.Texts(modeltest.KindResult)) == 0:
		return shell(prompt)
	case strings.HasSuffix(prompt, "# hang"):
		return modeltest.Reply{Fault: modeltest.Silence}
	}
	return say("It is done.")
}

func newFleet(t *testing.T, kind forgetest.Kind) *fleet {
	forge := forgetest.New(t, kind, files{"sum.txt": "one\n", ".gitignore": "deps\n", "api/a.txt": "a\n"})
	f := &fleet{&world{Forge: forge, t: t, project: blitztest.New(t, nil)}, modeltest.Serve(t, modeltest.Anthropic, obey)}
	f.project.Env = append(f.project.Env, f.model.Env()...)
	if kind == forgetest.GitHub {
		f.project.Env = append(f.project.Env, "GITHUB_SERVER_URL="+f.URL, "GITHUB_TOKEN="+f.Token)
	} else {
		f.project.Env = append(f.project.Env, "CI_SERVER_URL="+f.URL, "BLITZ_GITLAB_TOKEN="+f.Token)
	}
	return f
}

// tasks writes raise.jsonl. Unless a task says otherwise, it is a, and is for the forge's repository.
func (f *fleet) tasks(tasks ...args) {
	var lines []byte
	for _, task := range tasks {
		all := args{"id": "a", "repository": f.URL + "/" + forgetest.Repository}
		for name, value := range task {
			all[name] = value
		}
		line, _ := json.Marshal(all)
		lines = fmt.Appendf(lines, "%s\n", line)
	}
	f.project.Write("raise.jsonl", string(lines))
}

func batchCommand(flags ...string) []string {
	return slices.Concat([]string{"batch", "raise.jsonl", "-o", "r.jsonl", "--allow", "shell(*)", "--permission-mode", "accept-edits"}, flags)
}

// batch requires an exit code and a number of model calls, and returns the newest result, or else stderr as one.
func (f *fleet) batch(code, calls int, flags ...string) *streamio.Result {
	f.t.Helper()
	before := len(f.model.Requests())
	f.Do(func() {})
	out := f.project.Run(batchCommand(flags...)...).WantCode(code)
	f.Do(func() {})
	blitztest.Equal(f.t, "model calls", len(f.model.Requests())-before, calls)
	lines := strings.Split(strings.TrimSpace(f.project.Read("r.jsonl")), "\n")
	var result streamio.Result
	if json.Unmarshal([]byte(lines[len(lines)-1]), &result) != nil {
		result.Error = out.Stderr
	}
	return &result
}

func (f *fleet) wantNoClones() {
	f.t.Helper()
	if left, _ := filepath.Glob(f.project.Path("r.patches/*.clone*")); len(left) > 0 {
		f.t.Errorf("clones were left: %v", left)
	}
}

func TestABatchOpensAPullRequestAndLaterRunsUpdateIt(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, kind forgetest.Kind) {
		f := newFleet(t, kind)
		task := args{"prompt": "env; git config --list; cat deps >> sum.txt", "setup": "echo two > deps", "verify": "grep -q two sum.txt"}
		f.tasks(task)
		contains(t, f.project.Read(f.batch(0, 2).Patch), "+two")
		blitztest.Equal(t, "threads before publish is set", len(f.Threads), 0)
		heard := f.model.Requests()[1].Newest()
		contains(t, heard, "remote.origin.url="+f.URL)
		lacks(t, heard, f.Token, "masked:", "extraheader")

		task["publish"] = args{"title": "Count on"}
		f.tasks(task)
		contains(t, f.batch(0, 0).PullRequestURL, f.URL)
		blitztest.Equal(t, "the file", f.file(f.proposed().Branch, "sum.txt"), "one\ntwo")
		contains(t, f.proposed().Body, "It is done.", "these checks passed: `grep -q two sum.txt`")

		task["prompt"] = "echo two, three >> sum.txt"
		f.tasks(task)
		f.batch(0, 2)
		blitztest.Equal(t, "the updated file", f.file(f.proposed().Branch, "sum.txt"), "one\ntwo, three")
		blitztest.Equal(t, "threads", len(f.Threads), 1)
		f.wantNoClones()
	})
}

func TestAnotherBatchOfTheSameNameGetsItsOwnPullRequest(t *testing.T) {
	t.Parallel()
	f := newFleet(t, forgetest.GitHub)
	anew := func(prompt string) string {
		os.Remove(f.project.Path("r.jsonl"))
		f.tasks(args{"prompt": prompt, "publish": true})
		return f.batch(0, 2).PullRequestURL
	}
	first := anew("echo two >> sum.txt")
	branch := f.proposed().Branch
	anew("echo b >> api/a.txt")
	blitztest.Equal(t, "the first change", f.file(branch, "sum.txt"), "one\ntwo")
	blitztest.Equal(t, "the first one's request, with no results kept", anew("echo two >> sum.txt"), first)
	blitztest.Equal(t, "threads", len(f.Threads), 2)
}

func TestAFailedPublishIsRepeatedWithoutAModelOrASession(t *testing.T) {
	t.Parallel()
	f := newFleet(t, forgetest.GitHub)
	f.RefusePulls = true
	f.tasks(args{"prompt": `printf 'caf\351\n' >> a.txt`, "dir": "api", "publish": true})
	failed := f.batch(1, 2)
	contains(t, failed.Error, "blitz/raise-a-", " is pushed, but has no pull request")
	contains(t, f.project.Read(failed.Patch), "api/a.txt")
	f.wantNoClones()

	f.RefusePulls = false
	f.Commit("main", files{"other.txt": "new\n"})
	f.project.Setenv("BLITZ_HOME", t.TempDir())
	published := f.batch(0, 0, "--max-cost-usd", "0.000001")
	blitztest.Equal(t, "cost", *published.TotalCostUSD, 0.0)
	blitztest.Equal(t, "the file", f.file(f.proposed().Branch, "api/a.txt"), "a\ncaf\xe9")
	blitztest.Equal(t, "the base's file", f.file(f.proposed().Branch, "other.txt"), "new")
}

func TestWorkThatNoLongerAppliesIsDoneAgain(t *testing.T) {
	t.Parallel()
	f := newFleet(t, forgetest.GitHub)
	f.tasks(args{"prompt": "echo two >> sum.txt", "publish": true})
	contains(t, f.batch(4, 2, "--max-patch-bytes", "10").Error, "--max-patch-bytes is 10")
	f.Commit("main", files{"sum.txt": "uno\n"})
	f.batch(0, 2)
	blitztest.Equal(t, "the file", f.file(f.proposed().Branch, "sum.txt"), "uno\ntwo")
}

func TestABatchLeavesAPersonsWorkOnItsBranchAlone(t *testing.T) {
	t.Parallel()
	f := newFleet(t, forgetest.GitHub)
	f.tasks(args{"prompt": "echo two >> sum.txt", "publish": true})
	f.batch(0, 2)
	branch := f.proposed().Branch
	own := f.Tip(branch)
	added := f.Commit(branch, files{"sum.txt": "mine\n"})
	amended := f.Git("commit-tree", added+"^{tree}", "-p", "main", "-m", f.Git("log", "-1", "--format=%B", own))
	f.tasks(args{"prompt": "echo three >> sum.txt", "publish": true})
	for _, theirs := range []string{added, amended} {
		f.Git("update-ref", "refs/heads/"+branch, theirs)
		contains(t, f.batch(1, 0).Error, branch+" holds other work")
		blitztest.Equal(t, "the tip", f.Tip(branch), theirs)
	}
}

func TestACheckoutIsPublishedToItsOriginAndAFailedTaskIsNot(t *testing.T) {
	t.Parallel()
	f := newFleet(t, forgetest.GitLab)
	f.project.Git("clone", "--quiet", "--template=", f.Path(), "widget")
	f.project.Git("-C", "widget", "remote", "set-url", "origin", "git@127.0.0.1:"+forgetest.Repository+".git")
	f.project.Write("widget/sum.txt", "uncommitted\n")
	f.tasks(
		args{"repository": "widget", "prompt": "echo two >> sum.txt", "publish": args{"branch": "raise"}},
		args{"id": "b", "repository": "widget", "prompt": "echo three >> sum.txt", "publish": true, "limits": args{"max_turns": 1}},
	)
	contains(t, f.project.Read(f.batch(3, 3, "--jobs", "1").Patch), "+three")
	blitztest.Equal(t, "branches", f.branches(), "main\nraise")
	blitztest.Equal(t, "the file", f.file("raise", "sum.txt"), "one\ntwo")
	blitztest.Equal(t, "the checkout", f.project.Read("widget/sum.txt"), "uncommitted\n")
}

func TestAKilledTasksCloneGoesAndItsEditsStay(t *testing.T) {
	t.Parallel()
	f := newFleet(t, forgetest.GitHub)
	f.tasks(args{"repository": f.Path(), "prompt": "echo half >> sum.txt # hang"})
	live := f.project.Start(batchCommand()...)
	live.Until("the second step", func() bool { return len(f.model.Requests()) == 2 })
	live.Signal(os.Kill)
	live.Wait()

	f.tasks(args{"repository": f.Path(), "prompt": "echo whole >> sum.txt"})
	lacks(t, f.project.Read(f.batch(0, 2).Patch), "half")
	contains(t, f.project.Read("r.patches/a.patch.killed"), "+half")
	f.wantNoClones()
}

func TestWhatCannotBePublishedCostsNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, forgetest.GitHub)
	task := args{"prompt": "echo two >> sum.txt", "publish": true}
	with := func(name string, value any) args { return args{"prompt": "true", "publish": true, name: value} }
	onBranch := func(id, repository string) args {
		return args{"id": id, "prompt": "true", "repository": repository, "publish": args{"branch": "twice"}}
	}
	f.project.Write("r.jsonl", "") // Some refusals come before the batch makes it, and any may be the first.
	for want, tasks := range map[string][]args{
		"line 1 publishes to the branch":  {with("publish", args{"branch": "x"}), {"id": "b", "prompt": "true", "publish": args{"branch": "x"}}},
		"publishes to the branch twice":   {onBranch("a", "https://127.0.0.1/acme/widget"), onBranch("b", "git@127.0.0.1:Acme/widget.git")},
		"git allows no branch":            {with("publish", args{"branch": "a..b"})},
		`unknown field "titel"`:           {with("publish", args{"titel": "A"})},
		"has a user or a password":        {with("repository", "https://me:hunter2@127.0.0.1/a/b")},
		"is neither a URL":                {with("repository", "acme/widget")},
		"is outside the repository":       {with("dir", "../x")},
		`give the task a "repository", o`: {with("repository", "")},
	} {
		f.tasks(tasks...)
		refusal := f.batch(2, 0).Error
		contains(t, refusal, want)
		lacks(t, refusal, "hunter2")
	}
	f.tasks(task)
	contains(t, f.project.Run("batch", "raise.jsonl").WantCode(2).Stderr, "could change no file")
	f.project.Setenv("GITHUB_TOKEN", "")
	contains(t, f.batch(2, 0).Error, "there is no token for GitHub")

	f.project.Setenv("GITHUB_TOKEN", f.Token)
	f.GitFault = func(r *http.Request) int {
		if r.URL.Query().Get("service") == "git-receive-pack" {
			return http.StatusForbidden
		}
		return 0
	}
	contains(t, f.batch(1, 0).Error, "the token cannot push to "+forgetest.Repository)
}

func TestATokenGoesOnlyToItsOwnForge(t *testing.T) {
	t.Parallel()
	f := newFleet(t, forgetest.GitHub)
	var asked atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		if r.Header.Get("Authorization") != "" {
			t.Error("another server got a token")
		}
		http.NotFound(w, r)
	}))
	defer other.Close()
	f.project.Setenv("GITHUB_REPOSITORY", forgetest.Repository) // The pipeline's own must not stand in.
	task := args{"repository": other.URL + "/" + forgetest.Repository, "prompt": "true", "publish": true}
	f.tasks(task)
	contains(t, f.batch(2, 0).Error, "on no forge that Blitz knows")
	delete(task, "publish")
	f.tasks(task)
	contains(t, f.batch(1, 0).Error, "cannot be cloned", "no token was sent")
	blitztest.Equal(t, "the other server was asked", asked.Load(), true)
	blitztest.Equal(t, "the forge's calls", len(f.Calls), 0)
	f.wantNoClones()
}

func TestAPipelineFileNeedsAllowPathsAndAnIgnoredOneStaysOut(t *testing.T) {
	t.Parallel()
	f := newFleet(t, forgetest.GitHub)
	f.model = f.world.model(write(".github/workflows/ci.yml", "on: push\n"), write("deps", "local\n"), say("Done."))
	f.project.Env = append(f.project.Env, f.model.Env()...)
	f.tasks(args{"prompt": "Add CI.", "publish": true})
	contains(t, f.batch(4, 3, "--allow", "write(.github/workflows/ci.yml)").Error, "--allow-paths can permit it")
	f.batch(0, 0, "--allow-paths", ".github/workflows/*")
	blitztest.Equal(t, "files", f.Git("diff", "--name-only", "main", f.proposed().Branch), ".github/workflows/ci.yml")
	contains(t, f.proposed().Body, "`deps` was left out, since git ignores it.")
}
