package host

import (
	"cmp"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// mount gives the host a root of its own, and closes in it what must be closed.
func (j *jail) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// The kernel grants a new /proc only while the machine's is in sight.
	attributes := unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_NOEXEC
	if j.Landlock == 0 {
		attributes |= unix.MOUNT_ATTR_RDONLY // root could write the kernel's settings
	}
	proc, err := newFileSystem("proc", attributes)
	if err != nil {
		return err
	}
	defer closeAll([]int{proc})
	if err := changeRoot(j.Mounts); err != nil {
		return err
	}
	// What commands must not find is made in memory, where the new /proc buries it.
	if err := unix.Mount("tmpfs", "/proc", "tmpfs", 0, ""); err != nil {
		return err
	}
	for _, next := range []func() error{j.pin, j.makeStandIns, j.cover} {
		if err := next(); err != nil {
			return err
		}
	}
	return attach(proc, "/proc")
}

// pin makes each folder a mount point, which cannot be renamed. That is done on
// a second view of it: a mount in its own place would stop renames across its edge.
func (j *jail) pin() error {
	for i, path := range j.Pinned {
		view := "/proc/pin" + strconv.Itoa(i)
		bind := func() error { return unix.Mount(path, view, "", unix.MS_BIND|unix.MS_REC, "") }
		if err := cmp.Or(os.Mkdir(view, 0o700), bind(), bind()); err != nil {
			return step(path, err)
		}
	}
	return nil
}

func (j *jail) makeStandIns() (err error) {
	for i, path := range j.Covered {
		name := "/proc/" + strconv.Itoa(i)
		var mode os.FileMode
		if info, err := os.Stat(path); err == nil {
			mode = info.Mode()
		}
		if mode.IsDir() {
			err = os.Mkdir(name, 0o700)
		} else {
			err = os.WriteFile(name, []byte(j.Covers[i]), 0o600|mode&0o100) // git would stage a change of that bit
		}
		if err != nil {
			return err
		}
	}
	j.standIns, err = unix.Open("/proc", unix.O_PATH|unix.O_CLOEXEC, 0)
	return err
}

// mend covers again what has been replaced from outside, as editors and git do
// to save a file: that takes the mount away.
func (j *jail) mend() error {
	if !slices.ContainsFunc(j.ReadOnly, isBare) && !slices.ContainsFunc(j.Covered, isBare) {
		return nil
	}
	done := make(chan error)
	go func() { done <- j.cover() }() // this thread may no longer mount
	return <-done
}

// isBare reports whether a path exists with no mount on it.
func isBare(path string) bool {
	var stat unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0
}

func (j *jail) cover() (err error) {
	for i, path := range j.Covered {
		if j.needsMount(path) {
			err = cmp.Or(err, bindReadOnly(j.standIns, strconv.Itoa(i), path))
		}
	}
	for _, path := range j.ReadOnly {
		if j.needsMount(path) {
			err = cmp.Or(err, bindReadOnly(unix.AT_FDCWD, path, path))
		}
	}
	j.mounted = true
	return err
}

// needsMount is at first true of all that exists: a container may have mounted a secret there.
func (j *jail) needsMount(path string) bool {
	return isBare(path) || !j.mounted && unix.Access(path, unix.F_OK) == nil
}

func bindReadOnly(dir int, source, target string) error {
	tree, err := copyTree(dir, source)
	if err != nil {
		return err
	}
	defer closeAll([]int{tree})
	if err := setReadOnly(tree, ""); err != nil {
		return err
	}
	return attach(tree, target)
}

func copyTree(dir int, path string) (int, error) {
	tree, err := unix.OpenTree(dir, path, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	return tree, step(path, err)
}

func setReadOnly(tree int, path string) error {
	return unix.MountSetattr(tree, path, unix.AT_RECURSIVE|unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func attach(tree int, path string) error {
	return step(path, unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH))
}
