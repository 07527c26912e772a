package host

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A filter is a piece of a seccomp program.
type filter = []unix.SockFilter

func verdict(action uint32) filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func refuse(errno unix.Errno) filter { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// A field loads a word of the call's description.
func field(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// argument loads an argument's low half, which is all that the kernel reads of an int.
func argument(index uint32) filter { return field(16 + 8*index) }

func masked(value filter, mask uint32) filter {
	return append(value, unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask})
}

// when runs the body if the value is one of those wanted, and goes on below it
// unless the body gave a verdict.
func when(value filter, wanted []uint32, body ...filter) filter {
	then := slices.Concat(body...)
	program := slices.Clone(value)
	for i, want := range wanted {
		jump := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: want, Jt: uint8(len(wanted) - 1 - i)}
		if i == len(wanted)-1 {
			jump.Jf = uint8(len(then))
		}
		program = append(program, jump)
	}
	return append(program, then...)
}

func oneOf(values ...uint32) []uint32 { return values }

// rules is the policy for system calls: what Landlock and the namespaces
// in use leave open.
func (s *supervisor) rules() filter {
	call := field(0)
	pass := verdict(unix.SECCOMP_RET_ALLOW)
	ask := verdict(unix.SECCOMP_RET_USER_NOTIF)
	const x32 = 1 << 30
	rules := slices.Concat(
		when(masked(call, x32), oneOf(x32), refuse(unix.ENOSYS)),
		// A ring makes and connects sockets with no system call to filter, and
		// the user's keyrings hold credentials.
		when(call, oneOf(unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY), refuse(unix.ENOSYS)),
		// A mount could make a view without our covers.
		when(call, oneOf(unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_MOVE_MOUNT), refuse(unix.EPERM)),
		when(call, oneOf(unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR), refuse(unix.ENOSYS)),
		when(call, oneOf(unix.SYS_IOCTL), when(argument(1), oneOf(unix.TIOCSTI, unix.TIOCLINUX), refuse(unix.EPERM))),
	)
	if s.Landlock < LandlockUnixSockets {
		// A datagram can be sent to any path with no connect to check. Linux reads RAW as DGRAM here.
		rules = append(rules, when(call, oneOf(unix.SYS_SOCKET, unix.SYS_SOCKETPAIR), when(argument(0), oneOf(unix.AF_UNIX),
			when(masked(argument(1), socketKind), oneOf(unix.SOCK_DGRAM, unix.SOCK_RAW), refuse(unix.EACCES))))...)
	}
	internet := pass
	if s.sharesLoopback() {
		internet = ask
	}
	if s.sharesLoopback() || s.NoMetadata {
		// Fast Open connects with no connect to check. This is what a kernel without it says.
		fastOpen := func(flags uint32) filter {
			return when(masked(argument(flags), unix.MSG_FASTOPEN), oneOf(unix.MSG_FASTOPEN), refuse(unix.EOPNOTSUPP))
		}
		rules = slices.Concat(rules, when(call, oneOf(unix.SYS_SENDTO, unix.SYS_SENDMMSG), fastOpen(3)), when(call, oneOf(unix.SYS_SENDMSG), fastOpen(2)))
	}
	rules = append(rules, when(call, oneOf(unix.SYS_SOCKET),
		when(argument(0), oneOf(unix.AF_UNIX, unix.AF_NETLINK), pass),
		when(argument(0), oneOf(unix.AF_INET, unix.AF_INET6), internet),
		refuse(unix.EAFNOSUPPORT))...)
	if s.watchesConnect() {
		rules = append(rules, when(call, oneOf(unix.SYS_CONNECT), ask)...)
	}
	if !s.Namespaces {
		rules = slices.Concat(rules, s.processRules(call), s.fileRules(call))
	}
	native := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		native = unix.AUDIT_ARCH_AARCH64
	}
	// Another architecture's calls have other numbers, and would pass every rule.
	return slices.Concat(when(field(4), oneOf(native), rules, pass), refuse(unix.ENOSYS))
}

// processRules keep commands from ending the host and the program above it,
// where no namespace hides them.
func (s *supervisor) processRules(call filter) filter {
	host := uint32(os.Getpid())
	program := uint32(os.Getppid())
	ours := oneOf(host, uint32(unix.Gettid()), program, -host, ^uint32(0))
	// A group that began outside the container is zero, which to these calls means the caller.
	if group, _ := unix.Getpgid(os.Getppid()); group > 0 {
		ours = append(ours, uint32(-group))
	}
	byID := oneOf(unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO,
		unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PIDFD_OPEN, unix.SYS_PRLIMIT64)
	rules := when(call, byID, when(argument(0), ours, refuse(unix.EPERM)))
	if s.Landlock < LandlockScopes {
		rules = append(rules, when(call, oneOf(unix.SYS_KILL), verdict(unix.SECCOMP_RET_USER_NOTIF))...)
	}
	return rules
}

// install filters the calling thread, and starts answering what the filter asks.
func (s *supervisor) install() error {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return errors.New("there is no filter for " + runtime.GOARCH)
	}
	rules := s.rules()
	program := unix.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}
	load := func(flags uintptr) (int, error) {
		return result(unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program))))
	}
	if !slices.Contains(rules, verdict(unix.SECCOMP_RET_USER_NOTIF)[0]) {
		_, err := load(0)
		return err
	}
	// A signal must not restart a call that the supervisor is making for the command.
	listener, err := load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) { // before Linux 5.19
		listener, err = load(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err != nil {
		return err
	}
	s.listener = listener
	go s.serve()
	return nil
}

func result(value, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return -1, errno
	}
	return int(value), nil
}
