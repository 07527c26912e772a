package permission

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission/shellscan"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// acceptsEdit reports whether accept-edits mode covers a part: a change to the
// workspace, work in a temporary folder, or what a check runs anyway.
func (p *Policy) acceptsEdit(rules []Rule, c *call, part part) bool {
	switch {
	case part.protected:
		return false
	case p.isEdit(part) || p.isCheck(c, part):
		return true
	case part.kind.isPath():
		return part.ofCommand && p.isScratch(part.value)
	case part.program == nil:
		return false
	case part.reading.Inert:
		return p.onlyReads(rules, c, part, p.isWorkArea)
	}
	edits, ok := part.program.Edits()
	return ok && !slices.ContainsFunc(edits, func(edit shellscan.Edit) bool { return !p.allowsEdit(rules, c, edit) })
}

func (p *Policy) isEdit(part part) bool {
	return part.changesFile() && !part.protected && p.isOpen(part.value)
}

// isScratch reports whether a path is in a temporary folder. The workspace and
// the home folder may lie in one, and are no scratch for that.
func (p *Policy) isScratch(abs string) bool {
	if abs == "" || p.config.Temp == "" || p.inRoots(abs) {
		return false
	}
	if pathpolicy.Within(p.config.Temp, abs) {
		return true
	}
	_, blocked := p.config.Paths.Blocked(abs)
	return !blocked && pathpolicy.Within(pathpolicy.Resolve("/tmp"), abs) && !pathpolicy.Within(p.config.Home, abs)
}

func (p *Policy) isWorkArea(abs string) bool { return p.isOpen(abs) || p.isScratch(abs) }

// isCheck reports whether a part belongs to a check as it was given, or is one of a check's commands.
func (p *Policy) isCheck(c *call, part part) bool {
	if !part.ofCommand {
		return false
	}
	if c.isCheck || part.program == nil {
		return c.isCheck
	}
	for _, check := range p.config.Checks {
		for _, program := range p.scan(check, p.config.Roots[0]).Calls {
			text, narrow := program.Pattern()
			if pattern, err := shellscan.ParsePattern(text); err == nil && narrow && part.coveredBy(pattern) {
				return true
			}
		}
	}
	return false
}

// allowsEdit holds every file that an operand stands for to what a file tool could do with it.
func (p *Policy) allowsEdit(rules []Rule, c *call, edit shellscan.Edit) bool {
	mayWrite := func(below string) bool {
		return !slices.ContainsFunc(edit.To, func(to string) bool {
			return !p.mayTouch(rules, writeKind, pathpolicy.Resolve(to+below))
		})
	}
	if edit.From == "" {
		return mayWrite("")
	}
	from := pathpolicy.Resolve(edit.From)
	info, err := os.Lstat(edit.From)
	if err == nil && info.Mode().Type() == fs.ModeSymlink {
		dir, name := filepath.Split(edit.From)
		from = filepath.Join(pathpolicy.Resolve(dir), name)
	}
	moves := len(edit.To) > 0
	if moves && (err != nil || info.IsDir()) && c.changes() > 1 && slices.ContainsFunc(rules, Rule.guardsPath) {
		return false // Another part could first fill the folder with names that a rule guards at its new place.
	}
	refused := errors.New("refused")
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
		case edit.Removes && !p.mayRemove(rules, path):
		case moves && entry != nil && entry.Type() == fs.ModeSymlink: // A later part would be judged without it.
		case moves && (!p.mayTouch(rules, readKind, path) || !mayWrite(path[len(from):])):
		default:
			return nil
		}
		return refused
	}) == nil
}

func (p *Policy) mayRemove(rules []Rule, abs string) bool {
	if slices.Contains(p.config.Roots, abs) || !p.mayTouch(rules, deleteKind, abs) {
		return false
	}
	if p.inRoots(abs) || pathpolicy.Within(p.config.Temp, abs) {
		return true
	}
	// /tmp may be the machine's own, where older files are other people's work.
	info, err := os.Lstat(abs)
	return err != nil || info.ModTime().After(p.started)
}

// mayTouch reports whether a path is in the work area, with no protection and no deny or ask rule in the way.
func (p *Policy) mayTouch(rules []Rule, k kind, abs string) bool {
	if !p.isWorkArea(abs) || k != readKind && p.config.Paths.Protected(abs) {
		return false
	}
	for i := range rules {
		rule := &rules[i]
		if rule.Outcome != Allow && (rule.kind == k || rule.kind == writeKind && k == deleteKind) && rule.matchesValue(abs) {
			return false
		}
	}
	return true
}

func (r Rule) guardsPath() bool { return r.Outcome != Allow && r.kind == writeKind }

// changes counts the parts that may change something.
func (c *call) changes() (n int) {
	for _, part := range c.parts {
		if part.changesFile() || part.kind == shellKind && !part.reading.Inert {
			n++
		}
	}
	return n
}
