package mcp

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// command is how the server's program is started.
func (c *client) command() (sandbox.Command, error) {
	s := c.expanded
	config := &c.hub.config
	dir := config.dirOf(&c.Server)
	command := sandbox.Command{Args: append([]string{s.Command}, s.Args...), Dir: s.Cwd, Env: environment(s, config.Env), Unconfined: !c.confined}
	if !filepath.IsAbs(s.Cwd) {
		command.Dir = filepath.Join(dir, s.Cwd)
	}
	if err := c.pins.verify(dir); err != nil || !c.startsApart() {
		return command, err
	}
	for i, word := range command.Args {
		if c.namesPath(i, word) {
			command.Args[i] = filepath.Join(dir, word)
		}
	}
	// Launchers look in the folders above too, so this one must not lie in the workspace.
	command.Dir = filepath.Join(config.Env.BlitzHome(), "servers")
	if pathpolicy.Within(dir, pathpolicy.Resolve(command.Dir)) {
		command.Dir = filepath.Dir(dir)
	}
	return command, os.MkdirAll(command.Dir, 0o700)
}

// startsApart reports whether the program must not start in the workspace. Nearly
// every launcher takes scripts, packages or settings from the folder that it
// starts in, and nobody has vouched for these. In the sandbox, they can do no harm.
func (c *client) startsApart() bool {
	config := &c.hub.config
	trusted := config.Trusted && (config.Project == nil || c.project && config.ProjectDir != "")
	return c.expanded.Cwd == "" && !trusted && !c.confined
}

// namesPath reports whether a word of the command line is meant as a path in the
// workspace. That a file has its name is not enough: the checkout chooses those.
func (c *client) namesPath(index int, word string) bool {
	first, _, nested := strings.Cut(filepath.ToSlash(word), "/")
	if first == "." || first == ".." {
		return true
	}
	if index == 0 {
		return nested && filepath.IsLocal(word)
	}
	// The user's own servers start in every checkout, and so name none's scripts by chance.
	_, pinned := c.pins[filepath.ToSlash(word)]
	return pinned && !c.own && c.Vars == nil && hasScriptEnding(word)
}
