package sandbox

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/pathpolicy"
)

// A walk searches the roots for blocked files, reading folders in parallel.
type walk struct {
	ctx      context.Context
	paths    *pathpolicy.Policy
	isClosed func(abs string) bool
	slots    chan struct{}
	workers  sync.WaitGroup
	// around are the folders that were searched beside the roots.
	around []string
	// outside is what is blocked beyond the roots, and needs no search.
	outside []string

	mu        sync.Mutex
	blocked   []blockedFile
	closed    []string
	workTrees []string
}

// A blockedFile is hidden along with its group: the outermost blocked folder
// that holds it, or else itself.
type blockedFile struct{ path, group string }

func walkRoots(ctx context.Context, policy Policy) *walk {
	w := &walk{ctx: ctx, paths: policy.Paths, isClosed: policy.closed, slots: make(chan struct{}, 2*runtime.GOMAXPROCS(0))}
	for _, root := range outermost(policy.Roots) {
		w.read(root, "")
	}
	w.around, w.outside = checkoutsAround(policy), policy.Paths.Outside()
	known := map[string]bool{}
	for _, path := range slices.Concat(policy.Roots, w.outside) {
		known[path] = true
	}
	for _, top := range w.around {
		w.readBeside(top, known)
	}
	w.workers.Wait()
	return w
}

func (w *walk) read(dir, group string) {
	if w.ctx.Err() != nil {
		return
	}
	entries, _ := os.ReadDir(dir)
	prefix := strings.TrimSuffix(dir, "/") + "/" // filepath.Join would clean each path again
	for _, entry := range entries {
		path, group := prefix+entry.Name(), group
		if _, blocked := w.paths.Blocked(path); blocked && group == "" {
			group = path
		}
		if group != "" {
			w.note(path, group, entry.Type())
		}
		if entry.Name() == ".git" {
			w.mu.Lock()
			w.workTrees = append(w.workTrees, dir)
			w.mu.Unlock()
		} else if w.isClosed != nil && (entry.IsDir() || entry.Type().IsRegular()) && w.isClosed(path) {
			w.mu.Lock()
			w.closed = append(w.closed, path)
			w.mu.Unlock()
		} else if entry.IsDir() {
			w.spread(func() { w.read(path, group) })
		}
	}
}

// spread reads a folder on another goroutine, if one is free.
func (w *walk) spread(read func()) {
	select {
	case w.slots <- struct{}{}:
		w.workers.Go(func() {
			read()
			<-w.slots
		})
	default:
		read()
	}
}

func (w *walk) note(path, group string, kind fs.FileMode) {
	if kind == fs.ModeSymlink {
		// What a blocked name leads to is the secret.
		path = pathpolicy.Resolve(path)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return
		}
		group = path
	}
	if kind.IsDir() && path != group {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.blocked = append(w.blocked, blockedFile{path, group})
}
