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

	"github.com/blitz-runner/blitz/runner/pathpolicy"
)

// A walk searches the roots for blocked files, reading folders in parallel.
type walk struct {
	ctx      context.Context
	roots    []string
	lookout  *lookout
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
		ctx: ctx, roots: s.policy.Roots, paths: s.policy.Paths, isClosed: s.policy.closed, lookout: &s.lookout,
		slots: make(chan struct{}, 2*runtime.GOMAXPROCS(0)),
	}
}

func (s *Sandbox) walkRoots() *walk {
	w, policy := s.newWalk(s.ctx), s.policy
	for _, root := range outermost(policy.Roots) {
		w.read(root, "", true)
	}
	w.around, w.outside = checkoutsAround(policy), policy.Paths.Outside()
	known := map[string]bool{}
	for _, path := range slices.Concat(policy.Roots, w.outside) {
		known[path] = true
	}
	tops := w.around
	if own := ownScratch(policy); own != "" {
		known[filepath.Dir(own)] = true
		if !withinAny(policy.Roots, own) {
			tops = append([]string{own}, tops...)
		}
	}
	for _, top := range tops {
		w.readBeside(top, known, true)
	}
	w.workers.Wait()
	return w
}

// readChanged looks only at some files and folders.
func (w *walk) readChanged(files, dirs []string) {
	slices.Sort(files)
	for _, path := range slices.Concat(slices.Compact(files), outermost(dirs)) {
		info, err := os.Lstat(path)
		switch {
		case err != nil:
		case slices.Contains(w.roots, path):
			w.read(path, "", true)
		case withinAny(w.roots, path):
			w.visit(path, w.groupOf(filepath.Dir(path)), info.Mode().Type(), true)
		default:
			w.visitBeside(path, info.Mode().Type(), nil, true)
		}
	}
	w.workers.Wait()
}

// groupOf returns the outermost blocked folder that holds a folder of the roots, or "".
func (w *walk) groupOf(dir string) (group string) {
	for ; !slices.Contains(w.roots, dir); dir = filepath.Dir(dir) {
		if _, blocked := w.paths.Blocked(dir); !blocked {
			break
		}
		group = dir
	}
	return group
}

// list has the lookout watch a folder before it is read, so that no file can come in between.
func (w *walk) list(dir string, watched bool) []fs.DirEntry {
	if w.ctx.Err() != nil {
		return nil
	}
	if watched {
		w.lookout.watch(dir)
	}
	entries, _ := os.ReadDir(dir)
	return entries
}

// worthWatching leaves out the many folders of packages, and those where other runs work.
func worthWatching(dir string) bool {
	return !holdsPackages(filepath.Base(dir)) && !strings.HasSuffix(dir, "/.blitz/worktrees")
}

func (w *walk) read(dir, group string, watched bool) {
	prefix := strings.TrimSuffix(dir, "/") + "/" // filepath.Join would clean each path again
	for _, entry := range w.list(dir, watched) {
		w.visit(prefix+entry.Name(), group, entry.Type(), watched)
	}
}

func (w *walk) visit(path, group string, kind fs.FileMode, watched bool) {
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
		w.spread(func() { w.read(path, group, watched && worthWatching(path)) })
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
