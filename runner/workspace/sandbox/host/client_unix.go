//go:build unix

package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

// A Host is a running command host. It is safe for concurrent use.
type Host struct {
	// Proxy is a TCP listener on the commands' loopback, if one was asked for.
	// The caller serves and closes it.
	Proxy *os.File

	process *os.Process
	wire    *wire
	null    *os.File
	gone    chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]*Process // nil once the host has ended
}

// Start returns when the host is confined and ready.
func Start(confinement Confinement) (*Host, error) {
	h, err := launch(confinement)
	if err != nil {
		return nil, fmt.Errorf("starting the command host: %w", err)
	}
	killFirst(h.process.Pid)
	_ = h.wire.send(&message{kind: kindConfine, confinement: confinement}) // a dead host shows below
	reply, files, err := h.wire.receive()
	go h.listen()
	switch {
	case err != nil:
		err = fmt.Errorf("the command host ended as it started: %w", err)
	case reply.text != "":
		err = errors.New(reply.text)
	case len(files) > 0:
		h.Proxy = os.NewFile(uintptr(files[0]), "proxy")
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func launch(confinement Confinement) (*Host, error) {
	self, attributes, err := hostProcess(confinement)
	if err != nil {
		return nil, err
	}
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		syscall.ForkLock.RUnlock()
		return nil, err
	}
	ours := newWire(ends[0], true)
	theirs := newWire(ends[1], false)
	syscall.ForkLock.RUnlock()
	defer theirs.socket.Close()

	h := &Host{wire: ours, gone: make(chan struct{}), waiting: map[int]*Process{}}
	if h.null, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		// Its own session keeps a signal to our process group from killing the
		// host before the host has killed its commands.
		attributes.Setsid = true
		h.process, err = os.StartProcess(self, []string{hostName}, &os.ProcAttr{
			Dir:   "/",
			Env:   append(makeRoom(confinement), "GOMAXPROCS=2"),
			Files: []*os.File{h.null, h.null, h.null, theirs.socket},
			Sys:   attributes,
		})
	}
	if err != nil {
		_, _ = ours.socket.Close(), h.null.Close()
		return nil, err
	}
	return h, nil
}

func (h *Host) listen() {
	for {
		reply, _, err := h.wire.receive()
		if err != nil {
			break
		}
		exit := Exit{Code: reply.number, Alone: reply.alone}
		if reply.text != "" {
			exit.Err = errors.New(reply.text)
		}
		h.mu.Lock()
		process := h.waiting[reply.id]
		delete(h.waiting, reply.id)
		h.mu.Unlock()
		process.finish(exit)
	}
	pid := h.process.Pid
	if state, err := h.process.Wait(); err != nil || !state.Success() {
		killOrphans(pid)
	}
	close(h.gone) // first, so that whoever learns of the end starts a new host
	h.mu.Lock()
	for _, process := range h.waiting {
		process.finish(Exit{Code: 128 + int(syscall.SIGKILL), Alone: true, Err: ErrGone})
	}
	h.waiting = nil
	h.mu.Unlock()
}

// Spawn starts a command, and may be followed at once by closing its files.
// A failure to start is the process's [Exit].
func (h *Host) Spawn(c Command) *Process {
	request := &message{kind: kindSpawn, command: c}
	fd := func(file *os.File) int { return int(cmp.Or(file, h.null).Fd()) }
	process := h.request(request, fd(c.Stdin), fd(c.Stdout), fd(c.Stderr))
	process.kill = func() { h.request(&message{kind: kindKill, number: request.id}).Wait() }
	return process
}

func (h *Host) request(m *message, files ...int) *Process {
	process := &Process{done: make(chan struct{})}
	h.mu.Lock()
	if h.waiting == nil {
		h.mu.Unlock()
		process.finish(Exit{Alone: true, Err: ErrGone})
		return process
	}
	h.lastID++
	m.id = h.lastID
	h.waiting[m.id] = process
	h.mu.Unlock()
	if h.wire.send(m, files...) != nil {
		_ = h.wire.socket.Close() // listen then fails every request
	}
	return process
}

// PID is that of the process above all commands.
func (h *Host) PID() int { return h.process.Pid }

// Gone reports whether the host has ended.
func (h *Host) Gone() bool {
	select {
	case <-h.gone:
		return true
	default:
		return false
	}
}

// Close ends the host and every process below it, and waits for that.
func (h *Host) Close() {
	_, _ = h.wire.socket.Close(), h.null.Close()
	stuck := time.AfterFunc(3*grace, func() { _ = h.process.Kill() })
	defer stuck.Stop()
	<-h.gone
}
