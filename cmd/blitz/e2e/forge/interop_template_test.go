//go:build interop

package forge_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/kit/env"
)

// ownPipeline has no stage "test", and defaults that say which job they ran in.
const ownPipeline = `stages: [compile, check]
default:
  before_script: ['echo "before $CI_JOB_NAME_SLUG" >> "/$TRACE"']
  after_script: ['echo "after $CI_JOB_NAME_SLUG" >> "/$TRACE"']
unit:
  stage: check
  script: ['test -z "$BREAK"']
  rules: [{when: on_success}]
tidy:
  extends: .blitz-prompt
  variables: {BLITZ_PROMPT: Tidy up.}
`

// newGitLabProject has what init writes or, beside a pipeline that exists, tells to add.
func newGitLabProject(t *testing.T, pipeline string, flags ...string) *world {
	const template = ".gitlab/ci/blitz.gitlab-ci.yml"
	scratch := blitztest.New(t, nil)
	if pipeline != "" {
		scratch.Write(".gitlab-ci.yml", pipeline)
	}
	addition := scratch.Run(append([]string{"init", "gitlab"}, flags...)...).Stdout
	w := newWorld(t, forgetest.GitLab, files{
		".gitlab-ci.yml": scratch.Read(".gitlab-ci.yml") + addition,
		// A shell runner ignores the image, but gitlab-ci-local would take a container's paths from it.
		template:     strings.Replace(scratch.Read(template), "  image: $BLITZ_IMAGE\n", "", 1),
		".gitignore": ".gitlab-ci-local\nblitz-artifacts\n",
	})
	w.project.Git("remote", "set-url", "origin", w.URL+"/"+forgetest.Repository+".git")
	return w
}

// pipeline runs gitlab-ci-local, and requires that the pipeline passes or fails, and Blitz's status in one job.
func (w *world) pipeline(passes bool, job, status string, variables ...env.List) {
	w.t.Helper()
	blitztest.Need(w.t, "rsync", "apt-get install rsync")
	node := blitztest.Need(w.t, "node", "install Node.js")
	// Newer versions need Node.js 22.
	program := filepath.Join(blitztest.NPMPackage(w.t, "gitlab-ci-local", "4.62.0"), "..", ".bin", "gitlab-ci-local")
	// gitlab-ci-local takes a value that starts with a slash for a file to copy.
	values := map[string]string{"TRACE": w.project.Path(".git/trace")[1:]}
	for _, entry := range slices.Concat(variables...) {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	data, _ := yaml.Marshal(values)
	w.project.Write(".git/variables.yml", string(data))
	w.project.Git("clean", "--quiet", "-dfx")
	cmd := exec.Command(program, "--shell-isolation", "--variables-file", ".git/variables.yml")
	cmd.Dir = w.project.Dir
	cmd.Env = w.project.Env.With("PATH", filepath.Dir(blitztest.Binary(w.t))+":"+filepath.Dir(node)+":"+w.project.Env.Get("PATH"))
	w.Do(func() {})
	log, err := cmd.CombinedOutput()
	w.Do(func() {})
	outputs := ".gitlab-ci-local/artifacts/" + job + "/blitz-artifacts/outputs.json"
	if (err == nil) != passes || !w.project.Exists(outputs) || !strings.Contains(w.project.Read(outputs), `"status": "`+status+`"`) {
		w.t.Fatalf("%v, want the status %s\n%s", err, status, log)
	}
}

func TestInteropTheTemplateJoinsAPipelineUnderGitLabCILocal(t *testing.T) {
	w := newGitLabProject(t, ownPipeline)
	pushed := func(branch string) env.List { return w.Pushed(w.Pull(writer, branch, files{"a.txt": "a\n"}), writer) }
	wrong := reviewed(finding("a.txt", 1, "Wrong", nil))
	w.pipeline(true, "blitz-review", "success", w.model(wrong...).Env(), pushed("found"))
	blitztest.Equal(t, "inline comments", len(inline(w.Threads[0])), 1)
	blitztest.Equal(t, "where the defaults ran", w.project.Read(".git/trace"), "before unit\nafter unit\n")

	w.pipeline(false, "blitz-review", "error", w.model(wrong...).Env(), pushed("gated"), env.List{"BLITZ_FAIL_ON=high"})

	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	w.pipeline(true, "blitz-review", "error", env.List(w.model().Env()).With("ANTHROPIC_BASE_URL", down.URL), pushed("unread"))

	w.pipeline(true, "tidy", "success", w.model(fix(), say("Tidied.")).Env(), w.Scheduled())
	own := w.proposed()
	w.FailedLog = "mended.txt is missing"
	w.pipeline(false, "blitz-review", "success", w.model(write("mended.txt", "mended\n"), say("Mended.")).Env(), w.Pushed(own, writer), env.List{"BREAK=1"})
	contains(t, w.file(own.Branch, "mended.txt"), "mended")
}

func TestInteropNewPipelinesRunUnderGitLabCILocal(t *testing.T) {
	w := newGitLabProject(t, "")
	pull := w.Pull(writer, "feature", files{"a.txt": "a\n"})
	w.pipeline(true, "blitz-review", "success", w.model(reviewed()...).Env(), w.Pushed(pull, writer))

	w = newGitLabProject(t, "", "--mentions")
	w.pipeline(true, "blitz", "success", w.model(fix(), say("Fixed.")).Env(), w.Ask(w.Issue(writer, "Broken", ""), writer, "@blitz fix"))
	contains(t, w.proposed().Body, "Closes #1")
}
