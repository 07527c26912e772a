package hook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// maxEnvFileBytes keeps the file within what one argument of a shell may hold.
const maxEnvFileBytes = 64 << 10

// runWithEnvFile gives a program a file in CLAUDE_ENV_FILE, and commands the
// variables that it exports there.
func (p *program) runWithEnvFile(ctx context.Context, run func(variable string) (Reply, error)) (Reply, error) {
	// In the run's temporary folder, the agent could put a link in its place.
	home := p.set.config.Env.BlitzHome()
	if err := os.MkdirAll(home, 0o700); err != nil {
		return Reply{}, err
	}
	file, err := os.CreateTemp(home, "hook-env-")
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := file.Close(); err != nil {
		return Reply{}, err
	}
	reply, err := run("CLAUDE_ENV_FILE=" + file.Name())
	if err != nil {
		return reply, err
	}
	script, err := plainfile.Read(file.Name(), maxEnvFileBytes)
	if err == nil && len(script) > 0 {
		err = p.set.config.Export(ctx, string(script))
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return reply, fmt.Errorf("its CLAUDE_ENV_FILE was not applied: %w", err)
	}
	return reply, nil
}

// export runs a script in the sandbox, where $PATH and $HOME are the commands' own,
// and keeps what it exports.
func export(ctx context.Context, w *workspace.Workspace, script string) error {
	result, variables, err := shell.RunExporting(ctx, w.Sandbox, w.Temp, script)
	if err != nil {
		return err
	}
	if result.ExitCode != 0 {
		return fmt.Errorf("it ended with exit code %d: %s", result.ExitCode, strings.TrimSpace(result.Output))
	}
	w.Masker.AddVariables(variables)
	w.Sandbox.Export(variables)
	return nil
}
