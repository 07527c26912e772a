package host

import (
	"os"
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A Host needs no process on Windows: each command is in a job object, which
// the system kills when the program's handle to it closes.
type Host struct {
	// Proxy is always nil: Windows has no confinement.
	Proxy *os.File

	mu     sync.Mutex
	jobs   []windows.Handle
	closed bool
}

// Start returns a host that confines nothing.
func Start(Confinement) (*Host, error) { return &Host{}, nil }

// Spawn starts a command. A failure to start is the process's [Exit].
func (h *Host) Spawn(c Command) *Process {
	process := &Process{done: make(chan struct{}), kill: func() {}}
	cmd := &exec.Cmd{Path: c.Path, Args: c.Args, Dir: c.Dir, Env: c.Env}
	if c.Stdin != nil {
		cmd.Stdin = c.Stdin
	}
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	if c.Stderr != nil {
		cmd.Stderr = c.Stderr
	}
	job, err := h.startInJob(cmd)
	if err != nil {
		process.finish(Exit{Err: err})
		return process
	}
	process.kill = func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if !h.closed {
			_ = windows.TerminateJobObject(job, 137)
		}
	}
	go func() {
		_ = cmd.Wait() // the state has the code
		process.finish(Exit{Code: cmd.ProcessState.ExitCode()})
	}()
	return process
}

func (h *Host) startInJob(cmd *exec.Cmd) (windows.Handle, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return 0, ErrGone
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	h.jobs = append(h.jobs, job)
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	// A process that has already ended cannot be assigned, and need not be.
	_ = cmd.Process.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	return job, nil
}

// PID is zero, since no process stands above the commands.
func (h *Host) PID() int { return 0 }

// Gone reports whether the host was closed.
func (h *Host) Gone() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.closed
}

// Close ends every command.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, job := range h.jobs {
		_ = windows.CloseHandle(job)
	}
	h.jobs = nil
	h.closed = true
}
