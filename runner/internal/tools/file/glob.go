package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/internal/search"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

const maxGlobbed = 200

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
}

func (o Options) glob() tool.Tool {
	return tool.New("glob",
		"Find files by path, newest first.",
		`{"type":"object","properties":{"pattern":{"type":"string","description":"Such as src/**/*.{ts,tsx}"},"path":{"type":"string"}},"required":["pattern"]}`,
		func(a globArgs) (*tool.Action, error) {
			if err := pathpolicy.CheckGlob(a.Pattern); err != nil {
				return nil, err
			}
			// The pattern's literal folders are where the search really starts.
			base, pattern := doublestar.SplitPattern(a.Pattern)
			if !filepath.IsAbs(base) {
				base = cmp.Or(a.Path, ".") + "/" + base
			}
			dir, err := o.resolveExisting(strings.TrimPrefix(base, "./"), safefs.Read)
			if err != nil {
				return nil, err
			}
			none := "No files match."
			if !strings.Contains(pattern, "**") {
				none = "No files match. Only **/ reaches into folders of any depth."
			}
			return reading(dir, a.Pattern, func(ctx context.Context) (tool.Result, error) {
				tree, err := o.tree(dir)
				if errors.Is(err, fs.ErrNotExist) {
					return tool.Result{Output: "No files match: there is no folder " + dir.Name + "."}, nil
				} else if err != nil {
					return tool.Result{}, err
				}
				defer tree.Root.Close()
				found, err := search.Glob(ctx, tree, withLiteralBrackets(pattern), maxGlobbed)
				return report[search.File]{
					dir:    dir,
					line:   func(f search.File) string { return shown(dir, f.Path) },
					none:   none,
					narrow: "These are the newest; narrow the pattern or path for others.",
				}.of(found), err
			}), nil
		})
}

// withLiteralBrackets lets [id], [...slug] and [[lang]] match as they are written,
// as well as for a class of characters: web frameworks name routes so.
func withLiteralBrackets(glob string) string {
	if !strings.Contains(glob, "[") {
		return glob
	}
	escapeOrRoute := regexp.MustCompile(`\\.|\[\[[\w.=-]+\]\]|\[[\w.=-]+\]`)
	escape := strings.NewReplacer("[", `\[`, "]", `\]`)
	either := escapeOrRoute.ReplaceAllStringFunc(glob, func(part string) string {
		if part[0] == '\\' {
			return part
		}
		return "{" + part + "," + escape.Replace(part) + "}"
	})
	if pathpolicy.CheckGlob(either) != nil { // So many brackets are classes.
		return glob
	}
	return either
}
