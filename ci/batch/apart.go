package batch

import (
	"os"
	"slices"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// This file keeps each task out of the others' clones, where it could read
// another repository or add to another pull request.

// prepareClones makes the folder of the clones before any task starts, since the sandbox
// hides only what exists. It refuses one that a task's own folders would leave open.
func (b *batch) prepareClones() error {
	if !b.hasClones {
		return nil
	}
	patches := pathpolicy.Resolve(b.Patches)
	for _, dir := range b.Run.AddDirs {
		if pathpolicy.Within(pathpolicy.Resolve(dir), patches) {
			return streamio.Fail(streamio.UsageError, "--add-dir %s would let each task change the others' clones, in %s; give --patches a folder outside it", dir, b.Patches)
		}
	}
	for dir := range b.localDirs {
		if pathpolicy.Within(patches, pathpolicy.Resolve(dir)) {
			return streamio.Fail(streamio.UsageError, "--patches %s holds the workspace %s, so that cannot be kept apart from the clones; give it a folder of its own", b.Patches, dir)
		}
	}
	if err := os.MkdirAll(b.Patches, 0o777); err != nil {
		return streamio.Fail(streamio.UsageError, "--patches: %w", err)
	}
	return nil
}

// apartFromClones closes the folder to a task, but for its own clone.
func (b *batch) apartFromClones(t *entry, run runner.Config) runner.Config {
	switch {
	case b.cloneSource(t) != "":
		return run.Among(b.Patches)
	case b.hasClones:
		run.BlockedPaths = slices.Concat(run.BlockedPaths, []string{pathpolicy.Escape(b.Patches)})
	}
	return run
}
