package gitguard

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// An activity is what the kernel has counted of the commands' processes. It does
// not say who changed a file, but it can show that they changed none.
type activity struct {
	taken time.Time
	// known is false if any count could not be read.
	known bool
	// ended changes whenever the host has waited for a process, whose counts are then lost.
	ended string
	pids  []string
	// stored counts the bytes that the processes and their ended children have written
	// to disks, and written those to anything, such as a pipe.
	stored, written int64
}

// measure counts the processes below the host, if there may be any.
func measure(host int, hasProcesses bool) activity {
	a := activity{taken: time.Now(), known: true}
	pid := strconv.Itoa(host)
	if hasProcesses {
		a.addChildren(pid)
	}
	const childrensFaults = 8 // among the fields after the program's name
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= childrensFaults {
		return activity{}
	}
	a.ended = fields[childrensFaults]
	return a
}

func (a *activity) addChildren(parent string) {
	lists, _ := filepath.Glob("/proc/" + parent + "/task/*/children")
	a.known = a.known && len(lists) > 0
	for _, list := range lists {
		children, _ := os.ReadFile(list) // A thread that has ended has none.
		for pid := range strings.FieldsSeq(string(children)) {
			a.add(pid)
			a.addChildren(pid)
		}
	}
}

func (a *activity) add(pid string) {
	a.pids = append(a.pids, pid)
	counts, err := os.ReadFile("/proc/" + pid + "/io")
	a.known = a.known && err == nil
	for line := range strings.Lines(string(counts)) {
		name, value, _ := strings.Cut(line, ":")
		count, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		switch name {
		case "write_bytes":
			a.stored += count
		case "wchar":
			a.written += count
		}
	}
}

// follows reports whether every process of an earlier time is still counted.
func (a activity) follows(before activity) bool {
	return a.known && before.known && a.ended == before.ended &&
		!slices.ContainsFunc(before.pids, func(pid string) bool { return !slices.Contains(a.pids, pid) })
}

// restedSince reports whether the processes have written no file, and are the same ones.
func (a activity) restedSince(before activity) bool {
	return a.follows(before) && len(a.pids) == len(before.pids) && a.stored == before.stored
}

// didNotWrite reports whether the new content of a file cannot have come from the processes.
func (a activity) didNotWrite(before activity, path string, old stamp) bool {
	var file unix.Statx_t
	var system unix.Statfs_t
	if !a.follows(before) || unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_INO, &file) != nil || unix.Statfs(path, &system) != nil {
		return false
	}
	// An older file that is moved into place takes no writing.
	const clockStep = 10 * time.Millisecond
	if file.Ino != old.inode && time.Unix(file.Btime.Sec, int64(file.Btime.Nsec)).Before(before.taken.Add(-clockStep)) {
		return false
	}
	countsStored := slices.Contains([]uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC}, uint32(system.Type))
	// What is written in place may land on a page that is counted already.
	onNewPages := file.Ino != old.inode || old.size == 0 || time.Unix(0, old.changed).Before(before.taken.Add(-time.Minute))
	return a.stored == before.stored && (countsStored && onNewPages || a.written == before.written)
}
