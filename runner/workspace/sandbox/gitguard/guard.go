// Package gitguard lets git work in the sandbox, and keeps what commands leave
// from running outside it.
//
// Commands may write git's hooks and settings and the protected paths. A [Guard]
// judges the outcome when each has ended. A harmless setting stays, and so does
// content that a commit from outside the run holds. Anything else is taken back,
// kept and reported; hooks and settings then go on working for commands alone.
// The guard also rebuilds a .git folder that a command deleted, and keeps the
// credentials in git's configuration from commands.
//
// Until a command ends, the user's own git obeys what it has left. After kill -9 a watchdog
// judges that, unless it is killed too. A program that hides from the kernel's counts can have its change
// taken for the user's. A rebuilt .git lacks Git LFS's store. Commands cannot unset a
// setting that holds for them alone, and since their hooks hold through core.hooksPath,
// a second "pre-commit install" refuses.
package gitguard

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/prose"
)

// Config names what to guard. Its paths have their links resolved.
type Config struct {
	// WorkTrees are folders that are, or may become, the top of a repository.
	WorkTrees []string
	// Protected are further files and folders that decide what runs later.
	Protected []string
	// Writable are the folders that commands can write.
	Writable []string
	// Hidden are the files and folders that commands cannot read.
	Hidden []string
	// State is a folder that commands cannot read, and Temp a writable one that ends with the run.
	State, Temp string
	Env         env.List
}

// A Guard watches the repositories of one sandbox. It is safe for concurrent use.
type Guard struct {
	config Config
	disk   disk
	begun  time.Time
	watched
	// repositories are those that the workspace belongs to.
	repositories []*repository

	mu sync.Mutex
	// latest is the last look at the watched files, and accepted what may stand in them.
	latest   reading
	accepted snapshot
	// earlier and refused are the versions that this guard has accepted before, and taken back.
	earlier, refused map[version]bool
	// usersOwn are the files that were left to the user while commands had processes.
	usersOwn map[string]bool

	started, running int
	// quiet says that no command has had a process since the last look, so that
	// what has changed meanwhile is the user's doing.
	quiet bool
	// host is the process above all commands, and activity what they had done at the last look.
	host     int
	activity activity
	timer    *time.Timer

	watchdog watchdog
	// unwatched is why the watchdog could not do its work.
	unwatched error

	held map[string]*flock.Flock // by the file whose credentials are removed
}

// New finds the files to watch.
func New(config Config) *Guard {
	config.WorkTrees = slices.Compact(slices.Sorted(slices.Values(config.WorkTrees)))
	g := newGuard(config)
	g.findWatched()
	return g
}

func newGuard(config Config) *Guard {
	return &Guard{
		config:   config,
		disk:     openDisk(config.Writable),
		begun:    time.Now(),
		quiet:    true,
		earlier:  map[version]bool{},
		refused:  map[version]bool{},
		usersOwn: map[string]bool{},
		held:     map[string]*flock.Flock{},
	}
}

// Watch is called as the host starts a command, and what it returns when the command
// has ended, alone if it was the sandbox's last process. That reports what it took back.
func (g *Guard) Watch(host int) (ended func(alone bool) []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.host = host
	g.acceptUserChanges()
	g.quiet = false
	g.started++
	g.running++
	g.lookLater()
	g.tellWatchdog()
	number := g.started
	return func(alone bool) []string {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.quiet {
			return nil
		}
		g.running--
		g.quiet = alone && g.running == 0 && number == g.started
		reports := g.judge()
		g.tellWatchdog()
		if !g.quiet {
			g.activity = measure(g.host, true)
		}
		return reports
	}
}

// tellWatchdog ends a watchdog that cannot be told, since it would judge by an old state.
func (g *Guard) tellWatchdog() {
	if g.unwatched != nil {
		return
	}
	if g.unwatched = g.watchdog.update(g); g.unwatched != nil {
		g.watchdog.close()
	}
}

// Look is called before processes are ended, since only live ones can show that a change was not theirs.
func (g *Guard) Look() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.quiet {
		g.acceptUserChanges()
	}
}

// lookLater keeps the periods short in which a server must have written nothing.
func (g *Guard) lookLater() {
	const period = time.Second
	if g.timer != nil {
		g.timer.Stop()
	}
	g.timer = time.AfterFunc(period, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if !g.quiet {
			g.acceptUserChanges()
			g.tellWatchdog()
			g.lookLater()
		}
	})
}

// acceptUserChanges accepts what has changed since the last look, as far as no command can have done it.
func (g *Guard) acceptUserChanges() {
	before := g.latest
	since := g.activity
	changed := g.look()
	g.activity = measure(g.host, !g.quiet)
	if g.quiet {
		if changed {
			g.accept(g.latest.files)
		}
		for _, r := range g.repositories {
			r.update(true)
		}
		return
	}
	if !changed {
		return
	}
	for _, path := range differences(before.files, g.latest.files) {
		now, exists := g.latest.files[path]
		switch {
		case before.files[path] != g.accepted[path]:
			continue // A command's change waits there to be judged.
		case !exists && g.activity.restedSince(since):
			delete(g.accepted, path)
		case now.mode.IsRegular() && now.text != before.files[path].text && g.activity.didNotWrite(since, path, before.byPath[path]):
			g.accepted[path] = now
		default:
			continue
		}
		g.usersOwn[path] = true
	}
}

// look reads the watched files again if any may have changed, and says whether it did.
func (g *Guard) look() bool {
	if g.accepted != nil && g.latest.unchanged() {
		return false
	}
	g.latest = g.read()
	return true
}

func (g *Guard) accept(files snapshot) {
	for path, old := range g.accepted {
		if old.kind == codeFile && old != files[path] {
			g.earlier[version{path, old}] = true
		}
	}
	g.accepted = maps.Clone(files)
}

// Close is called when no command has a process left. It judges once more,
// puts credentials back, and reports what the user should know.
func (g *Guard) Close() (reports []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.accepted != nil {
		g.timer.Stop()
		if g.quiet {
			g.acceptUserChanges()
		}
		if g.watchSubmodules() {
			g.latest = g.read()
		}
		reports = g.judge()
	}
	if g.unwatched == nil {
		g.watchdog.close()
	} else {
		reports = append(reports, fmt.Sprintf("had this run been killed, nothing would have taken back a command's git hook: %v", g.unwatched))
	}
	if len(g.usersOwn) > 0 {
		reports = append(reports, fmt.Sprintf("%s changed while commands ran that wrote no file, so that was taken for your own change and left",
			listPaths(slices.Sorted(maps.Keys(g.usersOwn)))))
	}
	g.quiet = true
	reports = append(reports, g.restoreCredentials()...)
	for _, r := range g.repositories {
		r.backup.close()
	}
	g.disk.close()
	return reports
}

func listPaths(paths []string) string { return prose.List(paths, 3) }
