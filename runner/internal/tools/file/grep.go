package file

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/internal/search"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

const (
	maxMatches = 200
	// maxContext keeps one match with its longest lines within a result.
	maxContext = 30
)

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignore_case"`
	Context    whole  `json:"context"`
	FilesOnly  bool   `json:"files_only"`
}

func (o Options) grep() tool.Tool {
	return tool.New("grep",
		"Search files by line for an RE2 pattern. Returns path:line:text, with context lines around.",
		`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string","description":"Such as *.go or !*_test.go"},"ignore_case":{"type":"boolean"},"context":{"type":"integer"},"files_only":{"type":"boolean"}},"required":["pattern"]}`,
		func(a grepArgs) (*tool.Action, error) {
			pattern, err := search.Compile(a.Pattern, a.IgnoreCase)
			if err != nil {
				return nil, fmt.Errorf(`%w; put \ before a literal ( [ { . * + ? or |, and note that RE2 has no look-around or back-references`, err)
			}
			pattern.Mask = o.Mask
			query := search.Query{Pattern: pattern, Limit: maxMatches, Context: min(max(a.Context.int(), 0), maxContext)}
			if a.FilesOnly {
				query = search.Query{Pattern: pattern, Limit: maxListed, FilesOnly: true}
			}
			p, err := o.resolveExisting(a.Path, safefs.Read)
			if err != nil {
				return nil, err
			}
			include, err := includer(a.Glob, p)
			if err != nil {
				return nil, err
			}
			return reading(p, a.Pattern, func(ctx context.Context) (tool.Result, error) {
				found, err := o.matches(ctx, p, query, include)
				if err != nil {
					return tool.Result{}, err
				}
				return reportMatches(p, a, found), nil
			}), nil
		})
}

func (o Options) matches(ctx context.Context, p safefs.Path, query search.Query, include func(string) bool) (found search.Matches, err error) {
	f, _, err := p.Open()
	if err == nil {
		defer f.Close()
		if found, err = search.GrepFile(ctx, f, charsetOf(p), query); err != nil {
			err = fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	if !errors.Is(err, safefs.ErrFolder) {
		return found, err
	}
	tree, err := o.tree(p)
	if err != nil {
		return found, err
	}
	defer tree.Root.Close()
	return search.Grep(ctx, tree, query, include)
}

func reportMatches(dir safefs.Path, a grepArgs, found search.Matches) tool.Result {
	r := report[search.Match]{
		dir:    dir,
		line:   func(m search.Match) string { return withContext(shown(dir, m.Path), m) },
		none:   noMatches(a.Pattern) + sampleNote(dir, "Skipped as binary", found.Binary),
		total:  fmt.Sprintf("%d matching lines in %s", found.Lines, spelling.Count(found.Files, "file")),
		narrow: "Narrow the pattern, path or glob for the rest.",
	}
	if a.FilesOnly {
		r.line = func(m search.Match) string {
			return fmt.Sprintf("%s (%s)", shown(dir, m.Path), spelling.Count(m.InFile, "line"))
		}
		r.total = spelling.Count(found.Files, "file")
	}
	dropSharedContext(found.Items)
	result := r.of(found.Results)
	if a.FilesOnly && found.Files > 1 {
		result.Output += fmt.Sprintf("\n[%d matching lines in %d files.]", found.Lines, found.Files)
	}
	result.Output += sampleNote(dir, "Binary files that match, to inspect with a command", found.MatchingBinary)
	return result
}

// dropSharedContext leaves each line to one match only.
func dropSharedContext(matches []search.Match) {
	for i := 1; i < len(matches); i++ {
		earlier := &matches[i-1]
		m := &matches[i]
		if earlier.Path != m.Path {
			continue
		}
		between := m.Line - earlier.Line - 1
		earlier.After = earlier.After[:min(len(earlier.After), between)]
		m.Before = m.Before[max(0, len(m.Before)+len(earlier.After)-between):]
	}
}

// withContext marks lines as grep does: a match with colons, the others with dashes.
func withContext(name string, m search.Match) string {
	var lines []string
	for i, text := range m.Before {
		lines = append(lines, fmt.Sprintf("%s-%d-%s", name, m.Line-len(m.Before)+i, text))
	}
	lines = append(lines, fmt.Sprintf("%s:%d:%s", name, m.Line, m.Text))
	for i, text := range m.After {
		lines = append(lines, fmt.Sprintf("%s-%d-%s", name, m.Line+1+i, text))
	}
	return strings.Join(lines, "\n")
}

// includer reads a glob as ripgrep does: with no slash it is a name at any
// depth, and with a leading ! it excludes. A path may start at dir or be as shown.
func includer(glob string, dir safefs.Path) (func(rel string) bool, error) {
	if glob == "" {
		return func(string) bool { return true }, nil
	}
	glob, exclude := strings.CutPrefix(glob, "!")
	if err := pathpolicy.CheckGlob(glob); err != nil {
		return nil, err
	}
	glob = withLiteralBrackets(glob)
	if !strings.Contains(glob, "/") {
		return func(rel string) bool { return doublestar.MatchUnvalidated(glob, path.Base(rel)) != exclude }, nil
	}
	if glob = strings.TrimPrefix(glob, "./"); strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	return func(rel string) bool {
		return (doublestar.MatchUnvalidated(glob, rel) || dir.Name != "." && doublestar.MatchUnvalidated(glob, dir.Name+"/"+rel)) != exclude
	}, nil
}

// noMatches points out the two habits that make a pattern miss in silence.
func noMatches(pattern string) string {
	switch {
	case strings.Contains(pattern, `\|`):
		return `No matches. Note that \| is a literal bar; alternatives are written a|b.`
	case strings.Contains(pattern, `\n`), strings.Contains(pattern, "\n"):
		return "No matches. A pattern cannot span lines."
	}
	return "No matches."
}
