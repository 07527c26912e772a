package file

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blitz-runner/blitz/runner/internal/search"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

// maxBody leaves room for the note that follows cut output.
const maxBody = tool.MaxOutput - 500

// reading describes a call that only reads p.
func reading(p safefs.Path, detail string, run func(context.Context) (tool.Result, error)) *tool.Action {
	return &tool.Action{Effect: permission.Effect{Reads: []string{p.Abs}}, Detail: detail, Run: run}
}

// A report words a search's results.
type report[T any] struct {
	dir  safefs.Path
	line func(T) string
	// none stands for an empty result; narrow says how to see what was cut.
	none, narrow string
	// total, if set, counts all that there is.
	total string
}

func (r report[T]) of(found search.Results[T]) tool.Result {
	var lines []string
	size := 0
	for _, item := range found.Items {
		line := r.line(item)
		size += len(line) + 1
		if size > maxBody && lines != nil {
			found.More = true
			break
		}
		lines = append(lines, line)
	}
	switch {
	case found.More && r.total != "":
		lines = append(lines, fmt.Sprintf("[Only %d of %s are shown. %s]", len(lines), r.total, r.narrow))
	case found.More:
		lines = append(lines, fmt.Sprintf("[Only %d are shown. %s]", len(lines), r.narrow))
	case len(lines) == 0:
		lines = append(lines, r.none+sampleNote(r.dir, "Skipped as ignored by git, unless named in path", found.Ignored))
	}
	if found.Unreadable > 0 {
		lines = append(lines, fmt.Sprintf("[%d files or folders could not be read.]", found.Unreadable))
	}
	return tool.Result{Output: strings.Join(lines, "\n")}
}

// sampleNote is a line to append, or nothing for an empty sample.
func sampleNote(dir safefs.Path, label string, sample search.Sample) string {
	if sample.Count == 0 {
		return ""
	}
	var names []string
	for _, rel := range sample.Paths {
		name := shown(dir, rel)
		if strings.HasSuffix(rel, "/") {
			name += "/"
		}
		names = append(names, name)
	}
	list := strings.Join(names, ", ")
	if rest := sample.Count - len(names); rest > 0 {
		list += fmt.Sprintf(" and %d more", rest)
	}
	return fmt.Sprintf("\n[%s: %s]", label, list)
}

// shown spells a path below dir as the tools take it, and so that it cannot
// pass for several lines.
func shown(dir safefs.Path, rel string) string {
	name := path.Join(dir.Name, rel)
	if strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}
