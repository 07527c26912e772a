package host

import (
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A Go program crashes if it cannot start a thread, and threads count against a limit
// on processes. So under such a limit the program and the host start their spare
// threads before any command runs, and commands get a lower limit of their own, which
// leaves room for git and for ending them.

const (
	// A limit of roomyLimit processes or more is no practical one.
	roomyLimit = 16384

	// The variables in which a host is told its spare threads and its commands' limit.
	threadsVariable = "SPARE_THREADS"
	limitVariable   = "COMMAND_PROCESSES"
)

// programThreads is shared by all sessions, as the threads are.
var programThreads sync.Once

// makeRoom prepares the program for a host's commands, and returns the variables that
// prepare that host.
func makeRoom(c Confinement) (variables []string) {
	ofUser := userLimit()
	ofGroup, freeInGroup := groupLimit()
	limit := min(ofUser, ofGroup)
	if limit >= roomyLimit {
		return nil
	}
	free := min(ofUser, freeInGroup)
	threads := min(runtime.GOMAXPROCS(0)+16, free/6)
	programThreads.Do(func() { startSpareThreads(threads) })
	variables = []string{threadsVariable + "=" + strconv.Itoa(min(8, free/16))}

	room := min(32, limit/8)
	// Linux counts a user namespace's processes apart since 5.14, and Landlock 2 came
	// later. Otherwise it counts all of the user's, also those of other containers, so a
	// cgroup's limit says nothing about that count.
	if c.Namespaces && c.Landlock >= 2 {
		return append(variables, limitVariable+"="+strconv.Itoa(limit-threads-room))
	}
	if ofUser < roomyLimit {
		return append(variables, limitVariable+"="+strconv.Itoa(ofUser-room))
	}
	return variables
}

// killFirst makes the kernel end a host's commands, or the host, before the program
// when memory runs out. They inherit the score. A cgroup with memory.oom.group, which
// Kubernetes sets by default, is killed as a whole regardless.
func killFirst(host int) {
	_ = os.WriteFile("/proc/"+strconv.Itoa(host)+"/oom_score_adj", []byte("1000"), 0) // Without it, the largest goes first.
}

// keepRoom is the host's part of makeRoom.
func keepRoom() {
	threads, _ := strconv.Atoi(os.Getenv(threadsVariable)) //nolint:forbidigo // the host is a process of its own
	startSpareThreads(threads)
}

// limitNextCommand lowers the host's limit on processes, for its next child to inherit.
// Linux does not hold root to that limit.
func limitNextCommand() (restore func()) {
	lower, err := strconv.ParseUint(os.Getenv(limitVariable), 10, 64) //nolint:forbidigo // the host is a process of its own
	var own unix.Rlimit
	if err != nil || unix.Getrlimit(unix.RLIMIT_NPROC, &own) != nil {
		return func() {}
	}
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: min(lower, own.Cur), Max: own.Max}) // Anyone may lower a limit.
	return func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &own) }
}

// startSpareThreads makes the runtime run so many threads at once. It keeps them, idle,
// and takes an idle one before it starts another.
func startSpareThreads(count int) {
	var started, ended sync.WaitGroup
	started.Add(count)
	for range count {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		})
	}
	ended.Wait()
}

func userLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// groupLimit returns the lowest pids.max of the program's cgroup and those above it,
// and the fewest processes that any of them has left.
func groupLimit() (limit, free int) {
	limit = math.MaxInt32
	free = math.MaxInt32
	groups, _ := os.ReadFile("/proc/self/cgroup") // With none, there is no limit.
	for line := range strings.Lines(string(groups)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(line, ":")
		// The unified hierarchy has no name.
		if controller != "" && controller != "pids" {
			continue
		}
		// A container may have its own group mounted as the top, under a longer name.
		for group = path.Join("/", group); ; group = path.Dir(group) {
			dir := path.Join("/sys/fs/cgroup", controller, group)
			if most, ok := readNumber(dir + "/pids.max"); ok {
				current, _ := readNumber(dir + "/pids.current")
				limit = min(limit, most)
				free = min(free, max(most-current, 0))
			}
			if group == "/" {
				break
			}
		}
	}
	return limit, free
}

func readNumber(file string) (int, bool) {
	text, _ := os.ReadFile(file) // A missing file has no number.
	number, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return number, err == nil
}
