package host

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// adopts says that a command's orphans become the host's children.
const adopts = true

// commandProcess marks the next child as the command with this id. A daemon
// leaves its parent, session and environment behind, but keeps its resource
// limits; the mark is the limit on file locks, which Linux does not enforce.
func commandProcess(id int) *syscall.SysProcAttr {
	mark := &unix.Rlimit{Cur: markOf(os.Getpid(), id), Max: unix.RLIM_INFINITY}
	_ = unix.Prlimit(0, unix.RLIMIT_LOCKS, mark, nil) // under a hard limit, the session must do
	attributes := &syscall.SysProcAttr{Setsid: true}
	if os.Getpid() != 1 {
		attributes.Pdeathsig = syscall.SIGKILL
	}
	return attributes
}

func markOf(host, id int) uint64 { return uint64(host)<<32 | uint64(id) }

func readMark(pid int) uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) // another user's process has no mark of ours
	return limit.Cur
}

// members lists the living processes of a command.
func (s *server) members(id int) []int {
	if err := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); err == unix.ECHILD {
		return nil
	}
	s.mu.Lock()
	session := s.sessions[id]
	_, running := s.running[session]
	s.mu.Unlock()
	self := os.Getpid()
	return trees(func(p processEntry) bool {
		return p.parent == self && (id == everyCommand || running && p.session == session || readMark(p.pid) == markOf(self, id))
	})
}

// killOrphans ends what a killed host has left behind.
func killOrphans(host int) {
	terminate(func() []int {
		return trees(func(p processEntry) bool { return readMark(p.pid)>>32 == uint64(host) })
	})
}

type processEntry struct {
	pid, parent, session int
	dead                 bool
}

// trees lists the living processes that are chosen or descend from one that is.
func trees(chosen func(processEntry) bool) []int {
	var queue []processEntry
	children := map[int][]processEntry{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if p, ok := readProcess(entry.Name()); ok && chosen(p) {
			queue = append(queue, p)
		} else if ok {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	var living []int
	for i := 0; i < len(queue); i++ {
		if !queue[i].dead {
			living = append(living, queue[i].pid)
		}
		queue = append(queue, children[queue[i].pid]...)
	}
	return living
}

func readProcess(name string) (p processEntry, ok bool) {
	pid, err := strconv.Atoi(name)
	if err != nil {
		return p, false
	}
	stat, _ := os.ReadFile("/proc/" + name + "/stat")
	// The fields follow the program's name, which may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	const state, parent, session, threads = 0, 1, 3, 17
	if len(fields) <= threads {
		return p, false
	}
	// A process whose first thread has ended shows as a zombie while the others run.
	p = processEntry{pid: pid, dead: fields[state][0] == 'Z' && string(fields[threads]) == "1"}
	p.parent, _ = strconv.Atoi(string(fields[parent]))
	p.session, _ = strconv.Atoi(string(fields[session]))
	return p, true
}
