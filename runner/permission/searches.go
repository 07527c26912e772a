package permission

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// onlyReads reports whether a command changes nothing, names only paths that
// are open, and would show no file that a rule on reading guards.
func (p *Policy) onlyReads(rules []Rule, c *call, part part, isOpen func(abs string) bool) bool {
	if !part.reading.Inert || slices.ContainsFunc(part.reading.Paths, func(name string) bool { return !isOpen(name) }) {
		return false
	}
	if !part.reading.Descends || !slices.ContainsFunc(rules, func(r Rule) bool { return r.guardsReading() }) {
		return true
	}
	if part.program.Program() == "git" {
		return !p.gitMayShowHidden(c, part)
	}
	return !slices.ContainsFunc(part.reading.Searched, p.holdsHidden)
}

// gitMayShowHidden asks git which files a command would show.
func (p *Policy) gitMayShowHidden(c *call, reader part) bool {
	// An earlier "git add" or "git checkout" would change the answer.
	for _, earlier := range c.parts {
		if earlier.program == reader.program {
			break
		}
		if earlier.program != nil && earlier.program.Program() == "git" && !earlier.reading.Inert {
			return true
		}
	}
	// Giving up means a question, which fails a run that nobody attends, so load must not reach this.
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(cmp.Or(p.config.Context, context.Background()), patience)
	defer cancel()
	return slices.ContainsFunc(reader.plain.Dirs(), func(dir string) bool {
		shown, err := git.Shown(ctx, p.config.Env, pathpolicy.Resolve(dir), reader.reading.Args)
		return err != nil || slices.ContainsFunc(shown, p.Hidden)
	})
}

// holdsHidden reports whether a search of a folder would come upon a file that a rule guards.
func (p *Policy) holdsHidden(dir string) (found bool) {
	_ = filepath.WalkDir(pathpolicy.Resolve(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && p.Hidden(path) && !p.sandboxHides(path) {
			found = true
			return filepath.SkipAll
		}
		return nil
	})
	return found
}

// sandboxHides is false for a file that git tracks, since commands see that as git has it.
func (p *Policy) sandboxHides(abs string) bool {
	if _, blocked := p.config.Paths.Blocked(abs); !blocked || p.config.Temp == "" {
		return false
	}
	repo, err := git.Find(filepath.Dir(abs))
	if err != nil {
		return true
	}
	name := pathpolicy.Shorten(repo.WorkTree, abs)
	return !slices.ContainsFunc(repo.Index(), func(entry git.IndexEntry) bool { return entry.Path == name })
}
