package gitguard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A refusal is a change that may not stay.
type refusal struct {
	path string
	// found is what the command left and replacement what belongs there. Either may be nil.
	found, replacement *file
	// settings are the lines of a configuration that go on working for commands.
	settings []line
}

// judge takes back the changes since the accepted snapshot that could run code outside the sandbox.
func (g *Guard) judge() (reports []string) {
	for _, r := range g.repositories {
		if report := r.backup.repair(); report != "" {
			reports = append(reports, report)
		}
	}
	// Taking a link away can uncover other files, so look again after any change.
	for range 3 {
		g.look()
		changed := differences(g.accepted, g.latest.files)
		if len(changed) == 0 {
			break
		}
		refusals := g.refusals(changed)
		if len(refusals) == 0 {
			g.accept(g.latest.files)
			break
		}
		reports = append(reports, g.takeBack(refusals, g.keepInside(refusals))...)
	}
	for _, r := range g.repositories {
		r.update(false)
	}
	return slices.Compact(reports)
}

func (g *Guard) refusals(changed []string) (refusals []refusal) {
	gitsOwn := g.gitsOwnChanges(changed)
	for _, path := range changed {
		r := refusal{path: path}
		if now, exists := g.latest.files[path]; exists {
			r.found = &now
		}
		if old, existed := g.accepted[path]; existed {
			r.replacement = &old
		}
		if !gitsOwn[path] && !g.mayStay(&r) {
			refusals = append(refusals, r)
		}
	}
	return refusals
}

// mayStay judges one change. Of a configuration it may refuse only a part.
func (g *Guard) mayStay(r *refusal) bool {
	old := r.replacement
	now := r.found
	switch {
	case old != nil && g.refusedByAnother(version{r.path, *old}):
		return true // That guard has put the user's version back.
	case now == nil:
		return g.mayGo(r.path, *old)
	case now.kind == codeFile:
		return g.earlier[version{r.path, *now}]
	case !now.mode.IsRegular() || !now.isRead():
		return false
	case now.kind == configFile:
		return g.judgeConfig(r)
	case now.kind == commonDirFile:
		// It is empty while someone makes the worktree, and git then refuses to run there.
		isWorktree := filepath.Base(filepath.Dir(filepath.Dir(r.path))) == "worktrees"
		return isWorktree && (now.text == "" || strings.TrimSpace(now.text) == "../..")
	}
	// That is what "git submodule add" and "git worktree add" write.
	named, isPointer := strings.CutPrefix(now.text, "gitdir: ")
	target := locate(filepath.Dir(r.path), strings.TrimRight(named, "\r\n"))
	return old == nil && isPointer && slices.ContainsFunc(g.gitDirs, func(dir string) bool {
		return pathpolicy.Within(filepath.Join(dir, "modules"), target) || pathpolicy.Within(filepath.Join(dir, "worktrees"), target)
	})
}

// mayGo reports whether a file may stay deleted. What belongs to the workspace
// must not be lost, but a repository in it may be removed whole.
func (g *Guard) mayGo(path string, old file) bool {
	for _, r := range g.repositories {
		if path == filepath.Join(r.tree, ".git") || path == filepath.Join(r.common, "config") {
			return false
		}
	}
	if old.kind != codeFile {
		return true
	}
	if !slices.ContainsFunc(g.code, func(dir string) bool { return pathpolicy.Within(dir, path) }) {
		return !g.disk.exists(filepath.Dir(filepath.Dir(path)))
	}
	return slices.ContainsFunc(g.config.WorkTrees, func(tree string) bool { return pathpolicy.Within(tree, path) && !g.disk.exists(tree) })
}

func (g *Guard) judgeConfig(r *refusal) (harmless bool) {
	var before []line
	if r.replacement != nil {
		before = parse(r.replacement.text)
	}
	change := configChange{before: before, isSubmodule: strings.Contains(filepath.ToSlash(r.path), "/modules/"), canWrite: g.commandsCanWrite}
	after := parse(r.found.text)
	bad := change.harmful(after)
	if len(bad) == 0 {
		return true
	}
	mended := *r.found
	mended.text = change.without(after, bad)
	// With a line that is not understood gone, the others could mean something else.
	isClear := !slices.ContainsFunc(bad, func(l line) bool { return l.key == "" })
	if r.replacement == nil || isClear && len(change.harmful(parse(mended.text))) == 0 {
		r.replacement = &mended
	}
	r.settings = slices.DeleteFunc(bad, func(l line) bool { return l.key == "" || change.redirects(l) })
	return false
}

// commandsCanWrite counts the machine's temporary folders in, which commands share where they have no namespaces.
func (g *Guard) commandsCanWrite(path string) bool {
	path = pathpolicy.Resolve(path)
	return slices.ContainsFunc(slices.Concat(g.config.Writable, []string{g.config.State, "/tmp", "/var/tmp", "/dev/shm"}), func(dir string) bool {
		return pathpolicy.Within(pathpolicy.Resolve(dir), path)
	})
}
