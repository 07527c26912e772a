package blitztest

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// Demo runs what make demo runs, with the given blitz, and requires success.
func (p *Project) Demo(blitz string) *Output {
	p.t.Helper()
	// With the scratch home's empty cache, Go would first compile its own library.
	cache, err := exec.CommandContext(p.t.Context(), "go", "env", "GOCACHE").Output()
	must(p.t, err)
	cmd := p.command("bash", []string{filepath.Join(Root(p.t), "examples", "demo", "run.sh"), blitz})
	cmd.Env = append(cmd.Env, "GOCACHE="+strings.TrimSpace(string(cache)), "GOFLAGS=-trimpath", "CGO_ENABLED=0")
	return p.StartCommand(cmd).Finish().WantCode(0)
}
