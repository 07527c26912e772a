package file

import (
	"context"
	"io/fs"

	"github.com/blitz-runner/blitz/runner/internal/search"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

const maxListed = 1000

type listArgs struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive"`
}

func (o Options) listFiles() tool.Tool {
	return tool.New("list_files",
		"List a folder. Like glob and grep, it skips what git ignores.",
		`{"type":"object","properties":{"path":{"type":"string"},"recursive":{"type":"boolean"}}}`,
		func(a listArgs) (*tool.Action, error) {
			dir, err := o.resolveExisting(a.Path, safefs.Read)
			if err != nil {
				return nil, err
			}
			return reading(dir, dir.Name, func(ctx context.Context) (tool.Result, error) {
				tree, err := o.tree(dir)
				if err != nil {
					return tool.Result{}, err
				}
				defer tree.Root.Close()
				found, err := search.List(ctx, tree, a.Recursive, maxListed)
				return report[search.Entry]{
					dir:    dir,
					line:   func(e search.Entry) string { return shown(dir, e.Path) + typeMark(e.Type) },
					none:   "Nothing to list.",
					narrow: "List a folder further down, or use glob.",
				}.of(found), err
			}), nil
		})
}

func typeMark(t fs.FileMode) string {
	switch {
	case t.IsDir():
		return "/"
	case t&fs.ModeSymlink != 0:
		return " (link)"
	}
	return ""
}
