package sandbox

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A home is where a run's commands keep what they install and download. A
// repository has as many as it has had runs side by side, and a run holds one alone.
// Projects share none, so that a stranger's code cannot poison another's build.
type home struct {
	// dir holds the home folder itself, and the layers over the user's folders.
	dir string
	// shared holds those caches of the repository that many programs can write at once.
	shared string
	locks  []*flock.Flock
	// stopPruning is nil unless this run prunes the cache.
	stopPruning func()

	mu sync.Mutex
	// writer is the cell that has the layers mounted for writing.
	writer *cell
	// furnished are the home folders that have got the user's settings in this run,
	// each with the files' texts as setup left them.
	furnished map[string]map[string]string
}

// The files beside each folder of the cache.
const (
	lockSuffix = ".lock"
	// fullSuffix marks a folder that was in use when it had to go.
	fullSuffix = ".full"
)

// sharedSuffix ends the name of the folder that a repository's homes share.
const sharedSuffix = "-shared"

func (r *run) takeHome(policy Policy, found *survey) (*home, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.home != nil {
		return r.home, nil
	}
	builds := pathpolicy.Resolve(filepath.Join(policy.Cache, "builds"))
	if found.canWrite(builds) {
		// Blitz's home lies in a writable folder, and must be hidden whole.
		builds = filepath.Join(pathpolicy.Resolve(policy.Temp), "builds")
	}
	if err := os.MkdirAll(builds, 0o700); err != nil {
		return nil, err
	}
	h, err := lockHome(filepath.Join(builds, projectKey(policy)))
	if err != nil {
		return nil, err
	}
	if !found.canWrite(builds) && !policy.Sealed {
		h.stopPruning = startPruning(builds, policy.MaxCache)
	}
	r.home = h
	return h, nil
}

func (r *run) releaseHome() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.home == nil {
		return
	}
	if r.home.stopPruning != nil {
		r.home.stopPruning()
	}
	r.home.unlock()
	r.home = nil
}

// lockHome takes the first home of a repository that no other run has.
func lockHome(stem string) (*home, error) {
	h := &home{shared: stem + sharedSuffix, furnished: map[string]map[string]string{}}
	if _, err := os.Stat(h.shared + fullSuffix); err == nil {
		discardIfFree(h.shared)
	}
	shared := flock.New(h.shared + lockSuffix)
	if err := shared.RLock(); err != nil {
		return nil, err
	}
	h.locks = append(h.locks, shared)
	for number := 1; h.dir == ""; number++ {
		dir := stem + "-" + strconv.Itoa(number)
		lock := flock.New(dir + lockSuffix)
		locked, err := lock.TryLock()
		if err != nil {
			h.unlock()
			return nil, err
		}
		if locked {
			h.dir = dir
			h.locks = append(h.locks, lock)
		}
	}
	if _, err := os.Stat(h.dir + fullSuffix); err == nil {
		discard(h.dir)
	}
	removeTree(filepath.Join(h.dir, "work")) // a run that was killed has left it
	for _, dir := range []string{h.dir, h.shared} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			h.unlock()
			return nil, err
		}
		_ = os.Chtimes(dir, time.Time{}, time.Now()) // which says when it was last used
	}
	return h, nil
}

func (h *home) unlock() {
	for _, lock := range h.locks {
		_ = lock.Unlock()
	}
}

// takeLayers reports whether a cell may write the layers. Two overlays on one
// upper folder would each go by their own memory of it, and spoil it.
func (h *home) takeLayers(c *cell) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.writer == nil && !c.policy.throwaway {
		h.writer = c
	}
	return h.writer == c
}

func (h *home) leaveLayers(c *cell) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.writer == c {
		h.writer = nil
	}
}

// projectKey is the same for the clones of a repository, which it knows by their
// origin. A clone keeps the key that it first had, since a command can change its remote.
func projectKey(policy Policy) string {
	if policy.Sealed {
		return sealedKey
	}
	repo, err := git.Find(policy.Roots[0])
	if err != nil {
		return shortHash(policy.Roots[0])
	}
	clone := pathpolicy.Resolve(repo.CommonDir)
	return shortHash(firstSeen(policy, "origin of "+clone, originOf(repo.Settings()["remote.origin.url"], clone)))
}

// firstSeen returns what a clone said of itself before any command ran in it.
func firstSeen(policy Policy, subject, now string) string {
	record := filepath.Join(policy.State, "clones", shortHash(subject))
	if first, err := os.ReadFile(record); err == nil {
		return string(first)
	}
	_ = os.MkdirAll(filepath.Dir(record), 0o700)
	_ = plainfile.Replace(record, []byte(now), 0o600) // without it, the next run asks the clone again
	return now
}

// originOf gives one spelling to the addresses of a repository. A pipeline puts a new token into each.
func originOf(address, clone string) string {
	if address == "" || strings.HasPrefix(address, ".") {
		address = clone
	}
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	if server, path, _ := strings.Cut(address, "/"); server != "" {
		server = server[strings.LastIndexByte(server, '@')+1:]
		address = strings.Replace(server, ":", "/", 1) + "/" + path
	}
	return strings.TrimRight(strings.TrimSuffix(strings.TrimRight(address, "/"), ".git"), "/")
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}
