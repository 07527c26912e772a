package host

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// mount makes everything read-only but the writable paths. Landlock alone
// would let a command change any file's mode, owner and times.
func (j *jail) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// The copies are taken first, and so keep their own mounts' settings.
	var copies []int
	defer func() { closeAll(copies) }()
	for _, path := range j.Writable {
		tree, err := copyTree(path)
		if err != nil {
			return err
		}
		copies = append(copies, tree)
	}
	if err := setReadOnly(unix.AT_FDCWD, "/"); err != nil {
		return err
	}
	// A machine without these folders does without them in the sandbox too.
	_ = unix.Mount("tmpfs", "/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "")
	if unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID, "newinstance,ptmxmode=0666") == nil {
		_ = unix.Mount("/dev/pts/ptmx", "/dev/ptmx", "", unix.MS_BIND, "")
	}
	for i, path := range j.Writable {
		_ = os.MkdirAll(path, 0o700) // only what was below /dev/shm is missing
		if err := attach(copies[i], path); err != nil {
			return err
		}
	}
	for _, path := range j.Pinned {
		if err := unix.Mount(path, path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return step(path, err)
		}
	}
	return cmp.Or(j.cover(j.bare()), unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
}

// mend covers again what has been replaced from outside, as editors and git do
// to save a file: that takes the mount away.
func (j *jail) mend() error {
	bare := j.bare()
	if len(bare) == 0 {
		return nil
	}
	done := make(chan error)
	go func() { done <- j.cover(bare) }() // this thread may no longer mount
	return <-done
}

// bare lists the indexes of the covered paths that exist with no mount on them.
func (j *jail) bare() (indexes []int) {
	for i, path := range j.Covered {
		var stat unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, path, 0, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (j *jail) cover(indexes []int) error {
	for _, i := range indexes {
		tree, err := copyTree(j.Covers[i])
		if err != nil {
			return err
		}
		if err = setReadOnly(tree, ""); err == nil {
			err = attach(tree, j.Covered[i])
		}
		closeAll([]int{tree})
		if err != nil {
			return err
		}
	}
	return nil
}

func copyTree(path string) (int, error) {
	tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	return tree, step(path, err)
}

func setReadOnly(tree int, path string) error {
	return unix.MountSetattr(tree, path, unix.AT_RECURSIVE|unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func attach(tree int, path string) error {
	return step(path, unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH))
}
