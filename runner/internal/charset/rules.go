package charset

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/internal/ignore"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// maxFile is how much of a .gitattributes or .editorconfig counts.
const maxFile = 1 << 20

// Rules are the declarations that hold in one folder, in their order of
// precedence. They never change, and are safe for concurrent use.
type Rules struct {
	workingTree  *declaration // git's working-tree-encoding
	display      *declaration // git's encoding
	editorConfig *declaration
}

// A declaration overrides the earlier ones of its kind.
type declaration struct {
	earlier *declaration
	// dir is the folder of the declaring file, and matches takes a path below it.
	dir     string
	matches func(rel string) bool
	charset *Charset
}

// Of returns the Charset of one file, by its real path. See [Above] for top.
func Of(file, top string) *Charset {
	dir := filepath.Dir(file)
	return Above(dir, top).Enter(dir, mayHave).Of(file)
}

// Above gathers the rules that dir gets from the folders above it: from the
// top of its repository, or if it is in none, from top.
func Above(dir, top string) Rules {
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			top = at
			break
		}
	}
	var r Rules
	rel, err := filepath.Rel(top, dir)
	if err != nil || rel == "." || !filepath.IsLocal(rel) {
		return r
	}
	for name := range strings.SplitSeq(rel, string(filepath.Separator)) {
		r = r.Enter(top, mayHave)
		top = filepath.Join(top, name)
	}
	return r
}

// mayHave stands in for a listing below the top of a repository.
func mayHave(name string) bool { return name != ".git" }

// Enter returns the rules inside dir, given those above it. has says what dir holds.
func (r Rules) Enter(dir string, has func(name string) bool) Rules {
	if has(".git") {
		r = Rules{}
	}
	if has(".gitattributes") {
		r.readAttributes(dir)
	}
	if has(".editorconfig") {
		r.readEditorConfig(dir)
	}
	return r
}

// Of returns the Charset of a file in the folder that the rules are for.
func (r Rules) Of(file string) *Charset {
	for _, d := range []*declaration{r.workingTree, r.display, r.editorConfig} {
		for d != nil && !d.matches(strings.TrimPrefix(filepath.ToSlash(file[len(d.dir):]), "/")) {
			d = d.earlier
		}
		if d != nil && d.charset != nil {
			return d.charset
		}
	}
	return nil
}

// then adds a declaration. One of UTF-8 with nothing to override is left out, so
// that the usual project costs a search nothing.
func (d *declaration) then(dir string, matches func(string) bool, name string) *declaration {
	charset := named(name)
	if d == nil && charset == nil {
		return nil
	}
	return &declaration{earlier: d, dir: dir, matches: matches, charset: charset}
}

// content is empty for a file that is missing, or is a link.
func content(dir, name string) string {
	data, _ := plainfile.Start(filepath.Join(dir, name), maxFile)
	return strings.TrimPrefix(string(data), "\ufeff")
}

func (r *Rules) readAttributes(dir string) {
	for line := range strings.Lines(content(dir, ".gitattributes")) {
		if !strings.Contains(line, "encoding") {
			continue
		}
		fields := strings.Fields(line)
		matches := ignore.FileMatcher(fields[0])
		for _, attribute := range fields[1:] {
			// A leading - or ! unsets the attribute, which then has no value.
			switch key, value, _ := strings.Cut(strings.TrimLeft(attribute, "-!"), "="); key {
			case "working-tree-encoding":
				r.workingTree = r.workingTree.then(dir, matches, value)
			case "encoding":
				r.display = r.display.then(dir, matches, value)
			}
		}
	}
}

func (r *Rules) readEditorConfig(dir string) {
	section := ""
	for line := range strings.Lines(content(dir, ".editorconfig")) {
		line = strings.TrimSpace(line)
		key, value, _ := strings.Cut(line, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		value = strings.TrimSpace(value)
		switch {
		case strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]"):
			section = line[1 : len(line)-1]
		case section == "" && key == "root" && strings.EqualFold(value, "true"):
			r.editorConfig = nil
		case section != "" && key == "charset" && pathpolicy.CheckGlob(section) == nil:
			r.editorConfig = r.editorConfig.then(dir, sectionMatcher(section), value)
		}
	}
}

// sectionMatcher reads the glob of an .editorconfig section. With no slash it
// is a name at any depth, and ** crosses folders also in src/**.c.
func sectionMatcher(glob string) func(rel string) bool {
	if !strings.Contains(glob, "/") {
		return func(rel string) bool { return doublestar.MatchUnvalidated(glob, path.Base(rel)) }
	}
	glob = strings.ReplaceAll(strings.TrimPrefix(glob, "/"), "**.", "**/*.")
	return func(rel string) bool { return doublestar.MatchUnvalidated(glob, rel) }
}
