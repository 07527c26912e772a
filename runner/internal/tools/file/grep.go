package file

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/internal/search"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

const maxMatches = 200

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignore_case"`
}

func (o Options) grep() tool.Tool {
	return tool.New("grep",
		"Search text files line by line. Returns path:line:text.",
		`{"type":"object","properties":{"pattern":{"type":"string","description":"RE2 regular expression"},"path":{"type":"string","description":"File or folder"},"glob":{"type":"string","description":"Such as *.go or !*_test.go"},"ignore_case":{"type":"boolean"}},"required":["pattern"]}`,
		func(a grepArgs) (*tool.Action, error) {
			pattern, err := search.Compile(a.Pattern, a.IgnoreCase)
			if err != nil {
				return nil, fmt.Errorf(`%w; put \ before a literal ( [ { . * + ? or |, and note that RE2 has no look-around or back-references`, err)
			}
			pattern.Mask = o.Mask
			p, err := o.Workspace.Resolve(a.Path, safefs.Read)
			if err != nil {
				return nil, err
			}
			include, err := includer(a.Glob, p)
			if err != nil {
				return nil, err
			}
			return reading(p, a.Pattern, func(ctx context.Context) (tool.Result, error) {
				found, err := o.matches(ctx, p, pattern, include)
				return report[search.Match]{
					line:   func(m search.Match) string { return fmt.Sprintf("%s:%d:%s", shown(p, m.Path), m.Line, m.Text) },
					none:   noMatches(a.Pattern),
					narrow: "Narrow the pattern, path or glob for the rest.",
				}.of(found), err
			}), nil
		})
}

func (o Options) matches(ctx context.Context, p safefs.Path, pattern *search.Pattern, include func(string) bool) (found search.Results[search.Match], err error) {
	f, _, err := p.Open()
	if err == nil {
		defer f.Close()
		if found, err = search.GrepFile(ctx, f, pattern, maxMatches); err != nil {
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
	return search.Grep(ctx, tree, pattern, include, maxMatches)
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
	return "No matches. " + ignoredHint
}
