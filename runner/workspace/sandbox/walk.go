package sandbox

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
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

func (s *Sandbox) newWalk(ctx context.Context) *walk {
	return &walk{
		ctx: ctx, paths: s.policy.Paths, isClosed: s.policy.closed,
		slots: make(chan struct{}, 2*runtime.GOMAXPROCS(0)),
	}
}

// walkRoots searches the roots alone. The caller waits for its workers.
func (s *Sandbox) walkRoots(ctx context.Context) *walk {
	w := s.newWalk(ctx)
	for _, root := range outermost(s.policy.Roots) {
		w.read(root, "")
	}
	return w
}

// walkAll also searches the rest of the roots' repositories, and the readable folders.
func (s *Sandbox) walkAll(ctx context.Context) *walk {
	policy := s.policy
	w := s.walkRoots(ctx)
	w.around = checkoutsAround(policy)
	w.outside = policy.Paths.Outside()
	known := map[string]bool{"/proc": true, "/sys": true, "/dev": true}
	for _, path := range slices.Concat(policy.Roots, w.outside) {
		known[path] = true
	}
	tops := slices.Clone(w.around)
	for _, path := range policy.Readable {
		if !withinAny(policy.Roots, path) {
			tops = append(tops, pathpolicy.Resolve(path))
		}
	}
	if own := ownScratch(policy); own != "" {
		known[filepath.Dir(own)] = true
		if !withinAny(policy.Roots, own) {
			tops = append(tops, own)
		}
	}
	for _, top := range tops {
		w.readBeside(top, known)
	}
	w.workers.Wait()
	return w
}

func (w *walk) list(dir string) []fs.DirEntry {
	if w.ctx.Err() != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	return entries
}

func (w *walk) read(dir, group string) {
	prefix := strings.TrimSuffix(dir, "/") + "/" // filepath.Join would clean each path again
	for _, entry := range w.list(dir) {
		w.visit(prefix+entry.Name(), group, entry.Type())
	}
}

func (w *walk) visit(path, group string, kind fs.FileMode) {
	if _, blocked := w.paths.Blocked(path); blocked && group == "" {
		group = path
	}
	if group != "" {
		w.note(path, group, kind)
	}
	if dir, isGit := strings.CutSuffix(path, "/.git"); isGit {
		w.mu.Lock()
		w.workTrees = append(w.workTrees, dir)
		w.mu.Unlock()
	} else if w.isClosed != nil && (kind.IsDir() || kind.IsRegular()) && w.isClosed(path) {
		w.mu.Lock()
		w.closed = append(w.closed, path)
		w.mu.Unlock()
	} else if kind.IsDir() {
		group := group // Captured itself, it would be allocated for every file.
		w.spread(func() { w.read(path, group) })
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
