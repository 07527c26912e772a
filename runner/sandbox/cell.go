package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/pathpolicy"
	"github.com/blitz-runner/blitz/runner/sandbox/gitguard"
	"github.com/blitz-runner/blitz/runner/sandbox/host"
	"github.com/blitz-runner/blitz/runner/sandbox/proxy"
)

// A cell is a confined host, with what must go on beside it.
type cell struct {
	policy Policy
	found  *survey
	host   *host.Host
	guard  *gitguard.Guard
	proxy  *proxy.Proxy
	// private says that the host has namespaces.
	private bool
	// standIns are the blocked paths that commands see as empty, or as git has them.
	standIns []string
	// readable bounds what commands can read outside the writable folders.
	readable []string
	// prefix goes before each command's arguments, and env after its variables.
	prefix []string
	env    env.List
}

func (s *Sandbox) openCell() (*cell, error) {
	can := s.abilities()
	if can.lack != "" {
		return nil, refusal(can.lack)
	}
	found, err := s.search.Load().result()
	if err != nil {
		return nil, err
	}
	variables, err := s.folders()
	if err != nil {
		return nil, fmt.Errorf("making the sandbox's folders: %w", err)
	}
	c := &cell{policy: s.policy, found: found, env: slices.Clone(variables)}
	c.guard = gitguard.New(gitguard.Config{
		WorkTrees: found.workTrees, Writable: found.writable, Hidden: found.hidden, State: s.policy.State, Env: s.policy.Env,
	})
	if err = c.start(can); err == nil {
		err = c.serveProxy()
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (s *Sandbox) makeFolders() (variables env.List, err error) {
	found, _ := s.search.Load().result()
	for _, dir := range []string{s.policy.Temp, s.policy.State, found.cache} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	for _, dir := range found.writable {
		_ = os.MkdirAll(dir, 0o755) // it may be a file, and is skipped if it cannot be made
	}
	if !found.canWrite(filepath.Dir(found.cache)) {
		go pruneCaches(found.cache)
	}
	return cacheVariables(s.policy, found.cache), nil
}

// start tries the strongest confinement first.
func (c *cell) start(can abilities) (err error) {
	found := *c.found
	found.writable, found.hidden = existing(found.writable), existing(found.hidden)
	if files, cleaned := c.guard.UserConfig(); len(files) > 0 {
		copied := filepath.Join(c.policy.Temp, "gitconfig")
		if err := writeIn(c.policy.Temp, "gitconfig", cleaned); err != nil {
			return err
		}
		found.hidden, c.env = append(found.hidden, files...), append(c.env, "GIT_CONFIG_GLOBAL="+copied)
	}
	found.hidden = outermost(found.hidden)
	if can.seatbelt {
		c.prefix, c.readable = seatbelt(c.policy, &found), []string{"/"}
		return c.startShared(host.Confinement{})
	}

	confinement := host.Confinement{
		Landlock: can.landlock,
		Network:  c.policy.Network,
		Proxy:    c.wantsProxy(),
		Writable: outermost(found.writable),
	}
	// A store that is made later, as by a login, is closed already.
	holes := append(slices.DeleteFunc(c.policy.Paths.Stores(), found.canWrite), "/dev")
	var inside []string
	for _, path := range found.hidden {
		if found.canWrite(path) {
			inside = append(inside, without(path, c.policy.Roots)...)
		} else {
			holes = append(holes, path)
		}
	}
	if own := ownScratch(c.policy); own != "" {
		c.readable, holes = without(own, holes), append(holes, filepath.Dir(own))
	}
	c.readable = append(c.readable, without("/", holes)...)
	confinement.Readable = c.readable
	if can.namespaces {
		if c.host, err = host.Start(c.withMounts(confinement, outermost(slices.Concat(inside, existing(found.closed))))); err == nil {
			c.private, c.standIns = true, inside
			return nil
		}
		c.policy.Notice(fmt.Sprintf("commands run under Landlock and seccomp only, because namespaces failed: %v", err))
	}
	if len(inside) > 0 {
		return c.cannotHide(inside)
	}
	return c.startShared(confinement)
}

// startShared starts a host that sees the machine's own files.
func (c *cell) startShared(confinement host.Confinement) (err error) {
	if err := c.guard.RemoveCredentials(); err != nil {
		return err
	}
	if c.host, err = host.Start(confinement); err != nil {
		return refusal(err.Error())
	}
	return nil
}

func (c *cell) withMounts(confinement host.Confinement, hidden []string) host.Confinement {
	// Git could not stage the closed files beside the roots either.
	beside := slices.DeleteFunc(slices.Clone(c.found.hidden), func(path string) bool { return c.found.canWrite(path) || !withinAny(c.found.workTrees, path) })
	covers := c.guard.Excludes(append(beside, hidden...))
	// Git cannot run with a file of its configuration closed, so these lose only their credentials.
	maps.Copy(covers, c.guard.Cleaned())
	for _, path := range hidden {
		covers[path] = c.found.staged[path]
	}
	confinement.Namespaces = true
	for _, path := range slices.Sorted(maps.Keys(covers)) {
		confinement.Covered, confinement.Covers = append(confinement.Covered, path), append(confinement.Covers, covers[path])
	}
	gitDirs, protected := c.guard.Mounts()
	for _, path := range slices.Concat(protected, c.policy.Paths.ProtectedPaths()) {
		path = pathpolicy.Resolve(path)
		if _, covered := covers[path]; !covered && c.found.canWrite(path) {
			confinement.ReadOnly = append(confinement.ReadOnly, without(path, c.found.writable)...)
		}
	}
	confinement.ReadOnly = outermost(confinement.ReadOnly)
	// Under another name a hidden file could pass for an ordinary one with the
	// file tools, and a protected one could be replaced.
	confinement.Pinned = append(gitDirs, c.found.foldersAbove(slices.Concat(hidden, existing(confinement.ReadOnly)))...)
	return confinement
}

func (c *cell) cannotHide(paths []string) error {
	name, more := c.name(paths[0]), ""
	if len(paths) > 1 {
		more = fmt.Sprintf(" (as are %s and %d more)", c.name(paths[1]), len(paths)-2)
	}
	if len(paths) == 2 {
		more = fmt.Sprintf(" (as is %s)", c.name(paths[1]))
	}
	remedy := "Move it elsewhere"
	if _, tracked := c.found.staged[paths[0]]; tracked {
		remedy = "It holds changes that git does not have: move them elsewhere"
	}
	return errors.New("commands are refused: " + name + " is a blocked path in a writable folder" + more +
		", and cannot be hidden from them on a machine without user namespaces. " + remedy + ", or let commands read it with --expose " + name)
}

// name is a path as the user would type it.
func (c *cell) name(path string) string { return pathpolicy.Shorten(c.policy.Roots[0], path) }

func (c *cell) wantsProxy() bool { return !c.policy.Network && len(c.policy.Hosts) > 0 }

func (c *cell) serveProxy() (err error) {
	if !c.wantsProxy() {
		return nil
	}
	var listener net.Listener
	if c.host.Proxy != nil {
		listener, err = net.FileListener(c.host.Proxy)
		_ = c.host.Proxy.Close()
	} else {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return err
	}
	if c.proxy, err = proxy.Serve(listener, c.policy.Hosts, c.policy.ProxyEnv); err != nil {
		return cmp.Or(err, listener.Close())
	}
	address, local := "http://"+listener.Addr().String(), "localhost,127.0.0.1,::1"
	c.env = append(c.env, "HTTP_PROXY="+address, "HTTPS_PROXY="+address, "http_proxy="+address, "https_proxy="+address,
		"NO_PROXY="+local, "no_proxy="+local,
		// Over TCP, the C library's look-ups are led to the proxy like any connection.
		"RES_OPTIONS=use-vc")
	return nil
}

func (c *cell) close() {
	if c.host != nil {
		c.host.Close()
	}
	if c.proxy != nil {
		c.proxy.Close()
	}
	for _, report := range c.guard.Close() {
		c.policy.Notice(report)
	}
}

func existing(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
}

// writeIn writes a file in a folder where commands may have laid links.
func writeIn(dir, name, text string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = root.Remove(name) // it may be a pipe, which would block
	return root.WriteFile(name, []byte(text), 0o600)
}
