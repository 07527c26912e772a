package host

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// hostProcess says how to start the host.
func hostProcess(c Confinement) (string, *syscall.SysProcAttr, error) {
	// Unlike the program's path, this cannot be replaced by a command.
	const self = "/proc/self/exe"
	attributes := &syscall.SysProcAttr{}
	if !c.Namespaces {
		return self, attributes, nil
	}
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if !c.Network {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		// An overlay works on its layers with the capabilities of whoever mounted it.
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
	} else {
		// Root often works on a checkout that belongs to someone else.
		attributes.UidMappings = everyID("uid_map")
		attributes.GidMappings = everyID("gid_map")
	}
	return self, attributes, nil
}

// everyID maps each id that exists here to itself.
func everyID(file string) (ranges []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + file) // with no map, the start fails
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		first, _ := strconv.Atoi(fields[0])
		size, _ := strconv.Atoi(fields[2])
		ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ranges
}

// A jail is a confinement in force.
type jail struct {
	Confinement
	standIns int // a folder that no path leads to
	mounted  bool
}

// confine binds the calling thread, and so all that it forks. It returns the
// proxy's listener, if one is wanted.
func confine(c Confinement) (*jail, []int, error) {
	j := &jail{Confinement: c}
	// Files that the program inherited are not the commands' to use. Any kernel that can confine can do this.
	_ = unix.CloseRange(3, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC)
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil || c.Landlock == 0 && !c.Namespaces {
		return j, nil, step("adopting orphans", err)
	}
	if c.Namespaces {
		if err := cmp.Or(step("mounting", j.mount()), step("raising loopback", j.raiseLoopback())); err != nil {
			return nil, nil, err
		}
	}
	guard := &supervisor{Confinement: c}
	listeners, err := guard.listenForProxy()
	err = cmp.Or(
		step("opening the proxy's port", err),
		// Otherwise a command could trace this thread, and through it the others.
		step("closing the host's memory", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)),
		step("forbidding new privileges", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)),
		step("applying Landlock", restrictFiles(c)),
		step("dropping capabilities", dropCapabilities()),
		step("applying seccomp", guard.install()),
	)
	return j, listeners, err
}

func step(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// dropCapabilities leaves root only what it needs to work on another user's
// files. With no new privileges allowed, exec cannot bring the others back.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	kept := sets[0].Permitted & (1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER)
	if os.Geteuid() != 0 {
		kept = 0
	}
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &sets[0])
}

func (j *jail) raiseLoopback() error {
	if j.Network {
		return nil
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeAll([]int{socket})
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
