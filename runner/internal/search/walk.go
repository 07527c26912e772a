// Package search lists, globs and greps a folder tree, on all cores.
//
// A search skips .git, what git would ignore and what its caller hides. It
// follows no link, opens only folders and regular files, keeps no more than it
// will return, and stops when its context ends. Its result does not depend on
// the order in which the work got done.
package search

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/internal/charset"
	"github.com/blitz-runner/blitz/runner/internal/ignore"
)

// batchSize is how many files of one folder a worker takes at a time.
const batchSize = 64

// A Tree is a folder to search.
type Tree struct {
	// Root is the opened folder, and Dir its real, absolute path.
	Root *os.Root
	Dir  string
	// Top is Dir or a folder above it. Outside a git repository, .gitignore
	// files count from there down.
	Top string
	// Hidden, if set, names the files and folders to leave out. It is called concurrently.
	Hidden func(abs string) bool
}

// An Entry is something that a search came upon.
type Entry struct {
	// Path is relative to the tree, with slashes.
	Path string
	Type fs.FileMode
}

// A walk calls its functions from several goroutines.
type walk struct {
	// want is asked first, because it is cheaper than the ignore rules. For a
	// folder it is asked again, with a slash at the end, whether to enter.
	want func(Entry) bool
	// visit receives what is left. It returns false if that was unreadable.
	visit func(w *worker, in *folder, name string, e Entry) bool

	ctx        context.Context
	hidden     func(string) bool
	prefix     int // the length of the tree's own path in an entry's
	idle       chan *worker
	running    sync.WaitGroup
	unreadable atomic.Int64
	ignored    *sampler
}

// A worker holds what one goroutine reuses from file to file.
type worker struct {
	buf []byte
	dfa *dfa
}

// A folder stays open until the last worker is done with it.
type folder struct {
	handle
	dir      string
	rules    ignore.Rules
	charsets charset.Rules
	// trackedOnly says that a rule covers the folder, which is entered for the files that git tracks.
	trackedOnly bool
	users       atomic.Int32
}

func (f *folder) release() {
	if f.users.Add(-1) == 0 {
		f.close()
	}
}

// run returns what it had to leave out.
func (k *walk) run(ctx context.Context, t Tree) (Skipped, error) {
	top, err := openHandle(t.Root)
	if err != nil {
		return Skipped{}, err
	}
	k.ctx = ctx
	k.hidden = t.Hidden
	k.ignored = newSampler()
	k.prefix = len(join(t.Dir, ""))
	// Spare workers keep the cores busy while others wait for the disk.
	k.idle = make(chan *worker, min(2*runtime.GOMAXPROCS(0), 32)-1)
	for range cap(k.idle) {
		k.idle <- new(worker)
	}
	k.enter(new(worker), &folder{handle: top, dir: t.Dir, rules: ignore.Above(t.Dir, t.Top, ""), charsets: charset.Above(t.Dir, t.Top)})
	k.running.Wait()
	return Skipped{Unreadable: int(k.unreadable.Load()), Ignored: k.ignored.sample()}, ctx.Err()
}

// share gives work to an idle worker, or does it with w if there is none.
func (k *walk) share(w *worker, work func(*worker)) {
	select {
	case other := <-k.idle:
		k.running.Go(func() {
			work(other)
			k.idle <- other
		})
	default:
		work(w)
	}
}

func (k *walk) enter(w *worker, f *folder) {
	f.users.Add(1)
	defer f.release()
	entries, err := f.entries()
	if err != nil {
		k.unreadable.Add(1)
		return
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(d fs.DirEntry) bool { return d.Name() == name })
	}
	f.rules = f.rules.Enter(f.dir, has)
	f.charsets = f.charsets.Enter(f.dir, has)
	f.trackedOnly = f.trackedOnly && !has(".git") // A submodule has rules of its own.
	// In this order the first results come early, and the rest can be skipped.
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for len(entries) > batchSize {
		batch := entries[:batchSize]
		entries = entries[batchSize:]
		f.users.Add(1)
		k.share(w, func(w *worker) {
			defer f.release()
			k.take(w, f, batch)
		})
	}
	k.take(w, f, entries)
}

func (k *walk) take(w *worker, f *folder, entries []fs.DirEntry) {
	for _, d := range entries {
		if k.ctx.Err() != nil {
			return
		}
		name := d.Name()
		path := join(f.dir, name)
		e := Entry{Path: filepath.ToSlash(path[k.prefix:]), Type: d.Type()}
		if !k.want(e) || closed(k.hidden, path, d) {
			continue
		}
		covered := f.trackedOnly || f.rules.Ignores(path, d.IsDir())
		if covered && !f.rules.Tracks(path, d.IsDir()) {
			if d.IsDir() {
				e.Path += "/"
			}
			k.ignored.add(e.Path)
			continue
		}
		if !k.visit(w, f, name, e) {
			k.unreadable.Add(1)
		}
		if !d.IsDir() || !k.want(Entry{Path: e.Path + "/", Type: e.Type}) {
			continue
		}
		sub, err := f.folder(name)
		if err != nil {
			k.unreadable.Add(1)
			continue
		}
		inner := &folder{handle: sub, dir: path, rules: f.rules, charsets: f.charsets, trackedOnly: covered}
		k.share(w, func(w *worker) { k.enter(w, inner) })
	}
}

// closed reports whether an entry is neither searched nor named.
func closed(hidden func(string) bool, path string, d fs.DirEntry) bool {
	return d.Name() == ".git" || hidden != nil && hidden(path)
}

// join is filepath.Join without the cost of cleaning.
func join(dir, name string) string {
	const separator = string(filepath.Separator)
	return strings.TrimSuffix(dir, separator) + separator + name
}
