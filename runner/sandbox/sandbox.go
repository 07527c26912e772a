// Package sandbox runs commands, confined and supervised.
//
// A confined command can write only the writable folders, cannot read a blocked
// path, reaches only loopback and the allowed hosts, and leaves behind no git
// hook or setting that runs code. Where that cannot be had, it is refused with
// a [*streamio.Failure]. No process outlives [Sandbox.Close] or the program.
//
// Nothing is started, and no file is read, until it is first needed.
package sandbox

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
	"github.com/blitz-runner/blitz/runner/sandbox/host"
	"github.com/blitz-runner/blitz/runner/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// The values of [Policy.Shell], and what [Probe] reports in place of On.
const (
	On          = "on"
	External    = "external"
	Off         = "off"
	Unavailable = "unavailable"
)

// A Policy says what commands may do. Its paths are absolute.
type Policy struct {
	// Shell is On, External or Off. Empty is On.
	Shell string
	// Roots are the workspace, where commands start, and further writable
	// folders, with their links resolved. Writable adds more, which are not
	// searched for blocked files.
	Roots, Writable []string
	// Temp is the commands' temporary folder, which also holds long outputs.
	// It is made on first need, and is the caller's to remove.
	Temp string
	// Cache holds a folder of build caches for each workspace, kept between runs.
	Cache string
	// State holds what is taken out of git's folders. Commands cannot read it.
	State string
	Paths *pathpolicy.Policy
	// Env is the commands' environment, already without credentials.
	Env env.List
	// Network opens the whole network, and Hosts these HOST[:PORT]s.
	Network bool
	Hosts   []string
	// ProxyEnv names the machine's own proxy for Hosts, with any password that Env must lack.
	ProxyEnv env.List
	// Masker, if set, masks output before it is cut or stored.
	Masker *secret.Masker
	// Notice, if set, is told what the user should know. It is called from any goroutine.
	Notice func(text string)

	// closed is set by [Sandbox.Stricter].
	closed func(abs string) bool
}

// A Sandbox runs the commands of one policy. It is safe for concurrent use.
type Sandbox struct {
	policy Policy
	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	// search is the latest search for blocked files.
	search atomic.Pointer[search]
	warmed atomic.Bool
	// widen has the next search cover other projects again.
	widen atomic.Bool
	// lookout tells what has been written since the search, and authors by whom.
	lookout    lookout
	authors    authors
	catchingUp sync.Mutex
	// stricter is the one that [Sandbox.Stricter] made.
	stricter *Sandbox
	// folders makes the commands' folders, once: later, commands may have laid links there.
	folders func() (variables env.List, err error)
	spills  spills
	jobs    atomic.Int32
	shell   func() (path string, err error)

	mu       sync.Mutex
	plain    *host.Host
	confined *cell
	// confinedFor is the latest search that the cell was held against.
	confinedFor *search
	// abilities is what the machine offers. Tests lower it.
	abilities func() abilities
}

// New starts nothing.
func New(policy Policy) *Sandbox {
	if policy.Shell == "" {
		policy.Shell = On
	}
	if policy.Notice == nil {
		policy.Notice = func(string) {}
	}
	s := &Sandbox{policy: policy, spills: spills{dir: policy.Temp}, abilities: detect}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.search.Store(newSearch(s.takeSurvey))
	s.folders = sync.OnceValues(s.makeFolders)
	s.shell = sync.OnceValues(func() (string, error) {
		// Hooks run it unconfined, so a command must not be able to supply it.
		return findShell(policy.Env.Guarded(slices.Concat(policy.Roots, policy.Writable)...))
	})
	return s
}

// Close ends every process, within a second also if they ignore SIGTERM, and
// then looks at git's hooks and configuration for the last time.
func (s *Sandbox) Close() {
	s.cancel()
	s.lookout.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	var closing sync.WaitGroup
	if s.plain != nil {
		closing.Go(s.plain.Close)
	}
	if s.confined != nil {
		s.confined.close()
	}
	closing.Wait()
	s.plain, s.confined = nil, nil
}

// hostFor returns the host that runs a command, starting it if there is none
// or it was killed. The cell is nil for a command that is not confined.
func (s *Sandbox) hostFor(unconfined bool) (*host.Host, *cell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Closed() {
		return nil, nil, host.ErrGone
	}
	var err error
	if unconfined || s.policy.Shell != On {
		if s.plain == nil || s.plain.Gone() {
			s.plain, err = host.Start(host.Confinement{})
		}
		return s.plain, nil, err
	}
	latest := s.search.Load()
	if s.confined != nil && s.confinedFor != latest {
		if found, err := latest.result(); err != nil || !s.confined.suits(found) {
			if s.policy.closed == nil { // A stricter one has no commands.
				s.policy.Notice("the blocked files have changed, so the sandbox starts again; that ends any background command")
			}
			s.confined.host.Close()
		}
	}
	if s.confinedFor = latest; s.confined != nil && s.confined.host.Gone() {
		s.confined.close()
		s.confined = nil
	}
	if s.confined == nil {
		if s.confined, err = s.openCell(); err != nil {
			return nil, nil, &streamio.Failure{Status: streamio.Failed, Err: err}
		}
	}
	return s.confined.host, s.confined, nil
}

// Closed reports whether [Sandbox.Close] has been called.
func (s *Sandbox) Closed() bool { return s.ctx.Err() != nil }
