package gitguard

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/pathpolicy"
)

// compare undoes the harmful changes since the accepted snapshot.
func (g *Guard) compare() (reports []string) {
	// Taking a link away can uncover other files, so look again after any change.
	for range 3 {
		read, before := g.read(), len(reports)
		now := read.files
		for _, path := range slices.Sorted(maps.Keys(now)) {
			if replacement, ok := g.judge(path, now[path]); !ok {
				reports = append(reports, g.setAside(path, now[path], replacement))
			}
		}
		for path, old := range g.accepted {
			// A hook that checks commits must not be lost, unless its repository is.
			if _, exists := now[path]; !exists && old.kind == hookFile && g.disk.exists(filepath.Dir(path)) && !g.disk.exists(path) {
				reports = append(reports, g.setAside(path, file{}, &old))
			}
		}
		if len(reports) == before {
			g.accept(read)
			break
		}
	}
	return slices.Compact(reports)
}

// judge accepts a file as it now is, or returns what belongs in its place, if anything.
func (g *Guard) judge(path string, now file) (replacement *file, ok bool) {
	old, existed := g.accepted[path]
	if existed {
		replacement = &old
	}
	if existed && now == old || !now.mode.IsRegular() || now.unread {
		return replacement, existed && now == old
	}
	switch now.kind {
	case configFile:
		after := parse(now.text)
		bad := harmful(parse(old.text), after, strings.Contains(filepath.ToSlash(path), "/modules/"))
		if !existed {
			// A new repository keeps the rest of its configuration, which it needs.
			now.text = join(slices.DeleteFunc(after, func(l line) bool { return slices.Contains(bad, l) }))
			replacement = &now
		}
		return replacement, len(bad) == 0
	case commonDirFile:
		// It is empty while someone makes the worktree, and git then refuses to run there.
		return replacement, (now.text == "" || strings.TrimSpace(now.text) == "../..") && filepath.Base(filepath.Dir(filepath.Dir(path))) == "worktrees"
	case gitFile:
		// That is what "git submodule add" and "git worktree add" write.
		named, isPointer := strings.CutPrefix(now.text, "gitdir: ")
		target := locate(filepath.Dir(path), strings.TrimRight(named, "\r\n"))
		return replacement, !existed && isPointer && slices.ContainsFunc(g.gitDirs, func(dir string) bool {
			return pathpolicy.Within(filepath.Join(dir, "modules"), target) || pathpolicy.Within(filepath.Join(dir, "worktrees"), target)
		})
	}
	return replacement, false
}

func (g *Guard) setAside(path string, refused file, replacement *file) string {
	if err := g.disk.replace(path, replacement); err != nil {
		_ = g.disk.replace(path, nil) // A full disk must not keep the command's version.
		return fmt.Sprintf("a command changed %s, which git could run outside the sandbox, and undoing that failed (%v): look at it before running git", path, err)
	}
	report := fmt.Sprintf("a command's change to %s was undone, because git hooks and settings can run code outside the sandbox", path)
	if refused.text == "" {
		return report
	}
	dir := filepath.Join(g.config.State, "set-aside")
	_ = os.MkdirAll(dir, 0o700)
	kept, err := os.CreateTemp(dir, filepath.Base(path)+"-*")
	if err != nil {
		return report
	}
	_, err = kept.WriteString(refused.text)
	if cmp.Or(err, kept.Close()) != nil {
		return report
	}
	return report + "; its version is kept as " + kept.Name()
}
