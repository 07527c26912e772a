package search

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// List returns at most limit entries, by depth and then by path, so that a
// listing that is cut still shows the whole top of the tree.
func List(ctx context.Context, t Tree, recursive bool, limit int) (Results[Entry], error) {
	found := first[Entry]{limit: limit, compare: func(a, b Entry) int {
		return cmp.Or(depth(a.Path)-depth(b.Path), strings.Compare(a.Path, b.Path))
	}}
	k := walk{
		want: func(e Entry) bool { return (recursive || depth(e.Path) == 0) && found.admits(e) },
		visit: func(_ *worker, _ *folder, _ string, e Entry) bool {
			found.add(e)
			return true
		},
	}
	skipped, err := k.run(ctx, t)
	return found.results(skipped), err
}

// A File is a path that matched a glob.
type File struct {
	Path     string
	Modified time.Time
}

// Glob returns the newest limit files and links whose path matches a valid
// doublestar pattern, newest first.
func Glob(ctx context.Context, t Tree, pattern string, limit int) (Results[File], error) {
	found := first[File]{limit: limit, compare: func(a, b File) int {
		return cmp.Or(b.Modified.Compare(a.Modified), strings.Compare(a.Path, b.Path))
	}}
	anyDepth := strings.Contains(pattern, "**")
	k := walk{
		want: func(e Entry) bool {
			if e.Type.IsDir() {
				return anyDepth || depth(e.Path) <= depth(pattern)
			}
			return doublestar.MatchUnvalidated(pattern, e.Path)
		},
		visit: func(_ *worker, in *folder, name string, e Entry) bool {
			if e.Type.IsDir() {
				return true
			}
			modified, err := in.modified(name)
			if file := (File{e.Path, modified}); err == nil && found.admits(file) {
				found.add(file)
			}
			return err == nil
		},
	}
	skipped, err := k.run(ctx, t)
	return found.results(skipped), err
}

func depth(path string) int { return strings.Count(path, "/") }
