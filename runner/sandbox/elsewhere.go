package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/pathpolicy"
)

// A whole disk cannot be searched before a command, so the search of other
// projects goes to the nearest folders first, and within these bounds.
const (
	maxElsewhere     = 4000 // folders
	maxEntries       = 2000 // of each
	maxElsewhereTime = 2 * time.Second
	// A dot folder is a program's own, and has its settings near the top.
	projectDepth, dotDepth = 8, 1
)

// searchElsewhere lists the blocked files of the user's other projects. It passes
// over the known folders.
func searchElsewhere(ctx context.Context, policy Policy, known []string) (files []string) {
	// A read of a dead mount never returns.
	ctx, cancel := context.WithTimeout(ctx, maxElsewhereTime)
	defer cancel()
	found := make(chan string)
	go func() {
		defer close(found)
		e := &elsewhere{paths: policy.Paths, seen: map[string]bool{}, found: func(path string) {
			select {
			case found <- path:
			case <-ctx.Done():
			}
		}}
		e.search(ctx, projectFolders(policy), known)
	}()
	for {
		select {
		case path, more := <-found:
			if !more {
				return files
			}
			files = append(files, path)
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				policy.Notice(fmt.Sprintf("the search of your other projects for blocked files was cut off after %v; sandbox.blocked_paths closes a folder without it", maxElsewhereTime))
			}
			return files
		}
	}
}

// projectFolders are where other projects lie: the two folders above a checkout, and home.
func projectFolders(policy Policy) (dirs []string) {
	for _, dir := range outermost(slices.Concat(policy.Roots, checkoutsAround(policy))) {
		for range 2 {
			dir = filepath.Dir(dir)
			if info, err := os.Stat(dir); err != nil || info.Mode()&fs.ModeSticky != 0 || slices.Contains([]string{"/", "/usr", "/var"}, dir) {
				break // The folder is the whole machine's, as /tmp is.
			}
			dirs = append(dirs, dir)
		}
	}
	if home := policy.Env.Home(); filepath.IsAbs(home) && home != "/" {
		dirs = append(dirs, pathpolicy.Resolve(home))
	}
	return dirs
}

type elsewhere struct {
	paths *pathpolicy.Policy
	found func(path string)
	seen  map[string]bool
	queue []folder
}

// A folder waits to be read, with depth more levels below it.
type folder struct {
	path  string
	depth int
}

func (e *elsewhere) search(ctx context.Context, tops, known []string) {
	for _, path := range known {
		e.seen[path] = true
	}
	for _, top := range tops {
		e.enqueue(top, projectDepth)
	}
	for i := 0; i < len(e.queue) && ctx.Err() == nil; i++ {
		e.read(e.queue[i])
	}
}

func (e *elsewhere) enqueue(path string, depth int) {
	if depth >= 0 && !e.seen[path] && len(e.queue) < maxElsewhere {
		e.seen[path], e.queue = true, append(e.queue, folder{path, depth})
	}
}

func (e *elsewhere) read(dir folder) {
	file, err := os.Open(dir.path)
	if err != nil {
		return
	}
	defer file.Close()
	entries, _ := file.ReadDir(maxEntries)
	for _, entry := range entries {
		switch name, path := entry.Name(), dir.path+"/"+entry.Name(); {
		case e.seen[path]:
		case !entry.IsDir():
			e.check(path, entry.Type())
		case name == ".git":
			e.check(path+"/config", 0) // where a checkout's token is kept
		case holdsNoProject(path):
		case name[0] == '.':
			e.enqueue(path, min(dir.depth-1, dotDepth))
		default:
			e.enqueue(path, dir.depth-1)
		}
	}
}

func (e *elsewhere) check(path string, kind fs.FileMode) {
	if _, blocked := e.paths.Blocked(path); !blocked {
		return
	}
	// A link in a stranger's checkout must not close a file beyond it, such as the shell.
	if kind == fs.ModeSymlink {
		target := pathpolicy.Resolve(path)
		if !pathpolicy.Within(filepath.Dir(path), target) {
			return
		}
		path = target
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		e.found(path)
	}
}

func holdsNoProject(dir string) bool {
	name := filepath.Base(dir)
	// macOS would ask the user before it lets these be read.
	guarded := runtime.GOOS == "darwin" && slices.Contains([]string{"Library", "Desktop", "Documents", "Downloads", "Pictures", "Movies", "Music"}, name)
	return guarded || holdsPackages(name) || name == ".cache" || name == "__pycache__" || strings.HasSuffix(dir, "/go/pkg")
}

// holdsPackages names the folders in which no file is blocked by default.
func holdsPackages(name string) bool { return name == "node_modules" || name == "site-packages" }
