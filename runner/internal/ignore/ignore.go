// Package ignore says what git would ignore, without running git.
//
// It serves a walk from the top down, which does not enter ignored folders.
// Paths are clean, absolute and real. Only [Rules.Tracks] reads the index.
// [Rules] never change, and are safe for concurrent use.
package ignore

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// maxFile is how much of an ignore file counts.
const maxFile = 1 << 20

// Rules are the ignore files that hold in one folder.
type Rules struct {
	userFile  string
	innermost *file
	// index is nil outside a repository.
	index *index
}

// A file overrides those outside it.
type file struct {
	outer *file
	base  int // the length of its folder's path, with a last slash
	// byEnd holds the rules in order, each under every last byte that it allows,
	// so that a name meets only a few of the hundreds in a stock ignore file.
	byEnd [ends][]*rule
}

const ends = 32

func (f *file) add(r *rule) {
	for end := range f.byEnd {
		if r.suffix == "" || int(r.suffix[len(r.suffix)-1]%ends) == end {
			f.byEnd[end] = append(f.byEnd[end], r)
		}
	}
}

// Above gathers the rules that dir gets from the folders above it: from the
// top of its repository, or if it is in none, from top. Whoever starts in an
// ignored folder wants to see into it, so the rules that ignore it lapse.
// userFile, which may be empty, is the real path of git's core.excludesFile.
func Above(dir, top, userFile string) Rules {
	r := Rules{userFile: userFile}
	if repo, err := git.Find(dir); err == nil {
		top = repo.WorkTree
		r = r.restart(repo)
	}
	rel, err := filepath.Rel(top, dir)
	if err != nil || rel == "." || !filepath.IsLocal(rel) {
		return r
	}
	for name := range strings.SplitSeq(rel, string(filepath.Separator)) {
		r = r.with(top, filepath.Join(top, ".gitignore"))
		if top = filepath.Join(top, name); r.Ignores(top, true) {
			r.innermost = nil
		}
	}
	return r
}

// Enter returns the rules inside dir, given those above it. The caller has
// just listed dir, so has can tell without a system call what it holds.
func (r Rules) Enter(dir string, has func(name string) bool) Rules {
	if has(".git") {
		if repo, err := git.Find(dir); err == nil && repo.WorkTree == dir {
			r = r.restart(repo)
		}
	}
	if has(".gitignore") {
		r = r.with(dir, filepath.Join(dir, ".gitignore"))
	}
	return r
}

// Ignores judges an entry of the folder that the rules are for.
func (r Rules) Ignores(path string, isDir bool) bool {
	if r.innermost == nil {
		return false
	}
	path = filepath.ToSlash(path)
	name := path[strings.LastIndexByte(path, '/')+1:]
	for f := r.innermost; f != nil; f = f.outer {
		for _, rule := range slices.Backward(f.byEnd[path[len(path)-1]%ends]) {
			if (isDir || !rule.dirOnly) && rule.matches(path[f.base:], name) {
				return !rule.negated
			}
		}
	}
	return false
}

// restart drops the rules so far: a repository answers to none from outside it.
func (r Rules) restart(repo *git.Repo) Rules {
	r.innermost = nil
	r.index = newIndex(repo)
	return r.with(repo.WorkTree, r.userFile).with(repo.WorkTree, filepath.Join(repo.CommonDir, "info", "exclude"))
}

func baseOf(dir string) int { return len(strings.TrimSuffix(filepath.ToSlash(dir), "/")) + 1 }

// with adds the rules at path, which speak of dir. Like git, it reads no link.
func (r Rules) with(dir, path string) Rules {
	data, err := plainfile.Start(path, maxFile)
	if err != nil {
		return r
	}
	f := &file{outer: r.innermost, base: baseOf(dir)}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		if rule, ok := parseRule(line); ok {
			f.add(&rule)
			r.innermost = f
		}
	}
	return r
}
