package cloud_test

import (
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// withBlitz is a project whose shells find the blitz under test.
func withBlitz(t *testing.T) *bt.Project {
	p := project(t)
	p.Setenv("PATH", filepath.Dir(bt.Binary(t))+":"+p.Env.Get("PATH"))
	return p
}

func TestBashCompletesCommandsFlagsAndValues(t *testing.T) {
	t.Parallel()
	p := withBlitz(t)
	bash := bt.Need(t, "bash", "install bash")
	for line, want := range map[string]string{
		"wor":                              "workers worktrees",
		"sessions ex":                      "export",
		"config --dir set se":              "set",
		"exec --max-c":                     "--max-cost-usd",
		"--permission-m":                   "--permission-mode",
		"--plan --output-format ''":        "text json stream-json",
		"exec --permission-mode = a":       "accept-edits auto",
		"exec --effort =":                  "low medium high xhigh max",
		"exec --effort=m":                  "--effort=medium --effort=max",
		"exec --effort = low --fallback-m": "--fallback-model",
		"completion ''":                    "bash zsh fish",
		"exec --image ''":                  "",
		"exec -- --pl":                     "",
		"exec --help a,b '$(oops)'":        "",
	} {
		out := runAt(p, bash, "-c", `eval "$(blitz completion bash)"; COMP_WORDS=(blitz `+line+`); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _blitz; echo "${COMPREPLY[*]}"`)
		if got := strings.TrimSpace(out.Stdout + out.Stderr); got != want {
			t.Errorf("blitz %s: got %q, want %q", line, got, want)
		}
	}
}
