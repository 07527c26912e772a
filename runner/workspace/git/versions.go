package git

import (
	"bytes"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Tips lists, sorted, the ids that HEAD and the refs point to, as far as wanted accepts the
// files that hold them. It starts no process, and does not see the refs in a reftable.
func (r *Repo) Tips(wanted func(path string) bool) (ids []string) {
	read := func(path string) {
		if !wanted(path) {
			return
		}
		for line := range strings.Lines(string(readRegular(path))) {
			id, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			ids = append(ids, id)
		}
	}
	read(filepath.Join(r.GitDir, "HEAD"))
	read(filepath.Join(r.CommonDir, "packed-refs"))
	_ = filepath.WalkDir(filepath.Join(r.CommonDir, "refs"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			read(path)
		}
		return nil
	})
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return !isObjectID(id) })
}

// A Version is what a commit holds at a path: a file's content, or a link's target.
type Version struct {
	Text   string
	IsLink bool
}

// Versions returns, by name, all that the history of the tips has held in the named files.
func (g *Git) Versions(ctx context.Context, tips, names []string) (map[string][]Version, error) {
	if len(tips) == 0 {
		return nil, nil // Git would take HEAD.
	}
	fields, err := g.List(ctx, Command{
		Args: slices.Concat([]string{
			"log", "--ignore-missing", "--stdin", "--full-history", "--diff-merges=first-parent", "--root",
			"--raw", "--no-abbrev", "--no-renames", "--format=", "-z", "--",
		}, names),
		Stdin: strings.NewReader(strings.Join(tips, "\n") + "\n"),
		Env:   []string{"GIT_LITERAL_PATHSPECS=1"},
	})
	if err != nil {
		return nil, err
	}
	type blob struct{ name, mode, id string }
	var blobs []blob
	var ids strings.Builder
	seen := map[blob]bool{}
	for i := 0; i+1 < len(fields); i += 2 {
		// A change reads ":oldmode newmode oldid newid status", and its name follows.
		change := strings.Fields(fields[i])
		if len(change) != 5 || change[4] == "D" || change[1] == "160000" {
			continue
		}
		if found := (blob{fields[i+1], change[1], change[3]}); !seen[found] {
			seen[found] = true
			blobs = append(blobs, found)
			ids.WriteString(found.id + "\n")
		}
	}
	out, err := g.Run(ctx, Command{Args: []string{"cat-file", "--batch=%(objectsize)"}, Stdin: strings.NewReader(ids.String())})
	if err != nil {
		return nil, err
	}
	versions := map[string][]Version{}
	for _, found := range blobs {
		var header []byte
		header, out, _ = bytes.Cut(out, []byte("\n"))
		// A partial clone lacks some, and the header then says so.
		if size, err := strconv.Atoi(string(header)); err == nil && size < len(out) {
			versions[found.name] = append(versions[found.name], Version{Text: string(out[:size]), IsLink: found.mode == "120000"})
			out = out[size+1:]
		}
	}
	return versions, nil
}

// Holds reports whether the repository has stored this content of a file.
func (g *Git) Holds(ctx context.Context, name, text string) bool {
	id, err := g.Run(ctx, Command{Args: []string{"hash-object", "--stdin", "--path=" + name}, Stdin: strings.NewReader(text)})
	if err == nil {
		_, err = g.Output(ctx, "cat-file", "-e", strings.TrimSpace(string(id)))
	}
	return err == nil
}
