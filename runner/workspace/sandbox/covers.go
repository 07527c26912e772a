package sandbox

import (
	"maps"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/gitguard"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

// withMounts decides what namespaces close in the folders that commands see: the
// hidden files and other runs' worktrees. The guard judges the protected paths.
func (c *cell) withMounts(confinement host.Confinement, hidden []string) host.Confinement {
	covers := c.guard.Excludes(slices.DeleteFunc(slices.Clone(hidden), func(path string) bool { return !withinAny(c.found.workTrees, path) }))
	// Git cannot run with a file of its configuration closed, so these lose only their credentials.
	maps.Copy(covers, c.guard.Cleaned())
	for _, path := range hidden {
		covers[path] = c.found.staged[path]
	}
	maps.DeleteFunc(covers, func(path, _ string) bool { return !c.shows(path) })
	for _, path := range slices.Sorted(maps.Keys(covers)) {
		confinement.Covered = append(confinement.Covered, path)
		confinement.Covers = append(confinement.Covers, covers[path])
	}
	for _, path := range append(gitguard.ReadOnly(c.policy.Paths.ProtectedPaths()), c.policy.Paths.Policies()...) {
		path = pathpolicy.Resolve(path)
		if _, covered := covers[path]; !covered && c.found.canWrite(path) {
			confinement.ReadOnly = append(confinement.ReadOnly, without(path, c.found.writable)...)
		}
	}
	confinement.ReadOnly = outermost(confinement.ReadOnly)
	// Under another name a hidden file could pass for an ordinary one with the
	// file tools, and a read-only one could be replaced.
	confinement.Pinned = slices.Concat(confinement.Pinned, c.guard.Pinned(), c.found.foldersAbove(slices.Concat(hidden, existing(confinement.ReadOnly))))
	return confinement
}
