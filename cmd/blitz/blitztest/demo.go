package blitztest

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// Demo runs what make demo runs, with the given blitz, and requires success.
func (p *Project) Demo(blitz string) *Output {
	p.t.Helper()
	p.ShareGoCache()
	cmd := p.command("bash", []string{filepath.Join(Root(p.t), "examples", "demo", "run.sh"), blitz})
	return p.StartCommand(cmd).Finish().WantCode(0)
}

// ShareGoCache gives later runs the test's build cache. With the scratch home's
// empty one, Go would first compile its own library.
func (p *Project) ShareGoCache() {
	p.t.Helper()
	cache, err := exec.CommandContext(p.t.Context(), "go", "env", "GOCACHE").Output()
	must(p.t, err)
	p.Setenv("GOCACHE", strings.TrimSpace(string(cache)))
	p.Setenv("GOFLAGS", "-trimpath")
	p.Setenv("CGO_ENABLED", "0")
}
