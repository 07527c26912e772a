package review

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/blitz-runner/blitz/runner/tool"
)

// Render returns the diff for a prompt, and how many files did not fit into
// limit bytes. Those are named, in up to a quarter as many bytes again, and
// the agent reads them with [Diff.Tool].
func (d Diff) Render(limit int) (text string, omitted int) {
	var shown, names strings.Builder
	shown.WriteString("Each line starts with its number: in the old file after -, otherwise in the new file.\n")
	for _, file := range d {
		if shown.Len()+len(file.Patch) <= limit {
			file.writeNumbered(&shown, math.MaxInt)
			continue
		}
		if omitted++; names.Len() < limit/4 {
			names.WriteString(file.Path + "\n")
		}
	}
	if omitted > 0 {
		fmt.Fprintf(&shown, "\n%d of %d files are not shown. Read them with read_diff. They include:\n%s", omitted, len(d), names.String())
	}
	return shown.String(), omitted
}

// Tool returns read_diff, which pages through what [Diff.Render] left out.
func (d Diff) Tool() tool.Tool {
	type arguments struct {
		Path   string `json:"path"`
		Offset int    `json:"offset"`
	}
	const schema = `{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer","minimum":0}}}`
	return tool.New("read_diff", "Read the diff of one changed file or, with no path, list them all.", schema,
		func(args arguments) (*tool.Action, error) {
			return &tool.Action{Detail: args.Path, Run: func(context.Context) (tool.Result, error) {
				const page = tool.MaxOutput - 200
				var all strings.Builder
				for _, file := range d {
					switch args.Path {
					case "":
						all.WriteString(file.Path + "\n")
					case file.Path:
						file.writeNumbered(&all, max(args.Offset, args.Offset+page))
					}
				}
				if all.Len() == 0 {
					return tool.Result{}, fmt.Errorf("the change does not touch %s; call read_diff with no path for the list", args.Path)
				}
				text := all.String()[min(args.Offset, all.Len()):]
				if len(text) > page {
					text = fmt.Sprintf("%s\n[go on with offset %d]", text[:page], args.Offset+page)
				}
				return tool.Result{Output: strings.ToValidUTF8(text, "")}, nil
			}}, nil
		})
}
