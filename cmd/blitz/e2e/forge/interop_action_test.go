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

	"go.yaml.in/yaml/v3"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/kit/env"
)

// expressions evaluates the few forms of expression that action.yml uses, over values by their dotted names.
type expressions map[string]string

func (e expressions) value(text string) string {
	text = strings.TrimSpace(text)
	for _, operator := range []string{"||", "&&", "==", "!="} {
		left, right, found := strings.Cut(text, operator)
		if !found {
			continue
		}
		a := e.value(left)
		b := e.value(right)
		if operator == "==" || operator == "!=" {
			return fmt.Sprint(strings.EqualFold(a, b) == (operator == "=="))
		}
		if (a != "" && a != "false") == (operator == "||") {
			return a
		}
		return b
	}
	if literal, ok := strings.CutPrefix(text, "'"); ok {
		return strings.TrimSuffix(literal, "'")
	}
	return e[text]
}

func (e expressions) expand(text string) string {
	return regexp.MustCompile(`\$\{\{.*?\}\}`).ReplaceAllStringFunc(text, func(match string) string { return e.value(match[3 : len(match)-2]) })
}

// runAction runs the steps of action.yml as a runner does, and returns the action's outputs and the log.
func runAction(t *testing.T, w *world, variables env.List, with map[string]string) (outputs map[string]string, log string, failed bool) {
	var action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{ Value string }
		Runs    struct {
			Steps []struct {
				ID, If, Run, Shell, Uses string
				Env                      map[string]string
			}
		}
	}
	root := blitztest.Root(t)
	if err := yaml.Unmarshal([]byte(readFile(t, root, "action.yml")), &action); err != nil {
		t.Fatal(err)
	}
	values := expressions{
		"always()": "true", "github.token": forgetest.Token, "github.server_url": variables.Get("GITHUB_SERVER_URL"),
		"github.action_repository": "acme/blitz", "github.action_ref": variables.Get("REF"),
	}
	for name, input := range action.Inputs {
		values["inputs."+name] = values.expand(input.Default)
	}
	for name, value := range with {
		values["inputs."+name] = value
	}
	for _, step := range action.Runs.Steps {
		if failed && !strings.Contains(step.If, "always()") || step.If != "" && values.value(step.If) != "true" {
			continue
		}
		if step.Shell != "bash" || strings.Contains(step.Run, "${{") {
			t.Fatalf("a step is not plain bash: %+v", step)
		}
		dir := t.TempDir()
		cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", w.project.Write(filepath.Join(dir, "step.sh"), step.Run))
		cmd.Dir = w.project.Dir
		cmd.Env = slices.Concat(w.project.Env, variables.Without("INPUT_GITHUB_TOKEN"), env.List{
			"GITHUB_ACTION_PATH=" + root, "GITHUB_WORKSPACE=" + w.project.Dir, "GITHUB_OUTPUT=" + filepath.Join(dir, "output"),
			"RUNNER_OS=" + map[string]string{"linux": "Linux", "darwin": "macOS"}[runtime.GOOS],
			"RUNNER_ARCH=" + map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH],
		})
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+values.expand(value))
		}
		out, err := cmd.CombinedOutput()
		log = log + "[step " + step.ID + "]\n" + string(out)
		failed = failed || err != nil
		for name, value := range readOutputs(t, filepath.Join(dir, "output")) {
			values["steps."+step.ID+".outputs."+name] = value
		}
	}
	outputs = map[string]string{}
	for name, output := range action.Outputs {
		outputs[name] = values.expand(output.Value)
	}
	return outputs, log, failed
}

// serveRelease puts the release v1.2.3 beside the forge, and returns the server that has both.
func serveRelease(t *testing.T, w *world, tampered bool) string {
	name := fmt.Sprintf("blitz_1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	archive, err := exec.Command("tar", "-czf", "-", "-C", filepath.Dir(blitztest.Binary(t)), "blitz").Output()
	if err != nil {
		t.Fatal(err)
	}
	sum := sha256.Sum256(archive)
	if tampered {
		sum[0]++
	}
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

func TestInteropTheActionsStepsRunAsARunnerRunsThem(t *testing.T) {
	blitztest.Need(t, "curl", "install it")
	for name, ref := range map[string]string{"from its release": "v1.2.3", "from source when the tag has no release": "v9.9.9"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, forgetest.GitHub, nil)
			model := w.model(fix(), describe("Fix the sum", "It was short."), say("Fixed."))
			variables := slices.Concat(w.Ask(w.Issue(writer, "Broken", ""), writer, "@blitz fix"), goSettings(t),
				[]string{"REF=" + ref, "GITHUB_SERVER_URL=" + serveRelease(t, w, false)})
			const hostile = `"; touch pwned; echo "$(touch pwned)`
			outputs, log, failed := runAction(t, w, variables, map[string]string{
				"anthropic-api-key": env.List(model.Env()).Get("ANTHROPIC_API_KEY"), "base-url": env.List(model.Env()).Get("ANTHROPIC_BASE_URL"),
				"verify": "sh check.sh\n", "instructions": hostile,
			})
			if failed || outputs["status"] != "success" {
				t.Fatalf("%v\n%s", outputs, log)
			}
			blitztest.Equal(t, "built", strings.Contains(log, "[step build]"), ref != "v1.2.3")
			blitztest.Equal(t, "branch", outputs["branch"], w.proposed().Branch)
			blitztest.Equal(t, "an input ran", w.project.Exists("pwned"), false)
			contains(t, model.Requests()[0].System, hostile)
			contains(t, w.status(w.Threads[0]), "starts no CI")
			for name, value := range outputs {
				blitztest.Equal(t, name+" is empty", value == "", name == "structured-result")
			}
		})
	}
	t.Run("not at all if the checksum is wrong", func(t *testing.T) {
		w := newWorld(t, forgetest.GitHub, nil)
		_, log, failed := runAction(t, w, append(w.Scheduled(), "REF=v1.2.3", "GITHUB_SERVER_URL="+serveRelease(t, w, true)), nil)
		blitztest.Equal(t, "failed", failed, true)
		contains(t, log, "does not match")
		lacks(t, log, "[step build]", "[step blitz]")
	})
}
