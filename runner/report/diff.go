package report

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// A page shows this many lines of one file's diff, and of all.
const maxFileLines, maxDiffLines = 1500, 10_000

type diff struct {
	Files          []*diffFile
	Added, Removed int
	// Lacks says what Files leave out, and why. Names are the changed files if there are no Files.
	Lacks string
	Names []string
	shown int
}

type diffFile struct {
	Name           string
	Remarks        []string
	Lines          []diffLine
	Added, Removed int
	// Cut counts the lines that are not shown.
	Cut int
	// crlf and lf say which ends its changed lines have.
	crlf, lf bool
}

type diffLine struct {
	// Class is add, del, hunk or "". Old and New are 0 where the line has no number.
	Class    string
	Old, New int
	Text     string
}

// readDiff compares the session's checkpoints. It reads no file of the workspace,
// which may be gone, and changes nothing.
func readDiff(ctx context.Context, state *transcript.State, environ env.List, masker *secret.Masker) (d diff) {
	if len(state.Changes) == 0 {
		if slices.ContainsFunc(state.Turns, func(turn transcript.Turn) bool { return turn.Terms.Imported }) {
			d.Lacks = "The session was imported, and its checkpoints did not come along."
		}
		return d
	}
	gone := workspace.RelearnExposed(state.Exposed, environ, masker)
	if unknown := append(gone.Variables, gone.Files...); len(unknown) > 0 {
		d.Lacks = "The diff is left out: it may hold the value of " + strings.Join(unknown, ", ") + ", which the session's commands had and which is not here to be masked."
		return d
	}
	var workspaces []string
	spans := map[string][]checkpoint.Span{}
	for _, change := range state.Changes {
		if change.After == "" {
			d.Lacks = "The last turn has no checkpoint of its end, so its latest changes are only in the workspace."
			continue
		}
		if spans[change.Workspace] == nil {
			workspaces = append(workspaces, change.Workspace)
		}
		spans[change.Workspace] = append(spans[change.Workspace], checkpoint.Span{From: checkpoint.ID(change.Before), To: checkpoint.ID(change.After)})
	}
	for _, dir := range workspaces {
		changes, err := checkpoint.Open(checkpoint.Config{Roots: []string{dir}, Home: environ.BlitzHome(), Env: environ}).Changes(ctx, spans[dir]...)
		var text string
		if err == nil {
			// Whole files are masked, since a hunk may hold only part of a key.
			changes.Mask = func(name, before, after string) (string, string) {
				// The masker knows an exposed file's values as they are now, and not as they were.
				if slices.Contains(state.Exposed.Files, filepath.Join(dir, name)) {
					return "", "(This file was exposed as a secret, and is not shown.)\n"
				}
				return masker.Redact(before), masker.Redact(after)
			}
			text, err = changes.Diff(ctx)
		}
		if err != nil {
			d.Lacks = fmt.Sprintf("The diff cannot be shown: %v.", err)
		}
		d.parse(text)
	}
	return d
}

// parse adds the files of a diff in git's form.
func (d *diff) parse(text string) {
	file := &diffFile{}
	var old, now int
	inHunk := false
	for line := range strings.Lines(text) {
		if inHunk && (line[0] == '+' || line[0] == '-') {
			file.noteEnding(line)
		}
		line = strings.TrimRight(line, "\r\n")
		if names, ok := strings.CutPrefix(line, "diff --git "); ok {
			file = &diffFile{Name: nameIn(names)}
			d.Files = append(d.Files, file)
			inHunk = false
			continue
		}
		switch {
		case strings.HasPrefix(line, "File "): // too large to have been copied
			file = &diffFile{Name: line}
			d.Files = append(d.Files, file)
		case strings.HasPrefix(line, "@@ "):
			before, after, _ := strings.Cut(line, "+")
			_, _ = fmt.Sscanf(before, "@@ -%d", &old)
			_, _ = fmt.Sscanf(after, "%d", &now)
			inHunk = true
			d.show(file, diffLine{Class: "hunk", Text: line})
		case !inHunk:
			if !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ ") {
				file.Remarks = append(file.Remarks, strings.Replace(line, " file mode 100644", " file", 1))
			}
		case strings.HasPrefix(line, "+"):
			d.show(file, diffLine{"add", 0, now, line})
			now++
			file.Added++
			d.Added++
		case strings.HasPrefix(line, "-"):
			d.show(file, diffLine{"del", old, 0, line})
			old++
			file.Removed++
			d.Removed++
		case strings.HasPrefix(line, `\`):
			d.show(file, diffLine{Class: "hunk", Text: line})
		default:
			d.show(file, diffLine{"", old, now, line})
			old++
			now++
		}
	}
}

// nameIn reads the two names of a header. They are the same, and may hold spaces or be quoted.
func nameIn(names string) string {
	name := names[:len(names)/2]
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	return strings.TrimPrefix(name, "a/")
}

// noteEnding explains lines that would look the same before and after.
func (f *diffFile) noteEnding(line string) {
	if f.crlf && f.lf {
		return
	}
	if strings.HasSuffix(line, "\r\n") {
		f.crlf = true
	} else {
		f.lf = true
	}
	if f.crlf && f.lf {
		f.Remarks = append(f.Remarks, "line endings differ")
	}
}

func (d *diff) show(file *diffFile, line diffLine) {
	if len(file.Lines) == maxFileLines || d.shown == maxDiffLines {
		file.Cut++
		return
	}
	file.Lines = append(file.Lines, line)
	d.shown++
}
