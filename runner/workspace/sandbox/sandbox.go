// Package sandbox runs commands, confined and supervised.
//
// A confined command reads only the system's folders, the user's toolchains and
// what the policy opens. It writes only the writable folders, a temporary folder
// and a home of its own. It cannot read a blocked path, reaches only loopback and
// the allowed hosts, and leaves behind no git hook or setting that runs code. Where
// that cannot be had, it is refused with a [*streamio.Failure]. No process outlives
// [Sandbox.Close] or the program.
//
// Nothing is started, and no file is read, until it is first needed.
package sandbox

import (
	"context"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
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
	// Readable are further files and folders to read, less their blocked files.
	Readable []string
	// Exposed are the patterns that Paths does not block. What they match can be read.
	Exposed []string
	// Scratch, if set, is a folder out of the commands' reach. They then see the
	// workspace with the files of Scratch/upper laid over it, and all that they
	// write there goes to that folder. Ask [Sandbox.CanScratch] first.
	Scratch string
	// Temp is the commands' temporary folder, which also holds long outputs.
	// It is made on first need, and is the caller's to remove.
	Temp string
	// Cache holds the commands' homes, which are kept between runs. MaxCache, if
	// set, bounds their bytes.
	Cache    string
	MaxCache int64
	// Sealed keeps from commands what was built or downloaded elsewhere: the user's
	// caches, the machine's /tmp and other runs' folders. Cache is then this run's alone.
	Sealed bool
	// Among, if set, holds the workspace and those of other runs. Commands see only their own.
	Among string
	// State holds what is taken out of git's folders. Commands cannot read it.
	State string
	Paths *pathpolicy.Policy
	// Spelling is how errors name an option.
	Spelling option.Spelling
	// Env is the commands' environment, already without credentials.
	Env env.List
	// Network opens the whole network, and Hosts these HOST[:PORT]s.
	Network bool
	Hosts   []string
	// NoMetadata keeps a cloud's metadata service out of Network, on Linux.
	NoMetadata bool
	// ProxyEnv names the machine's own proxy for Hosts, with any password that Env must lack.
	ProxyEnv env.List
	// Masker, if set, masks output before it is cut or stored.
	Masker *secret.Masker
	// Notice, if set, is told what the user should know. It is called from any goroutine.
	Notice func(text string)

	// closed is set by [Sandbox.Stricter].
	closed func(abs string) bool
	// throwaway is set by [Sandbox.With].
	throwaway bool
}

// A Sandbox runs the commands of one policy. It is safe for concurrent use.
type Sandbox struct {
	policy Policy
	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	// search is the latest search for blocked files.
	search atomic.Pointer[search]
	// warmed and ran say that Warm has been called, and that a command has been started.
	warmed, ran atomic.Bool
	// ranUnder is the survey that this turn's commands started with, if there were any.
	ranUnder atomic.Pointer[survey]
	run      *run
	// derived says that [Sandbox.With] made this one.
	derived bool
	// stricter is the one that [Sandbox.Stricter] made.
	stricter *Sandbox
	spills   spills
	jobs     atomic.Int32
	strays   strays
	shell    func() (path string, err error)

	mu       sync.Mutex
	plain    *host.Host
	confined *cell
	// confinedFor is the latest search that the cell was held against.
	confinedFor *search
	// abilities is what the machine offers. Tests lower it.
	abilities func() abilities
}

// A run is what a sandbox shares with those that are derived from it.
type run struct {
	mu       sync.Mutex
	home     *home
	exported env.List
	// edited are the files that the file tools have written in this turn.
	edited []string
	// arrived are the blocked files that came while the run was at work, as they were then.
	arrived map[string]fs.FileInfo
}

// New starts nothing.
func New(policy Policy) *Sandbox {
	if policy.Shell == "" {
		policy.Shell = On
	}
	if policy.Notice == nil {
		policy.Notice = func(string) {}
	}
	s := &Sandbox{policy: policy, spills: spills{dir: policy.Temp}, abilities: detect, run: &run{arrived: map[string]fs.FileInfo{}}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.search.Store(newSearch(s.takeSurvey))
	s.shell = sync.OnceValues(func() (string, error) {
		// Hooks run it unconfined, so a command must not be able to supply it.
		return findShell(policy.Env.Guarded(slices.Concat(policy.Roots, policy.Writable)...))
	})
	return s
}

// With returns a sandbox under a changed policy, with the same home, temporary
// folder and exported variables. The caller closes it, and before s.
//
// The layers over the user's toolchains and caches can have one writer at a time. A
// sandbox for the same workspace, as setup's is, takes them from s, whose commands end.
// One with a Scratch or other Roots leaves s alone, and its writes to them are dropped.
func (s *Sandbox) With(change func(*Policy)) *Sandbox {
	policy := s.policy
	change(&policy)
	policy.throwaway = policy.Scratch != "" || policy.closed != nil || !slices.Equal(policy.Roots, s.policy.Roots)
	other := New(policy)
	other.run = s.run
	other.abilities = s.abilities
	other.derived = true
	if policy.Scratch != "" {
		// A new search would hide what commands have made in this turn, such as a test's key.
		other.search.Store(s.search.Load())
	}
	if !policy.throwaway {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.closeCell()
	}
	return other
}

// Export adds NAME=value variables to the environment of later commands, in this
// sandbox and in those that share its home. The values are as commands see them,
// so a PATH may lead to their home. Unconfined programs do not get them.
func (s *Sandbox) Export(variables []string) {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	s.run.exported = override(s.run.exported, variables)
}

func (s *Sandbox) exported() env.List {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	return s.run.exported
}

func (s *Sandbox) closeCell() {
	if s.confined != nil {
		s.confined.close()
		s.confined = nil
	}
}

// Close ends every process, within a second also if they ignore SIGTERM, and
// then looks at git's hooks and configuration for the last time.
func (s *Sandbox) Close() {
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	var closing sync.WaitGroup
	if s.plain != nil {
		closing.Go(s.plain.Close)
	}
	s.closeCell()
	closing.Wait()
	s.plain = nil
	switch {
	case !s.derived:
		s.run.releaseHome()
	case !s.policy.throwaway:
		s.noteArrivals(nil)
		s.run.keepSettings()
	}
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
	s.confinedFor = latest
	if s.confined != nil && s.confined.host.Gone() {
		s.closeCell()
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
