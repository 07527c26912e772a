package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/worktree"
	"github.com/blitz-runner/blitz/streamio"
)

// This file has what a caller may do for a run before its session.

// EnterWorktree returns the same run, moved into a worktree of its repository that
// stays. An empty name is made up, and an empty ref is HEAD. Close the worktree after the run.
func (c Config) EnterWorktree(ctx context.Context, name, ref string) (Config, *worktree.Worktree, error) {
	options, tree, err := c.Workspace().EnterWorktree(ctx, name, ref)
	return c.movedTo(options), tree, err
}

// InScratch is [Config.EnterWorktree] for a worktree of which only a patch stays.
// See [workspace.Options.InScratch].
func (c Config) InScratch(ctx context.Context, patch string, spare *worktree.Spare) (_ Config, leave func(*streamio.Result), err error) {
	options, leave, err := c.Workspace().InScratch(ctx, patch, spare)
	return c.movedTo(options), leave, err
}

// Sealed returns the same run, with commands whose home is in a folder that no other
// run uses. They see none of the user's build and download caches, and the settings
// open to them neither the network nor another folder for writing.
func (c Config) Sealed(home string) Config {
	c.prepared.SealedHome = home
	return c
}

// Among returns the same run, for a checkout that shares a folder with those of other
// runs. Its commands see nothing else of that folder, even if it lies in one that they may read.
func (c Config) Among(folder string) Config {
	c.prepared.Among = folder
	return c
}

// SetUp runs a configuration's Setup ahead of its session, for a caller that has
// work to do between the two. It returns the configuration to go on with. Call
// cleanUp after the last use of that, also if there is an error.
func SetUp(ctx context.Context, config Config) (_ Config, cleanUp func(), err error) {
	config.prepared.Temp = workspace.NewTempDir(config.Env)
	cleanUp = func() { _ = plainfile.RemoveAll(config.prepared.Temp) }
	w, err := workspace.Open(config.Workspace())
	if err != nil {
		return config, cleanUp, err
	}
	defer w.Close()
	ctx, clock := w.WithTimeout(ctx, 0)
	defer clock.Stop()
	config.prepared.Exported, err = w.SetUp(ctx, config.Setup, config.ConfineSetup)
	config.Setup = nil
	return config, cleanUp, err
}

// RunCommand runs one command as --verify would: in the sandbox that config
// describes, with no approval and no model. Its output is bounded and masked.
func RunCommand(ctx context.Context, config Config, command string) (streamio.Verification, error) {
	w, err := workspace.Open(config.Workspace())
	if err != nil {
		return streamio.Verification{}, err
	}
	defer w.Close()
	ctx, clock := w.WithTimeout(ctx, cmp.Or(config.Timeout, time.Duration(w.Settings.Limits.Timeout)))
	defer clock.Stop()
	return w.RunCheck(ctx, w.Sandbox, command)
}
