//go:build interop

package scale_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// lint requires that a linter passes a file, and fails it once a word is misspelt.
func lint(t *testing.T, p *bt.Project, file, word string, command ...string) {
	t.Helper()
	for _, sound := range []bool{true, false} {
		cmd := exec.Command(command[0], append(command[1:], p.Path(file))...)
		if out, err := cmd.CombinedOutput(); (err == nil) != sound {
			t.Errorf("%s, sound: %t: %v\n%s", file, sound, err, out)
		}
		p.Write(file, strings.Replace(p.Read(file), word, "x"+word, 1))
	}
}

func TestInteropActionlintPassesTheMatrix(t *testing.T) {
	lint(t, project(t), "github/batch.yml", "matrix.shard", bt.Need(t, "actionlint", "install it from conda-forge"))
}

func TestInteropTheManifestsMeetKubernetesSchemas(t *testing.T) {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	venv := filepath.Join(cache, "blitz-interop", "kubernetes-validate-1.37.0")
	validate := filepath.Join(venv, "bin", "kubernetes-validate")
	if _, err := os.Stat(validate); err != nil {
		python := bt.Need(t, "python3", "install Python")
		for _, command := range [][]string{{python, "-m", "venv", venv}, {filepath.Join(venv, "bin", "pip"), "install", "kubernetes-validate==1.37.0"}} {
			if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		}
	}
	p := project(t)
	lint(t, p, "kubernetes/job.yaml", "backoffLimitPerIndex", validate, "--strict")
	lint(t, p, "kubernetes/cronjob.yaml", "timeZone", validate, "--strict")
}

func TestInteropSystemdVerifiesTheUnits(t *testing.T) {
	p := project(t)
	service := "systemd/blitz-workers.service"
	verify := []string{bt.Need(t, "systemd-analyze", "install systemd"), "verify", "--recursive-errors=no"}
	p.Write(service, strings.Replace(p.Read(service), "/usr/local/bin/blitz", bt.Binary(t), 1))
	lint(t, p, "systemd/blitz-workers.timer", "OnCalendar", verify...)
	lint(t, p, service, "KillMode", verify...)
}

func TestInteropGitLabCILocalRunsTheShards(t *testing.T) {
	bt.Need(t, "rsync", "apt-get install rsync")
	program := filepath.Join(bt.NPMPackage(t, "gitlab-ci-local", "4.62.0"), "..", ".bin", "gitlab-ci-local")
	p := project(t)
	// Without an image, the jobs run in a shell.
	p.Write(".gitlab-ci.yml", strings.Replace(p.Read("gitlab/batch.gitlab-ci.yml"), "  image: $BLITZ_IMAGE\n", "", 1))
	p.Commit()
	cmd := exec.Command(program, "--shell-isolation")
	cmd.Dir = p.Dir
	cmd.Env = p.Env.With("PATH", p.Env.Get("PATH")+":"+filepath.Dir(bt.Need(t, "node", "install Node.js")))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	wantEachTaskOnce(t, p)
}
