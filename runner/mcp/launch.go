package mcp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/sandbox"
)

// command is how the server's program is started.
func (c *client) command() (sandbox.Command, error) {
	s, config := c.expanded, &c.hub.config
	dir := config.dirOf(&c.Server)
	command := sandbox.Command{Args: append([]string{s.Command}, s.Args...), Dir: s.Cwd, Env: environment(s, config.Env), Unconfined: true}
	if !filepath.IsAbs(s.Cwd) {
		command.Dir = filepath.Join(dir, s.Cwd)
	}
	if err := c.pins.verify(dir); err != nil {
		return command, err
	}
	if s.Cwd != "" || config.Trusted && (config.Project == nil || c.project && config.ProjectDir != "") {
		return command, nil
	}
	// These two take code from the folder that they start in, and nobody has vouched for it.
	switch program := strings.TrimSuffix(filepath.Base(s.Command), ".cmd"); {
	case program == "npx":
		prefix := filepath.Join(config.Env.BlitzHome(), "mcp", "npx")
		command.Args = slices.Insert(command.Args, 1, "--prefix", prefix)
		return command, os.MkdirAll(filepath.Join(prefix, "lib"), 0o700)
	case strings.HasPrefix(program, "python") && slices.Contains(s.Args, "-m"):
		command.Env = command.Env.With("PYTHONSAFEPATH", "1")
	}
	return command, nil
}
