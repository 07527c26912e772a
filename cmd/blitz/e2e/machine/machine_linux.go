// Package machine runs a test as on the kinds of machine that Blitz meets.
//
// It changes only the test's own thread, and so the processes that the test
// starts from its own goroutine. The real machine's settings stay as they are.
package machine

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/streamio"
)

// A Machine is who runs Blitz, and whether they may make user namespaces.
type Machine struct {
	*testing.T
	Root, Namespaces bool
}

// Each runs a test as root and as an ordinary user, with user namespaces and
// without, as far as the real machine allows.
func Each(t *testing.T, test func(Machine)) {
	t.Helper()
	if sandbox.Probe(sandbox.Policy{}).Shell == sandbox.Unavailable {
		t.Skip("this machine has no sandbox")
	}
	t.Parallel()
	for name, m := range map[string]Machine{
		"root":                    {Root: true, Namespaces: true},
		"root_without_namespaces": {Root: true},
		"user":                    {Namespaces: true},
		"user_without_namespaces": {},
	} {
		t.Run(name, func(t *testing.T) {
			if m.Root && os.Geteuid() != 0 {
				t.Skip("the tests do not run as root")
			}
			if m.Namespaces && len(sandbox.Probe(sandbox.Policy{}).Protections) < 3 {
				t.Skip("this machine has no user namespaces")
			}
			t.Parallel()
			m.T = t
			if !m.Namespaces {
				forbidNamespaces(t)
			}
			test(m)
		})
	}
}

// Project makes a committed repository that the machine's user runs Blitz in.
func (m Machine) Project(files blitztest.Files) *blitztest.Project {
	p := blitztest.New(m.T, files)
	p.Write("README", "A project.\n")
	p.Commit()
	if !m.Root {
		p.AsOrdinaryUser()
	}
	return p
}

// Commands has a model run the commands in turn, and returns their results.
func Commands(t testing.TB, p *blitztest.Project, flags []string, commands ...string) []*streamio.ToolResult {
	t.Helper()
	var replies []blitztest.Reply
	for _, command := range commands {
		replies = append(replies, blitztest.Shell(command))
	}
	p.Script(append(replies, blitztest.Say("Done."))...)
	out := p.Exec(append(flags, "--permission-mode", "bypass", "Go.")...)
	out.Want(streamio.Success)
	results := blitztest.All[*streamio.ToolResult](out)
	for i, result := range results {
		if result.ExitCode == nil {
			t.Fatalf("%s did not run to its end: %s", commands[i], result.Output)
		}
	}
	return results
}

// Work is [Commands] for commands that must all succeed.
func Work(t testing.TB, p *blitztest.Project, flags []string, commands ...string) {
	t.Helper()
	for i, result := range Commands(t, p, flags, commands...) {
		if result.IsError {
			t.Errorf("%s failed: %s", commands[i], result.Output)
		}
	}
}

// Processes lists the command lines of the processes that work in a folder.
func Processes(dir string) (commands []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if cwd, _ := os.Readlink(link); pathpolicy.Within(dir, cwd) {
			line, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline"))
			commands = append(commands, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return commands
}

// forbidNamespaces refuses those of our calls that Docker's default filter does.
func forbidNamespaces(t *testing.T) {
	Forbid(t, unix.ENOSYS, unix.SYS_CLONE3, 0)
	Forbid(t, unix.EPERM, unix.SYS_CLONE, unix.CLONE_NEWUSER)
	Forbid(t, unix.EPERM, unix.SYS_UNSHARE, unix.CLONE_NEWUSER)
	Forbid(t, unix.EPERM, unix.SYS_PIDFD_GETFD, 0)
}

// Forbid makes a system call fail: always, or when its first argument has one of the flags.
func Forbid(t *testing.T, errno unix.Errno, call, flags uint32) {
	runtime.LockOSThread() // for good: the thread ends with the test
	const load, equal, anySet, verdict = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET, unix.BPF_RET
	rules := []unix.SockFilter{
		{Code: load, K: 0},
		{Code: equal, K: call, Jf: 3},
		{Code: load, K: 16},
		{Code: anySet, K: flags, Jf: uint8(min(flags, 1))},
		{Code: verdict, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: verdict, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	program := unix.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(errno)
	}
}

// OwnNetwork moves the test to a network of its own, in which nothing else
// exists, and gives its one interface an address beside 127.0.0.1.
func OwnNetwork(t *testing.T, address [4]byte) {
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Skip("no network namespace can be made: ", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Close(socket) }()
	up, _ := unix.NewIfreq("lo")
	up.SetUint16(unix.IFF_UP)
	alias, _ := unix.NewIfreq("lo:1")
	_ = alias.SetInet4Addr(address[:])
	for _, err := range []error{unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, up), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias)} {
		if err != nil {
			t.Fatal(err)
		}
	}
}
