package sandbox

import (
	"runtime"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

// strays follows whether shell texts have left processes running, as "make &" does.
type strays struct {
	left atomic.Bool
	// servers counts the programs that Blitz itself keeps running. The host cannot
	// tell a stray from one of those.
	servers atomic.Int32
}

// note takes the exit of a shell text. Only on Linux does the host see what is left.
func (s *strays) note(exit host.Exit) {
	s.left.Store(runtime.GOOS == "linux" && !exit.Alone && s.servers.Load() == 0)
}

func (s *strays) except(server *Process) {
	s.servers.Add(1)
	go func() {
		<-server.Done()
		s.servers.Add(-1)
	}()
}

// Busy reports whether a shell text still runs, or the last one to end found a
// process of its own or of an earlier one still running.
func (s *Sandbox) Busy() bool { return s.Jobs() > 0 || s.strays.left.Load() }
