package sandbox

import (
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/stale"
)

const (
	// pruneEvery spaces out the walks that measure the homes.
	pruneEvery = 10 * time.Minute
	// trashName is where a folder goes at once, to be removed when there is time.
	trashName = "trash"
)

// startPruning prunes in the background. Once stop has returned, no more files are
// made; the trash may still be emptying, which no run should wait for.
func startPruning(builds string, limit int64) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	pruned := make(chan struct{})
	trash := filepath.Join(builds, trashName)
	go removeTree(trash)
	go func() {
		pruneIfDue(ctx, builds, limit)
		close(pruned)
		removeTree(trash)
	}()
	return func() {
		cancel()
		<-pruned
	}
}

// pruneIfDue may be cut off by the end of the run, and is then still due.
func pruneIfDue(ctx context.Context, builds string, limit int64) {
	stamp := filepath.Join(builds, "pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < pruneEvery {
		return
	}
	// Of many runs that start together, one does the work.
	lock := flock.New(stamp + lockSuffix)
	if locked, _ := lock.TryLock(); !locked {
		return
	}
	defer func() { _ = lock.Unlock() }()
	prune(ctx, builds, limit)
	if ctx.Err() == nil {
		_ = os.WriteFile(stamp, []byte("\n"), 0o600)
	}
}

// prune keeps the most recently used folders that fit the limit, if there is one,
// and none that has been unused for a month.
func prune(ctx context.Context, builds string, limit int64) {
	entries, _ := os.ReadDir(builds)
	var folders []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() && info.Name() != trashName {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var kept int64
	for _, info := range folders {
		dir := filepath.Join(builds, info.Name())
		var size int64
		if limit > 0 {
			size = sizeOf(ctx, dir)
		}
		if ctx.Err() != nil {
			return
		}
		if time.Since(info.ModTime()) <= stale.Month && kept+size <= limit {
			kept += size
		} else if !discardIfFree(dir) {
			_ = os.WriteFile(dir+fullSuffix, nil, 0o600)
		}
	}
}

func sizeOf(ctx context.Context, dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return ctx.Err()
	})
	return size
}

func discardIfFree(dir string) bool {
	lock := flock.New(dir + lockSuffix)
	if locked, _ := lock.TryLock(); !locked {
		return false
	}
	defer func() { _ = lock.Unlock() }()
	discard(dir)
	return true
}

// discard moves a folder away whole: half a cache would be a broken one.
func discard(dir string) {
	trash := filepath.Join(filepath.Dir(dir), trashName)
	_ = os.MkdirAll(trash, 0o700)
	if os.Rename(dir, filepath.Join(trash, rand.Text())) == nil {
		_ = os.Remove(dir + fullSuffix)
	}
}

// removeTree also removes read-only folders, such as Go's modules.
func removeTree(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
