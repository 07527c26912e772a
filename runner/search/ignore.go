package search

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/blitz-runner/blitz/runner/git"
)

// maxIgnoreFile is how much of an ignore file counts.
const maxIgnoreFile = 1 << 20

// A ruleSet is one ignore file, and through outer those that it overrides.
// The nil set ignores nothing.
type ruleSet struct {
	outer *ruleSet
	base  int // the length of its folder's path, with the last slash
	rules []rule
}

// ignores takes an absolute path with slashes, below the folder of every set.
func (s *ruleSet) ignores(path string, isDir bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; s != nil; s = s.outer {
		for i := len(s.rules) - 1; i >= 0; i-- {
			if r := &s.rules[i]; (isDir || !r.dirOnly) && r.matches(path[s.base:], name) {
				return !r.negated
			}
		}
	}
	return false
}

// within returns the rules that hold inside f.
func (s *ruleSet) within(f *folder, entries []fs.DirEntry) *ruleSet {
	if slices.ContainsFunc(entries, func(d fs.DirEntry) bool { return d.Name() == ".git" }) {
		// A repository answers to no rules from outside it.
		dir := filepath.Clean(filepath.FromSlash(f.path))
		if repo, err := git.Find(dir); err == nil && repo.WorkTree == dir {
			s = excludes(repo)
		}
	}
	if slices.ContainsFunc(entries, func(d fs.DirEntry) bool { return d.Name() == ".gitignore" && d.Type().IsRegular() }) {
		if file, err := f.open(".gitignore"); err == nil {
			s = s.read(f.path, file)
		}
	}
	return s
}

// rulesAbove gathers the rules from the folders above the tree. Whoever names
// an ignored folder wants to see into it, so the rules that ignore it lapse.
func rulesAbove(t Tree) (s *ruleSet) {
	dir := slashed(t.Top)
	if repo, err := git.Find(t.Dir); err == nil {
		dir, s = slashed(repo.WorkTree), excludes(repo)
	}
	rest, ok := strings.CutPrefix(slashed(t.Dir), dir)
	if !ok {
		return nil
	}
	for step := range strings.SplitAfterSeq(rest, "/") {
		if step == "" {
			break
		}
		s = s.readPath(dir, filepath.FromSlash(dir+".gitignore"))
		if dir += step; s.ignores(dir[:len(dir)-1], true) {
			s = nil
		}
	}
	return s
}

func excludes(repo *git.Repo) (s *ruleSet) {
	return s.readPath(slashed(repo.WorkTree), filepath.Join(repo.CommonDir, "info", "exclude"))
}

func (s *ruleSet) readPath(dir, path string) *ruleSet {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return s
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return s
	}
	return s.read(dir, file)
}

// read closes the file, and returns s with the file's rules on top.
func (s *ruleSet) read(dir string, file io.ReadCloser) *ruleSet {
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxIgnoreFile))
	inner := &ruleSet{outer: s, base: len(dir)}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		if r, ok := parseRule(line); ok {
			inner.rules = append(inner.rules, r)
		}
	}
	return inner
}
