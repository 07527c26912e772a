package pathpolicy

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

const globMarks = `*?[{\`

// A Pattern is a glob over paths, written as in .gitignore: one with no slash
// is a name at any depth, and any other starts at "/", at "~/" or in a base
// folder. A pattern that matches a folder matches all that is in it.
type Pattern struct {
	text string
	// dir is the literal start of the pattern, kept apart from glob so that a
	// folder with a glob's characters in its name stays literal.
	dir, glob string
	isName    bool
	// clue is text that every match holds. It spares a search most of the work
	// of putting each file to each rule.
	clue string
}

// CheckPattern says what is wrong with a pattern, if anything.
func CheckPattern(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("the path is empty")
	case text[0] == '!':
		return fmt.Errorf(`%q: patterns cannot be negated; for a name that starts with "!", write ./%s`, text, text)
	case strings.HasPrefix(text, "$"):
		return fmt.Errorf("%q: variables are not expanded; write ~/ or the whole path", text)
	case text[0] == '~' && text != "~" && !strings.HasPrefix(filepath.ToSlash(text), "~/"):
		return fmt.Errorf(`%q: only ~/ is expanded; write the whole path, or ./%s for a file of that name`, text, text)
	}
	return CheckGlob(filepath.ToSlash(text))
}

// Compile anchors a pattern that passed [CheckPattern]. It reads no file.
func Compile(text, home, base string) Pattern {
	glob := filepath.ToSlash(text)
	switch name := strings.TrimSuffix(glob, "/"); {
	case name == "~" || strings.HasPrefix(glob, "~/"):
		base = home
		glob = glob[1:]
	case filepath.IsAbs(text) || glob[0] == '/':
		volume := filepath.VolumeName(text)
		base = volume + "/"
		glob = glob[len(volume):]
	case !strings.Contains(name, "/") && name != "." && name != "..":
		return Pattern{text: text, dir: normal(base), glob: normal(name), isName: true, clue: clueTo(normal(name))}
	}
	literal := glob
	rest := ""
	if mark := strings.IndexAny(glob, globMarks); mark >= 0 {
		cut := strings.LastIndexByte(glob[:mark], '/') + 1
		literal = glob[:cut]
		rest = strings.TrimSuffix(glob[cut:], "/")
	}
	if rest == "**" {
		rest = ""
	}
	return Pattern{text: text, dir: normal(filepath.Join(base, literal)), glob: normal(rest), clue: clueTo(normal(rest))}
}

// clueTo returns the longest plain piece of a glob, up to its first class, group or escape.
func clueTo(glob string) (clue string) {
	isGap := func(r rune) bool { return r == '*' || r == '?' || r == '/' || r == utf8.RuneError }
	for piece := range strings.FieldsFuncSeq(glob[:strings.IndexAny(glob+"[", `[{\`)], isGap) {
		if len(piece) > len(clue) {
			clue = piece
		}
	}
	return clue
}

// Escape returns a pattern that matches only the given path.
func Escape(name string) string {
	var pattern strings.Builder
	for _, c := range []byte(filepath.ToSlash(name)) {
		if strings.IndexByte(globMarks+"]}", c) >= 0 {
			pattern.WriteByte('\\')
		}
		pattern.WriteByte(c)
	}
	return pattern.String()
}

// IsName reports whether the pattern is a name at any depth.
func (p Pattern) IsName() bool { return p.isName }

// Start is the deepest path that the pattern spells out in full.
func (p Pattern) Start() string {
	if p.isName && !strings.ContainsAny(p.glob, globMarks) {
		return filepath.Join(p.dir, p.glob)
	}
	return filepath.FromSlash(p.dir)
}

// Resolved returns the pattern with the links in its literal start followed,
// which is how it must be spelt to match a resolved path.
func (p Pattern) Resolved() Pattern {
	p.dir = normal(Resolve(p.dir))
	return p
}

// Match reports whether the pattern covers a clean, absolute path.
func (p Pattern) Match(abs string) bool { return p.match(normal(abs)) }

func (p *Pattern) match(abs string) bool {
	if !strings.Contains(abs, p.clue) {
		return false
	}
	rel, inside := below(p.dir, abs)
	if p.isName {
		if !inside {
			rel = abs
		}
		for name := range strings.SplitSeq(rel, "/") {
			if doublestar.MatchUnvalidated(p.glob, name) {
				return true
			}
		}
		return false
	}
	if !inside || p.glob == "" {
		return inside
	}
	for rel != "" {
		if doublestar.MatchUnvalidated(p.glob, rel) {
			return true
		}
		rel = rel[:max(0, strings.LastIndexByte(rel, '/'))]
	}
	return false
}

// existing lists the paths that an anchored pattern names now.
func (p Pattern) existing() []string {
	found, _ := doublestar.FilepathGlob(path.Join(Escape(p.dir), p.glob)) // a bad pattern was refused earlier
	return found
}
