package sandbox

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

// startPrivate starts a host with a root of its own. The commands' home lies where
// the user's does, with overlays on the user's toolchains and caches: builds are
// warm only if every path is the same as outside. Where overlays fail, as on a
// container's own files, the home is moved as it is without namespaces.
func (c *cell) startPrivate(confinement host.Confinement) error {
	v := c.view
	if v.home != "" && !v.opensHome() && !slices.Contains(v.system, v.home) && !pathpolicy.Within(v.home, "/tmp") {
		if own, err := c.overlayHome(); err == nil && c.startWith(confinement, own) == nil {
			return nil
		}
	}
	moved, err := c.moveHome()
	if err != nil {
		return err
	}
	return c.startWith(confinement, append(mountsOf(host.MountReadOnly, v.tools), mountsOf(host.MountWritable, moved)...))
}

func mountsOf(kind int, paths []string) (mounts []host.Mount) {
	for _, path := range paths {
		mounts = append(mounts, host.Mount{Kind: kind, Target: path, Source: path})
	}
	return mounts
}

// overlayHome returns the mounts that make up the home, and sets the cell's variables.
func (c *cell) overlayHome() ([]host.Mount, error) {
	v := c.view
	dir := filepath.Join(c.home.dir, "home")
	variables, err := c.home.furnish(dir, v.user.home, v)
	if err != nil {
		return nil, err
	}
	c.env = slices.Concat(variables, c.toolVariables(v.user.home, true))
	mounts := []host.Mount{{Kind: host.MountWritable, Target: v.home, Source: dir}}
	for _, s := range stores() {
		users := v.user.locate(s.path)
		resolved := pathpolicy.Resolve(users)
		_, isMoved := v.user.moved[s.path]
		switch {
		case withinAny(v.tools, resolved) || withinAny(v.writable, resolved):
		case isMoved && (v.isTooWide(resolved) || withinAny(v.system, resolved) && !isFolder(resolved)):
			c.env = append(c.env, v.user.set(s.variable, filepath.Join(v.user.home, s.path))...)
		case s.kind == sharedCache:
			// The user has none, so the repository's other runs are the ones to learn from.
			mounts, err = c.mountOwn(mounts, c.home.shared, s.variable, users)
		case isMoved && s.kind != installed, slices.Contains(v.emptied, resolved):
			mounts, err = c.mountOwn(mounts, filepath.Join(c.home.dir, "home"), s.path, users)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, path := range v.tools {
		mount := host.Mount{Kind: host.MountReadOnly, Target: path, Source: path}
		// Under WSL, the PATH has dozens of Windows's folders.
		if isFolder(path) && !strings.HasPrefix(path, "/mnt/c/") {
			if mount, err = c.layerOver(path); err != nil {
				return nil, err
			}
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

// mountOwn shows a folder of the commands' own in the place of one of the user's.
func (c *cell) mountOwn(mounts []host.Mount, top, name, users string) ([]host.Mount, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	source := filepath.Join(top, name)
	if err := root.MkdirAll(name, 0o700); err != nil || pathpolicy.Resolve(source) != source {
		return nil, errors.Join(err, errors.New(source+" is no plain folder"))
	}
	target := users
	if pathpolicy.Within(c.view.user.home, users) {
		target = c.view.home + users[len(c.view.user.home):]
	}
	return append(mounts, host.Mount{Kind: host.MountWritable, Target: target, Source: source}), nil
}

// layerOver returns an overlay that keeps what commands write to one of the user's folders.
func (c *cell) layerOver(path string) (host.Mount, error) {
	mount := host.Mount{Kind: host.MountOverlay, Target: path, Source: filepath.Join(c.home.dir, "layers", shortHash(path)), Lower: []string{path}}
	if err := os.MkdirAll(mount.Source, 0o755); err != nil {
		return mount, err
	}
	var err error
	if !c.home.takeLayers(c) {
		mount.Lower = []string{mount.Source, path}
		if mount.Source, err = c.workFolder(); err != nil {
			return mount, err
		}
	}
	mount.Work, err = c.workFolder()
	return mount, err
}

// workFolder makes an empty folder that lasts as long as the cell.
func (c *cell) workFolder() (dir string, err error) {
	if c.work == "" {
		top := filepath.Join(c.home.dir, "work")
		if err := os.MkdirAll(top, 0o700); err != nil {
			return "", err
		}
		if c.work, err = os.MkdirTemp(top, ""); err != nil {
			return "", err
		}
	}
	c.workFolders++
	dir = filepath.Join(c.work, strconv.Itoa(c.workFolders))
	return dir, os.Mkdir(dir, 0o755)
}

// startWith starts the host on the view and a home's mounts.
func (c *cell) startWith(confinement host.Confinement, home []host.Mount) (err error) {
	v := c.view
	if err := c.planMounts(home); err != nil {
		return err
	}
	if confinement.Landlock < host.LandlockRefer {
		confinement.Landlock = 0 // It would move no file to another folder, and mounts can confine alone.
	}
	confinement.Namespaces = true
	confinement.Mounts = v.mounts
	confinement.Readable = []string{"/"}
	for _, mount := range v.mounts {
		if mount.Kind == host.MountWritable || mount.Kind == host.MountOverlay {
			confinement.Writable = append(confinement.Writable, mount.Target)
		}
	}
	// The folders that lead to a root through the home or /tmp must stay in their place.
	for _, root := range v.writable {
		for dir := filepath.Dir(root); withinAny(confinement.Writable, filepath.Dir(dir)); dir = filepath.Dir(dir) {
			confinement.Pinned = append(confinement.Pinned, dir)
		}
	}
	confinement.Pinned = slices.Compact(slices.Sorted(slices.Values(confinement.Pinned)))

	inside := c.hiddenInWritable()
	beside := slices.DeleteFunc(slices.Clone(v.hidden), func(path string) bool { return c.found.canWrite(path) || !c.shows(path) })
	confinement = c.withMounts(confinement, outermost(slices.Concat(inside, beside, existing(c.found.closed))))
	if resolver := pathpolicy.Resolve("/etc/resolv.conf"); confinement.Proxy && !slices.Contains(confinement.Covered, resolver) {
		// Go's own resolver takes this from no variable.
		confinement.Covered = append(confinement.Covered, resolver)
		confinement.Covers = append(confinement.Covers, "nameserver 127.0.0.1\noptions use-vc\n")
	}
	if c.host, err = host.Start(confinement); err != nil {
		return err
	}
	c.private = true
	c.standIns = slices.Concat(inside, beside)
	return nil
}

// planMounts sets the view's mounts. Of two at one place, the later counts.
func (c *cell) planMounts(home []host.Mount) error {
	v := c.view
	mounts := mountsOf(host.MountReadOnly, v.system)
	emptied := slices.Clone(v.emptied)
	for _, path := range v.hidden {
		// A cover on Blitz's own home would bury a moved home in it.
		if pathpolicy.Within(path, c.home.dir) {
			emptied = append(emptied, path)
		}
	}
	for _, dir := range emptied {
		if withinAny(slices.Concat(v.system, v.opened), dir) && isFolder(dir) {
			mounts = append(mounts, host.Mount{Kind: host.MountEmpty, Target: dir})
		}
	}
	for _, dir := range []string{"/tmp", "/var/tmp"} {
		if !withinAny(v.writable, dir) {
			mounts = append(mounts, host.Mount{Kind: host.MountWritable, Target: dir, Source: pathpolicy.Resolve(c.policy.Temp)})
		}
	}
	opened := slices.DeleteFunc(slices.Clone(v.opened), func(path string) bool { return withinAny(v.tools, path) })
	mounts = slices.Concat(mounts, mountsOf(host.MountReadOnly, opened), home, mountsOf(host.MountWritable, v.writable))
	if c.policy.Scratch != "" {
		scratch, err := scratchMount(c.policy.Roots[0], c.policy.Scratch)
		if err != nil {
			return err
		}
		mounts = append(mounts, scratch)
	}
	byTarget := map[string]host.Mount{}
	for _, mount := range mounts {
		byTarget[mount.Target] = mount
	}
	order := func() {
		v.mounts = slices.SortedFunc(maps.Values(byTarget), func(a, b host.Mount) int { return strings.Compare(a.Target, b.Target) })
	}
	order()
	for _, path := range outermost(slices.Collect(maps.Keys(v.links))) {
		holdsMount := slices.ContainsFunc(mounts, func(m host.Mount) bool { return pathpolicy.Within(path, m.Target) })
		if !c.shows(path) && !holdsMount {
			byTarget[path] = host.Mount{Kind: host.MountLink, Target: path, Source: v.links[path]}
		}
	}
	order()
	return nil
}
