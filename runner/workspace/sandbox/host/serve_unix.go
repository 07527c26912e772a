//go:build unix

package host

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// hostName is the argument zero that makes the program a command host.
const hostName = "blitz-command-host"

func init() {
	if len(os.Args) != 1 || os.Args[0] != hostName {
		return
	}
	// Blocking, the socket wakes the thread that forks, with no other in between.
	s := &server{wire: newWire(3, false), running: map[int]int{}, sessions: map[int]int{}, born: make(chan struct{}, 1)}
	s.serve()
	syscall.Exit(0)
}

// A server is the host's side of the wire.
type server struct {
	wire *wire
	born chan struct{} // wakes the reaper

	mu       sync.Mutex  // held across a fork, so that no child is reaped unknown
	running  map[int]int // a command's id by its process id
	sessions map[int]int // a command's session by its id, also after it has ended
	closing  bool
}

// serve returns when the program has gone and nothing that it started is left.
func (s *server) serve() {
	setup, _, err := s.wire.receive()
	if err != nil {
		return
	}
	keepRoom()
	ended := make(chan os.Signal, 1)
	go func() {
		// Confinement binds only the thread that forks. The host's other threads
		// stay free to supervise, and out of the commands' reach.
		runtime.LockOSThread()
		s.answer(setup.confinement)
		ended <- syscall.SIGHUP
		select {} // the thread's end would kill the commands with no grace
	}()
	go s.reap()
	signal.Notify(ended, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP) //nolint:forbidigo // the host is a process of its own
	<-ended
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	terminate(func() []int { return s.members(everyCommand) })
}

func (s *server) answer(confinement Confinement) {
	jail, listeners, err := confine(confinement)
	if err != nil {
		_ = s.wire.send(&message{kind: kindDone, text: err.Error()})
		return
	}
	_ = s.wire.send(&message{kind: kindDone}, listeners...) // a broken wire shows on receiving
	closeAll(listeners)
	for {
		request, files, err := s.wire.receive()
		if err != nil {
			return
		}
		if request.kind == kindKill {
			go func() {
				terminate(func() []int { return s.members(request.number) })
				_ = s.wire.send(&message{kind: kindDone, id: request.id})
			}()
			continue
		}
		if err = jail.mend(); err == nil {
			err = s.spawn(request.id, request.command, files)
		}
		closeAll(files)
		if err != nil {
			_ = s.wire.send(&message{kind: kindDone, id: request.id, text: err.Error()})
		}
	}
}

func (s *server) spawn(id int, c Command, files []int) error {
	attributes := &syscall.ProcAttr{Dir: c.Dir, Env: c.Env}
	for _, file := range files {
		attributes.Files = append(attributes.Files, uintptr(file))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return ErrGone
	}
	attributes.Sys = commandProcess(id)
	restoreLimit := limitNextCommand()
	pid, err := syscall.ForkExec(c.Path, c.Args, attributes)
	restoreLimit()
	if err != nil {
		return fmt.Errorf("starting %s in %s: %w", c.Path, c.Dir, err)
	}
	s.running[pid] = id
	s.sessions[id] = pid
	select {
	case s.born <- struct{}{}:
	default:
	}
	return nil
}

// reap collects commands and the orphans that they leave.
func (s *server) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err == syscall.ECHILD {
			<-s.born
		}
		for pid > 0 {
			ended := pid
			code := status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			s.mu.Lock()
			id, isCommand := s.running[ended]
			delete(s.running, ended)
			pid, err = syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
			s.mu.Unlock()
			if isCommand {
				_ = s.wire.send(&message{kind: kindDone, id: id, number: code, alone: adopts && err == syscall.ECHILD})
			}
		}
	}
}

// everyCommand is an id that stands for all of them.
const everyCommand = 0

// terminate asks the listed processes to end, and after a while makes them.
// It lists them again each time, since they may still be forking.
func terminate(list func() []int) {
	start := time.Now()
	targets := list()
	signalAll(targets, syscall.SIGTERM)
	for pause := time.Millisecond; len(targets) > 0 && time.Since(start) < 10*grace; pause = min(2*pause, grace/15) {
		time.Sleep(pause)
		targets = list()
		if time.Since(start) >= grace {
			signalAll(targets, syscall.SIGKILL)
		}
	}
}

func signalAll(targets []int, signal syscall.Signal) {
	for _, target := range targets {
		_ = syscall.Kill(target, signal) // it may have just ended
	}
}

func closeAll(files []int) {
	for _, file := range files {
		_ = syscall.Close(file)
	}
}
