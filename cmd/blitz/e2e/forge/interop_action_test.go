//go:build interop

package forge_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// serveRelease puts the release v1.2.3 beside the forge, and returns the server that has both.
func serveRelease(t *testing.T, w *world) string {
	name := fmt.Sprintf("blitz_1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	archive, err := exec.Command("tar", "-czf", "-", "-C", filepath.Dir(blitztest.Binary(t)), "blitz").Output()
	if err != nil {
		t.Fatal(err)
	}
	sum := sha256.Sum256(archive)
	forge, _ := url.Parse(w.URL)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(forge))
	mux.HandleFunc("/acme/blitz/releases/download/v1.2.3/"+name, func(rw http.ResponseWriter, _ *http.Request) { rw.Write(archive) })
	mux.HandleFunc("/acme/blitz/releases/download/v1.2.3/checksums.txt", func(rw http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(rw, "%064d  other.zip\n%x  %s\n", 0, sum, name)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// goSettings lets the action's build use this machine's caches and proxy.
func goSettings(t *testing.T) (settings env.List) {
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOFLAGS", "GOSUMDB"} {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		settings = settings.With(name, strings.TrimSpace(string(value)))
	}
	return settings.With("PATH", os.Getenv("PATH"))
}

// An actRunner runs the workflow that init writes, and so action.yml, under act.
type actRunner struct {
	*world
	workflow string
	// command has all of act's arguments but the event's.
	command []string
	server  string
}

// newActRunner gives each use of the action the inputs, which are lines of YAML.
func newActRunner(t *testing.T, forge string, inputs ...string) *actRunner {
	act := filepath.Join(blitztest.CondaPackage(t, "act", "0.2.87"), "bin", "act")
	w := newWorld(t, forgetest.GitHub, nil)
	w.project.Git("remote", "set-url", "origin", w.URL+"/"+forgetest.Repository+".git")
	scratch := blitztest.New(t, nil)
	scratch.Run("init", forge, "--action", "acme/blitz@v1.2.3").WantCode(0)
	workflow := scratch.Read("." + forge + "/workflows/blitz.yml")
	const key = "          anthropic-api-key:"
	workflow = strings.ReplaceAll(workflow, key, "          "+strings.Join(inputs, "\n          ")+"\n"+key)
	r := &actRunner{world: w, workflow: scratch.Write("blitz.yml", workflow), server: serveRelease(t, w)}

	root := blitztest.Root(t)
	action := readFile(t, root, "action.yml")
	scratch.Write("blitz/action.yml", action)
	scratch.Write("blitz/action/install.sh", readFile(t, root, "action", "install.sh"))
	r.command = []string{
		act, "--workflows", r.workflow, "--platform", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server",
		"--container-daemon-socket", "-", "--local-repository", "acme/blitz@v1.2.3=" + scratch.Path("blitz"),
		"--secret", "GITHUB_TOKEN=" + forgetest.Token, "--secret", "BLITZ_TOKEN=" + forgetest.Token,
	}
	// Other people's actions are not fetched: one that does nothing takes their place.
	scratch.Write("other/action.yml", "name: other\nruns:\n  using: composite\n  steps:\n    - {run: 'true', shell: bash}\n")
	for _, use := range regexp.MustCompile(`uses: (actions/\S+)`).FindAllStringSubmatch(workflow+action, -1) {
		if !regexp.MustCompile(`@[0-9a-f]{40}$`).MatchString(use[1]) {
			t.Errorf("%s is not pinned", use[1])
		}
		r.command = append(r.command, "--local-repository", use[1]+"="+scratch.Path("other"))
	}
	return r
}

// act returns the log, and requires that the workflow passes or fails and that the model gave all its replies.
func (r *actRunner) act(passes bool, event env.List, replies ...modeltest.Reply) string {
	r.t.Helper()
	model := r.model(replies...)
	settings := env.List(model.Env())
	cmd := exec.Command(r.command[0], r.command[1:]...)
	cmd.Args = append(cmd.Args, event.Get("GITHUB_EVENT_NAME"), "--eventpath", event.Get("GITHUB_EVENT_PATH"), "--actor", event.Get("GITHUB_ACTOR"),
		"--secret", "ANTHROPIC_API_KEY="+settings.Get("ANTHROPIC_API_KEY"), "--env", "ANTHROPIC_BASE_URL="+settings.Get("ANTHROPIC_BASE_URL"),
		"--env", "GITHUB_SERVER_URL="+r.server, "--env", "GITHUB_GRAPHQL_URL="+r.URL+"/api/graphql")
	for _, name := range []string{"GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"} {
		cmd.Args = append(cmd.Args, "--env", name+"="+event.Get(name))
	}
	cmd.Dir = r.project.Dir
	cmd.Env = r.project.Env.Without("RUNNER_TEMP").With("ACT_DISABLE_VERSION_CHECK", "1").With("XDG_CACHE_HOME", r.t.TempDir())
	r.Do(func() {})
	log, err := cmd.CombinedOutput()
	r.Do(func() {})
	if (err == nil) != passes || len(model.Requests()) != len(replies) {
		r.t.Fatalf("%v, after %d of %d replies\n%s", err, len(model.Requests()), len(replies), log)
	}
	return string(log)
}

func TestInteropTheWorkflowAndTheActionRunUnderAct(t *testing.T) {
	blitztest.Need(t, "curl", "install it")
	ran := filepath.Join(t.TempDir(), "ran")
	r := newActRunner(t, "github", "verify: sh check.sh", "fail-on: high", fmt.Sprintf(`instructions: '"; touch %s; echo "$(touch %[1]s)'`, ran))
	issue := r.Issue(writer, "Broken", "")
	lacks(t, r.act(true, r.Ask(issue, writer, "No mention.")), "Run Blitz")

	log := r.act(true, r.Ask(issue, writer, "@blitz fix"), fix(), describe("Fix the sum", "It was short."), say("Fixed."))
	own := r.proposed()
	contains(t, log, "status=success", "branch="+own.Branch)
	lacks(t, log, "Build Blitz")
	blitztest.Equal(t, "an input ran", r.project.Exists(ran), false)

	review := r.Say(own, writer, "Add a note.")
	review.Review = true
	r.act(true, r.Commented(own, review), write("note.txt", "noted\n"), say("Added."))
	contains(t, r.file(own.Branch, "note.txt"), "noted")

	r.FailedLog = "mended.txt is missing"
	r.act(true, r.RunEnded(own, writer), write("mended.txt", "mended\n"), say("Mended."))
	contains(t, r.file(own.Branch, "mended.txt"), "mended")
	r.FailedLog = ""

	pull := r.Pull(writer, "feature", files{"a.txt": "a\n"})
	contains(t, r.act(false, r.Pushed(pull, writer), reviewed(finding("a.txt", 1, "Wrong", nil))...), "[Blitz/review", "verdict=needs_work")
	review = r.Say(pull, writer, "Add a note.")
	review.Review = true
	lacks(t, r.act(true, r.Commented(pull, review)), "Run Blitz")
}

// Gitea's runner is built on act. The forge here is the fake GitHub.
func TestInteropGiteasWorkflowRunsAnInstalledBinaryUnderAct(t *testing.T) {
	r := newActRunner(t, "gitea", "binary: "+blitztest.Binary(t))
	issue := r.Issue(writer, "Broken", "")
	lacks(t, r.act(true, r.Ask(issue, writer, "No mention.")), "Run Blitz")
	contains(t, r.act(true, r.Ask(issue, writer, "@blitz why?"), say("Because.")), "binary="+blitztest.Binary(t), "Run Main Keep the session's page")
	contains(t, r.status(issue), "Because.")
}

func TestInteropTheActionBuildsFromSource(t *testing.T) {
	root := blitztest.Root(t)
	output := filepath.Join(t.TempDir(), "output")
	cmd := exec.Command("bash", filepath.Join(root, "action", "install.sh"), "build")
	cmd.Env = slices.Concat(goSettings(t), env.List{"HOME=" + t.TempDir(), "RUNNER_TEMP=" + t.TempDir(), "GITHUB_ACTION_PATH=" + root, "GITHUB_OUTPUT=" + output})
	if log, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	if log, err := exec.Command(readOutputs(t, output)["binary"], "--help").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
}
