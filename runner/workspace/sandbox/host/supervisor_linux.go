package host

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A supervisor answers the system calls that the seccomp filter cannot decide.
type supervisor struct {
	Confinement
	listener  int
	proxyPort int
}

// A call is a system call that waits for its answer: struct seccomp_notif.
type call struct {
	id      uint64
	thread  uint32
	_       uint32
	syscall int32
	_       uint32
	_       uint64
	args    [6]uint64
}

var (
	// errProceed lets the kernel make the call. The command can change its
	// arguments until then, so this is only for calls that are harmless anyway.
	errProceed = errors.New("proceed")
	// errAnswered says that the call has its result.
	errAnswered = errors.New("answered")
)

func (s *supervisor) serve() {
	for {
		c := new(call)
		switch err := s.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(c)); {
		case err == nil:
			go s.answer(c) // a connect may block
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ENOENT): // the caller was interrupted or has died
		default:
			closeAll([]int{s.listener}) // so that calls fail, and do not hang
			return
		}
	}
}

func (s *supervisor) answer(c *call) {
	var err error
	switch c.syscall {
	case unix.SYS_SOCKET:
		err = s.socket(c)
	case unix.SYS_CONNECT:
		err = s.connect(c)
	case unix.SYS_KILL:
		err = mayKill(int(int32(c.args[0])))
	default:
		err = s.answerFileCall(c)
	}
	response := struct { // struct seccomp_notif_resp
		id    uint64
		_     int64
		errno int32
		flags uint32
	}{id: c.id}
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errProceed):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		response.errno = -int32(errno)
	case err != nil:
		response.errno = -int32(unix.EACCES)
	}
	_ = s.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // the caller may have died
}

func (s *supervisor) control(request uintptr, data unsafe.Pointer) error {
	_, err := result(unix.Syscall(unix.SYS_IOCTL, uintptr(s.listener), request, uintptr(data)))
	return err
}

// give hands the caller a socket: as its call's result, or in place of one of its files.
func (s *supervisor) give(c *call, socket int, how uint32, as, openFlags uint64) error {
	request := struct { // struct seccomp_notif_addfd
		id                        uint64
		how, source, as, newFlags uint32
	}{c.id, how, uint32(socket), uint32(as), uint32(openFlags & unix.O_CLOEXEC)}
	return s.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

// number reads a "name: value" line of one of the caller's files in /proc.
func (c *call) number(file, name string, base int) uint64 {
	text, _ := os.ReadFile(c.proc(file))
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseUint(strings.TrimSpace(value), base, 64)
	return n
}

func (c *call) proc(file string) string { return "/proc/" + strconv.Itoa(int(c.thread)) + "/" + file }

// mayKill allows a signal to a process, or a group, below the host.
func mayKill(target int) error {
	if target == 0 {
		return errProceed // the caller's own group, which cannot reach beyond its session
	}
	self := os.Getpid()
	p, exists := readProcess(strconv.Itoa(max(target, -target)))
	if !exists && target < 0 {
		// A group outlives its leader, and lies within one session.
		for _, pid := range trees(func(p processEntry) bool { return p.parent == self }) {
			if group, _ := unix.Getpgid(pid); group == -target {
				return errProceed
			}
		}
	}
	if !exists {
		return unix.ESRCH
	}
	for exists && p.parent != self {
		p, exists = readProcess(strconv.Itoa(p.parent))
	}
	if !exists {
		return unix.EPERM
	}
	return errProceed
}
