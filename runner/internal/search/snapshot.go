package search

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/ignore"
)

const (
	snapshotBytes = 500
	// snapshotEntries bounds the time: a folder with more is only sampled.
	snapshotEntries = 512
)

// Snapshot names what is at the top of a tree, on one line of at most 500
// bytes: folders, then files, then "…" if there is more. It is empty for an
// empty or unreadable folder.
func Snapshot(t Tree) string {
	top, err := openHandle(t.Root)
	if err != nil {
		return ""
	}
	defer top.close()
	entries, _ := top.file.ReadDir(snapshotEntries)
	more := len(entries) == snapshotEntries
	// Above has seen to .git, and a sample may lack a .gitignore that is there.
	rules := ignore.Above(t.Dir, t.Top, "").Enter(t.Dir, func(name string) bool { return name != ".git" })

	// Dot files say least about a project, so they are the first to be cut.
	slices.SortFunc(entries, func(a, b fs.DirEntry) int {
		if x, y := a.Name()[0] == '.', b.Name()[0] == '.'; x && !y {
			return 1
		} else if y && !x {
			return -1
		}
		return strings.Compare(a.Name(), b.Name())
	})
	var folders, files []string
	room := snapshotBytes - len("…")
	// Folders get the first half of the room, files the rest, folders what is left.
	for _, pass := range []struct {
		dirs    bool
		reserve int
	}{{true, room / 2}, {false, 0}, {true, 0}} {
		for i, d := range entries {
			if d == nil || d.IsDir() != pass.dirs {
				continue
			}
			if path := join(t.Dir, d.Name()); !rules.Ignores(path, d.IsDir()) && !closed(t.Hidden, path, d) {
				name := d.Name()
				list := &files
				if d.IsDir() {
					name += "/"
					list = &folders
				}
				if quoted := strconv.Quote(name); len(quoted) != len(name)+2 || strings.Contains(name, " ") {
					name = quoted
				}
				if len(name)+1 > room-pass.reserve {
					more = more || pass.reserve == 0
					break
				}
				*list = append(*list, name)
				room = room - len(name) - 1
			}
			entries[i] = nil
		}
	}
	if more {
		files = append(files, "…")
	}
	return strings.Join(append(folders, files...), " ")
}
