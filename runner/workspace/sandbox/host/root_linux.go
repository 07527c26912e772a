package host

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// stage is where the new root is put together. Every machine has this folder.
const stage = "/dev"

// CanMount reports whether the kernel has the calls that a new root needs: Linux 5.12 has them.
func CanMount() bool {
	return !errors.Is(unix.MountSetattr(-1, "", 0, &unix.MountAttr{}), unix.ENOSYS)
}

// changeRoot makes a root that holds only the mounts and a few devices, and
// leaves the machine's behind.
func changeRoot(mounts []Mount) error {
	mounts = slices.Concat(devices(), mounts)
	// The trees are taken first, since the stage hides what is below it.
	trees := make([]int, len(mounts))
	for i, mount := range mounts {
		var err error
		if trees[i], err = mount.open(); err != nil && !mount.isGone(err) {
			return step(mount.Target, err)
		}
	}
	defer closeAll(trees)
	root, err := newFileSystem("tmpfs", unix.MOUNT_ATTR_NOSUID, "mode=755")
	if err != nil {
		return err
	}
	defer closeAll([]int{root})
	if err := attach(root, stage); err != nil {
		return err
	}
	if err := unix.Mkdirat(root, "proc", 0o755); err != nil {
		return err
	}
	frames := []int{root}
	for i, mount := range mounts {
		if trees[i] < 0 && mount.Kind != MountLink {
			continue
		}
		if err := mount.place(root, trees[i]); err != nil && !mount.isGone(err) {
			return step(mount.Target, err)
		}
		if mount.Kind == MountEmpty {
			frames = append(frames, trees[i])
		}
	}
	for _, frame := range frames {
		if err := unix.MountSetattr(frame, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return err
		}
	}
	if err := unix.Fchdir(root); err != nil {
		return err
	}
	// This stacks the old root on the new one, from where it is then taken away.
	if err := unix.PivotRoot(".", "."); err != nil {
		return step("changing the root", err)
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}

// isGone reports whether something to read has just been removed, as another run's
// worktree can be. Its place may lie in a read-only folder, and is then gone too.
func (m Mount) isGone(err error) bool {
	return m.Kind == MountReadOnly && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EROFS))
}

// The kinds of mount that only devices have.
const (
	mountMemory = -1 - iota
	mountTerminals
)

// devices leaves out the disks, which root could read.
func devices() []Mount {
	mounts := []Mount{
		{Kind: mountMemory, Target: "/dev/shm"},
		{Kind: mountTerminals, Target: "/dev/pts"},
		{Kind: MountLink, Target: "/dev/ptmx", Source: "pts/ptmx"},
		{Kind: MountLink, Target: "/dev/fd", Source: "/proc/self/fd"},
	}
	for fd, name := range []string{"/dev/stdin", "/dev/stdout", "/dev/stderr"} {
		mounts = append(mounts, Mount{Kind: MountLink, Target: name, Source: pathOf(fd)})
	}
	for _, name := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"} {
		if unix.Access(name, unix.F_OK) == nil {
			// A device on a read-only mount can still be written. Its mode cannot.
			mounts = append(mounts, Mount{Kind: MountReadOnly, Target: name, Source: name})
		}
	}
	return mounts
}

// open returns the mount as a tree that is attached nowhere, or -1 for a link.
func (m Mount) open() (int, error) {
	switch m.Kind {
	case MountLink:
		return -1, nil
	case MountEmpty:
		return newFileSystem("tmpfs", unix.MOUNT_ATTR_NOSUID, "mode=755")
	case mountMemory:
		return newFileSystem("tmpfs", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	case mountTerminals:
		return newFileSystem("devpts", unix.MOUNT_ATTR_NOSUID, "ptmxmode=0666")
	case MountOverlay:
		return m.openOverlay()
	}
	// The path had no link when it was chosen, so one that it has now is a command's.
	source, err := unix.Openat2(unix.AT_FDCWD, m.Source, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, err
	}
	defer closeAll([]int{source})
	tree, err := copyTree(source, "")
	if err == nil && m.Kind == MountReadOnly {
		err = setReadOnly(tree, "")
	}
	return tree, err
}

// openOverlay names the layers by their descriptors: a path may be longer than an
// option can be, or hold a comma or a colon.
func (m Mount) openOverlay() (int, error) {
	var layers []string
	for _, path := range append([]string{m.Source, m.Work}, m.Lower...) {
		dir, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
		if err != nil {
			return -1, err
		}
		defer dir.Close()
		layers = append(layers, pathOf(int(dir.Fd())))
	}
	return newFileSystem("overlay", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV,
		"upperdir="+layers[0], "workdir="+layers[1], "lowerdir="+strings.Join(layers[2:], ":"),
		"userxattr", "index=off",
		// Without this, the end of the run would wait for the whole disk to be synced.
		"volatile")
}

func newFileSystem(kind string, attributes int, options ...string) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, step(kind, err)
	}
	defer closeAll([]int{context})
	for _, option := range options {
		if name, value, hasValue := strings.Cut(option, "="); hasValue {
			err = unix.FsconfigSetString(context, name, value)
		} else {
			err = unix.FsconfigSetFlag(context, name)
		}
		if err != nil {
			return -1, step(kind+" "+option, err)
		}
	}
	if err := unix.FsconfigCreate(context); err != nil {
		return -1, step(kind, err)
	}
	tree, err := unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attributes)
	return tree, step(kind, err)
}

// place attaches a tree below the new root. The way there can lead through the
// commands' own home or /tmp, so no link is followed.
func (m Mount) place(root, tree int) error {
	names := strings.Split(m.Target[1:], "/")
	dir, err := unix.Dup(root)
	if err != nil {
		return err
	}
	defer func() { closeAll([]int{dir}) }()
	for i, name := range names {
		isFolder := true
		if i == len(names)-1 {
			if m.Kind == MountLink {
				makeLink(dir, name, m.Source)
				return nil
			}
			isFolder = fileType(tree) == unix.S_IFDIR
		}
		next, err := openOrMake(dir, name, isFolder)
		if err != nil {
			return err
		}
		closeAll([]int{dir})
		dir = next
	}
	return unix.MoveMount(tree, "", dir, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// makeLink replaces what an earlier command left in the link's place, if it can.
func makeLink(dir int, name, text string) {
	if unix.Symlinkat(text, dir, name) == unix.EEXIST {
		remove(dir, name)
		_ = unix.Symlinkat(text, dir, name)
	}
}

// openOrMake opens a mount point or a folder on the way to one. Anything of
// another kind is replaced.
func openOrMake(dir int, name string, isFolder bool) (int, error) {
	const flags = unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC
	if fd, err := unix.Openat(dir, name, flags, 0); err == nil {
		if kind := fileType(fd); kind != unix.S_IFLNK && (kind == unix.S_IFDIR) == isFolder {
			return fd, nil
		}
		closeAll([]int{fd})
		remove(dir, name)
	}
	var err error
	if isFolder {
		err = unix.Mkdirat(dir, name, 0o755)
	} else {
		err = unix.Mknodat(dir, name, unix.S_IFREG|0o600, 0)
	}
	if err != nil && err != unix.EEXIST { // another sandbox of the run may have made it
		return -1, err
	}
	return unix.Openat(dir, name, flags, 0)
}

func remove(dir int, name string) {
	if unix.Unlinkat(dir, name, 0) != nil {
		_ = unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
	}
}

func fileType(fd int) uint32 {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat) // it cannot fail on an open file
	return stat.Mode & unix.S_IFMT
}

// pathOf leads to one of the process's own open files.
func pathOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
