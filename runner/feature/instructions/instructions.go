// Package instructions gathers what a repository and its user tell the agent:
// instruction files with their imports, rules and styles.
//
// All of it is text for the model, and none of it grants anything. What changes
// after a conversation has begun is appended to it by a [Briefing], so that each
// request extends the one before.
package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A Set holds a workspace's instruction files and rules. It is safe for
// concurrent use.
type Set struct {
	workspace string
	names     []string
	// maxBytes bounds the text of all instruction files and rules together.
	maxBytes int
	hidden   func(abs string) bool

	mu      sync.Mutex
	sources []*markdown.Source
	reader  markdown.Reader
	rules   ruleFiles
	// entered are the folders below the workspace in which a file was touched.
	entered map[string]bool
	woken   map[string]bool
	found   *gathering
}

// New reads nothing yet. No import or link reaches a path that hidden closes.
// shared, if any, replace the usual names of the files that a team commits.
func New(workspace string, shared []string, maxBytes int, hidden func(abs string) bool) *Set {
	return &Set{
		workspace: workspace, names: names(shared), maxBytes: maxBytes, hidden: hidden, rules: newRuleFiles(),
		entered: map[string]bool{}, woken: map[string]bool{}, found: &gathering{},
	}
}

// names are the instruction files of a folder, the most personal last.
func names(shared []string) []string {
	if len(shared) == 0 {
		shared = []string{
			".cursorrules", ".github/copilot-instructions.md",
			"AGENTS.override.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", "BLITZ.md", ".agents/AGENTS.md", ".claude/CLAUDE.md",
		}
	}
	return append(slices.Clip(shared), "CLAUDE.local.md", "BLITZ.local.md")
}

// personalFile names the instruction file in a folder of the user's.
func personalFile(source *markdown.Source) string {
	if source.Claude {
		return "CLAUDE.md"
	}
	return "BLITZ.md"
}

// Refresh takes in what has changed, and reports whether anything has.
func (s *Set) Refresh(sources []*markdown.Source, force bool) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if force {
		s.reader = markdown.Reader{}
	}
	s.sources, changed = nil, s.rules.Refresh(sources, force)
	for _, source := range sources {
		if source.Origin == markdown.User || source.Origin == markdown.Project {
			s.sources = append(s.sources, s.guarded(*source))
		}
	}
	was := s.found
	s.found = &gathering{names: s.names, maxBytes: s.maxBytes, reader: &s.reader, seen: map[string]bool{}}
	for _, source := range s.sources {
		if source.Origin == markdown.User {
			s.found.file(source, personalFile(source), nil)
			continue
		}
		for _, level := range source.Levels() {
			s.found.folder(source, level, nil)
		}
	}
	for _, r := range s.rules.All() {
		if !r.checked {
			s.found.add(ext.Note{From: r.file.Label, Text: r.text, Paths: r.paths})
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(s.entered)) {
		s.enter(dir)
	}
	return changed || !slices.EqualFunc(was.parts, s.found.parts, func(a, b ext.Note) bool { return a.From == b.From && a.Text == b.Text })
}

// guarded also closes what the rules keep the agent from reading. The
// usual instruction files are not the agent's reading; a name that a project
// gives could be any file's.
func (s *Set) guarded(source markdown.Source) *markdown.Source {
	blocked := source.Blocked
	source.Blocked = func(abs string) bool {
		return blocked != nil && blocked(abs) || s.hidden(abs) && !slices.Contains(names(nil), filepath.Base(abs))
	}
	return &source
}

// Touch wakes the rules about a file, and the instruction files of the folders
// between the workspace and it.
func (s *Set) Touch(abs string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.rules.All() {
		if !s.woken[r.file.Label] && r.matches(s.workspace, abs) {
			s.woken[r.file.Label] = true
		}
	}
	if !pathpolicy.Within(s.workspace, abs) {
		return
	}
	rel, _ := filepath.Rel(s.workspace, filepath.Dir(abs)) // Both are absolute.
	s.descend(filepath.ToSlash(rel))
}

// Reenter loads the files of the folders that an earlier run entered.
func (s *Set) Reenter(folders []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, folder := range folders {
		s.descend(folder)
	}
}

func (s *Set) descend(folder string) {
	dir := ""
	for name := range strings.SplitSeq(folder, "/") {
		// A dependency's instructions are for its own authors.
		if name == "" || name[0] == '.' || slices.Contains([]string{"node_modules", "vendor", "third_party", "site-packages", "testdata"}, name) {
			return
		}
		if dir = path.Join(dir, name); !s.entered[dir] {
			s.entered[dir] = true
			s.enter(dir)
		}
	}
}

func (s *Set) enter(dir string) {
	for _, source := range s.sources {
		if source.Origin == markdown.Project {
			first := len(s.found.parts)
			s.found.folder(source, path.Join(source.Workspace, dir), []string{dir + "/"})
			for _, part := range s.found.parts[first:] {
				s.woken[part.From] = true
			}
		}
	}
}

// Notes returns the texts, from the most general to the most particular.
func (s *Set) Notes() []ext.Note {
	s.mu.Lock()
	defer s.mu.Unlock()
	parts := slices.Clone(s.found.parts)
	for i, part := range parts {
		parts[i].Dormant = part.Paths != nil && !s.woken[part.From]
	}
	return parts
}

// Personal returns where the loaded files lie that should stay out of git.
func (s *Set) Personal() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.found.personal
}

// Checked returns the rules that have `when`, which a judge checks and the
// agent is not given.
func (s *Set) Checked() []*markdown.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	var files []*markdown.File
	for _, r := range s.rules.All() {
		if r.checked {
			files = append(files, r.file)
		}
	}
	return files
}

// Problems says what was left out, and why.
func (s *Set) Problems() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.found.problems, s.rules.Problems())
}

// A gathering is one pass over the files.
type gathering struct {
	names    []string
	reader   *markdown.Reader
	parts    []ext.Note
	problems []error
	personal []string
	// seen holds the files that were read, and the texts that always apply.
	seen            map[string]bool
	bytes, maxBytes int
}

func (g *gathering) folder(source *markdown.Source, dir string, paths []string) {
	overridden := false
	for _, name := range g.names {
		if overridden && name == "AGENTS.md" {
			continue
		}
		there := g.file(source, path.Join(dir, name), paths)
		overridden = there && name == "AGENTS.override.md"
		if there && strings.HasSuffix(name, ".local.md") {
			g.personal = append(g.personal, source.Abs(path.Join(dir, name)))
		}
	}
}

// file loads an instruction file, and reports whether it could.
func (g *gathering) file(source *markdown.Source, name string, paths []string) bool {
	err := g.load(source, name, paths, 0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		g.problems = append(g.problems, err)
	}
	return err == nil
}

func (g *gathering) add(part ext.Note) {
	switch {
	case part.Text == "" || g.seen[part.Text]:
	case g.bytes+len(part.Text) > g.maxBytes:
		err := fmt.Errorf("it would take the instructions past %d bytes; shorten them, move some into skills, or raise memory.max_bytes", g.maxBytes)
		g.problems = append(g.problems, &markdown.Error{File: part.From, Err: err})
	case slices.ContainsFunc(g.parts, func(p ext.Note) bool {
		return p.From == part.From || p.Text == part.Text && slices.Equal(p.Paths, part.Paths)
	}):
	default:
		g.parts = append(g.parts, part)
		g.bytes += len(part.Text)
		g.seen[part.Text] = part.Paths == nil
	}
}
