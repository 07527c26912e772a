package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/verify"
	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// openSandbox prepares a place for commands. It starts no process.
func (s *Session) openSandbox(p *place, roots []string) error {
	run, set := s.config, p.settings.Sandbox
	hosts, passed := slices.Concat(run.AllowHosts, set.AllowHosts), slices.Concat(run.PassEnv, set.PassEnv)
	for _, host := range hosts {
		if err := proxy.CheckHost(host); err != nil {
			return fmt.Errorf("--allow-host: %w", err)
		}
	}
	for _, name := range passed {
		if secret.IsKey(name) {
			return fmt.Errorf("--pass-env %s: commands never get a model key or a forge token; give them a separate credential under another name", name)
		}
		if strings.Contains(name, "=") {
			return errors.New("--pass-env takes a variable's name, not NAME=value; export the variable first")
		}
		s.masker.Add(name, env.List(run.Env).Get(name))
	}
	policy := sandbox.Policy{
		Shell: set.Shell, Roots: roots, Writable: set.ShellWritablePaths, Paths: p.paths,
		Readable: set.ShellReadablePaths, Exposed: slices.Concat(run.Expose, set.Expose), MaxCache: min(set.MaxCacheMB, 1<<40) << 20,
		Temp: p.temp, Cache: filepath.Join(s.home, "cache"), State: filepath.Join(s.home, "sandbox"),
		Env: secret.Scrub(run.Env, passed), Network: run.AllowNetwork || set.AllowNetwork, Hosts: hosts, ProxyEnv: run.Env,
		Masker: s.masker, Notice: func(text string) { s.notice("sandbox", text) },
	}
	p.sandbox, p.protections = sandbox.New(policy), sandbox.Probe(policy)
	p.sandbox.Export(run.exported)
	p.shell = shell.New(shell.Config{Sandbox: p.sandbox, Notify: s.inbox.Wake})
	return nil
}

// announceBlockedWork names the work that a turn's changes leave out.
func (s *Session) announceBlockedWork() {
	if paths := slices.DeleteFunc(s.place.sandbox.Written(), func(path string) bool { return !s.place.blocked(path) }); len(paths) > 0 {
		name := pathpolicy.Shorten(s.place.dir, paths[0])
		s.notice("sandbox", fmt.Sprintf("the agent wrote %s (blocked files in all: %d), which files_changed, checkpoints and patches leave out; "+
			"if it holds no secret, use --expose %[1]s", name, len(paths)))
	}
}

// runCheck runs a command that the user chose, and so needs no approval.
func (p *place) runCheck(ctx context.Context, box *sandbox.Sandbox, command string) (streamio.Verification, error) {
	result, err := box.Run(ctx, shell.Strict(command))
	run := streamio.Verification{Command: command, ExitCode: result.ExitCode, Output: p.explainOutput(command, result)}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil && result.NotStarted:
		err = &verify.NotStartedError{Run: run}
	}
	return run, err
}

// explainOutput masks the output of a command that passes no gate, and adds what was withheld from it.
func (p *place) explainOutput(command string, result sandbox.Result) string {
	return p.withheld.Explain(command, p.secrets.Output(result.Output), result.ExitCode != 0)
}
