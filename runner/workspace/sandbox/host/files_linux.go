package host

import (
	"bytes"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The older calls that amd64 has and arm64 lacks.
const (
	amd64Access = 21
	amd64Rename = 82
	amd64Link   = 86
)

// fileRules make up for two things that Landlock lacks where it confines alone.
// It lets access(2) call a closed folder writable, so pip would not turn to the
// home folder. And its first version moves and links no file to another folder.
func (s *supervisor) fileRules(call filter) filter {
	ask := verdict(unix.SECCOMP_RET_USER_NOTIF)
	asksToWrite := func(mode uint32) filter { return when(masked(argument(mode), unix.W_OK), oneOf(unix.W_OK), ask) }
	rules := when(call, oneOf(unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2), asksToWrite(2))
	moves := oneOf(unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT)
	if runtime.GOARCH == "amd64" {
		rules = append(rules, when(call, oneOf(amd64Access), asksToWrite(1))...)
		moves = append(moves, amd64Rename, amd64Link)
	}
	if s.Landlock < LandlockRefer {
		rules = append(rules, when(call, moves, ask)...)
	}
	return rules
}

// A place is a call's folder and path arguments.
type place struct {
	dir     int32
	address uint64
}

func (s *supervisor) answerFileCall(c *call) error {
	here := func(path int) place { return place{unix.AT_FDCWD, c.args[path]} }
	at := func(dir int) place { return place{int32(c.args[dir]), c.args[dir+1]} }
	flags := uint32(c.args[4])
	switch c.syscall {
	case amd64Access:
		return s.mayWrite(c, here(0))
	case unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2:
		return s.mayWrite(c, at(0))
	case amd64Rename:
		return s.move(c, here(0), here(1), renameWith(0))
	case unix.SYS_RENAMEAT:
		return s.move(c, at(0), at(2), renameWith(0))
	case unix.SYS_RENAMEAT2:
		return s.move(c, at(0), at(2), renameWith(flags))
	case amd64Link:
		return s.move(c, here(0), here(1), link)
	case unix.SYS_LINKAT:
		if flags == 0 { // A link that is followed could lead anywhere.
			return s.move(c, at(0), at(2), link)
		}
	}
	return errProceed
}

// mayWrite only informs, so it leaves any doubt to the kernel.
func (s *supervisor) mayWrite(c *call, file place) error {
	path, err := s.readPath(c, file)
	if err != nil {
		return errProceed
	}
	fd, err := openPlain(path, 0)
	if err != nil {
		return errProceed
	}
	defer closeAll([]int{fd})
	kind := fileType(fd)
	if (kind == unix.S_IFDIR || kind == unix.S_IFREG) && !liesIn(slices.Concat(s.Writable, s.Shared, []string{"/dev", "/proc"}), fd) {
		return unix.EACCES
	}
	return errProceed
}

type moveCall func(fromDir int, from string, toDir int, to string) error

func renameWith(flags uint32) moveCall {
	return func(fromDir int, from string, toDir int, to string) error {
		// A whiteout is a device, which commands may not make.
		return unix.Renameat2(fromDir, from, toDir, to, uint(flags&^unix.RENAME_WHITEOUT))
	}
}

func link(fromDir int, from string, toDir int, to string) error {
	return unix.Linkat(fromDir, from, toDir, to, 0)
}

// move makes a call for the command if both of its folders are writable. It works
// on the folders that it checked, so no change of a path can mislead it. Any other
// call is Landlock's to judge.
func (s *supervisor) move(c *call, from, to place, do moveCall) error {
	var dirs [2]int
	var names [2]string
	for i, file := range []place{from, to} {
		path, err := s.readPath(c, file)
		if err != nil {
			return errProceed
		}
		cut := strings.LastIndexByte(strings.TrimRight(path, "/"), '/') + 1
		if dirs[i], err = openPlain(path[:cut], unix.O_DIRECTORY); err != nil {
			return errProceed
		}
		defer closeAll([]int{dirs[i]})
		names[i] = path[cut:]
		if !liesIn(slices.Concat(s.Writable, s.Shared), dirs[i]) {
			return errProceed
		}
	}
	return do(dirs[0], names[0], dirs[1], names[1])
}

// readPath returns a call's path as an absolute one.
func (s *supervisor) readPath(c *call, file place) (string, error) {
	text := make([]byte, unix.PathMax)
	local := unix.Iovec{Base: &text[0]}
	local.SetLen(len(text))
	// The path may end just before memory that is not there, so the next page is asked for apart.
	first := len(text) - int(file.address%unix.PathMax)
	remote := []unix.RemoteIovec{{Base: uintptr(file.address), Len: first}, {Base: uintptr(file.address) + uintptr(first), Len: len(text) - first}}
	size, err := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{local}, remote, 0)
	if err != nil {
		return "", err
	}
	name, _, ended := bytes.Cut(text[:size], []byte{0})
	if !ended || len(name) == 0 {
		return "", unix.EINVAL
	}
	path := string(name)
	if name[0] != '/' {
		base := "cwd"
		if file.dir != unix.AT_FDCWD {
			base = "fd/" + strconv.Itoa(int(file.dir))
		}
		if base, err = os.Readlink(c.proc(base)); err != nil {
			return "", err
		}
		path = base + "/" + path
	}
	return path, s.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
}

// openPlain refuses the links of /proc, which would lead to the host's own files.
func openPlain(path string, flags uint64) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: unix.RESOLVE_NO_MAGICLINKS})
}

// liesIn reports whether an open file is one of the paths, or below one.
func liesIn(paths []string, fd int) bool {
	resolved, _ := os.Readlink(pathOf(fd))
	return slices.ContainsFunc(paths, func(dir string) bool { return strings.HasPrefix(resolved+"/", dir+"/") })
}
