package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/gitguard"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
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
	// view is what commands are shown, and home their own.
	view *view
	home *home
	// work is a folder for the overlays' own use, which is removed with the cell.
	work        string
	workFolders int
	// prefix goes before each command's arguments. env and network go after its variables.
	prefix       []string
	env, network env.List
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
	c := &cell{policy: s.policy, found: found}
	if err := c.makeFolders(); err != nil {
		return nil, fmt.Errorf("making the sandbox's folders: %w", err)
	}
	c.guard = gitguard.New(gitguard.Config{
		WorkTrees: found.workTrees, Writable: found.writable, Hidden: found.hidden, State: s.policy.State, Env: s.policy.Env,
		Protected: s.policy.Paths.ProtectedPaths(), Temp: pathpolicy.Resolve(s.policy.Temp),
	})
	if c.home, err = s.run.takeHome(s.policy, found); err != nil {
		err = fmt.Errorf("making the commands' home: %w", err)
	} else if err = c.start(can); err == nil {
		err = c.serveProxy(can)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cell) makeFolders() error {
	for _, dir := range []string{c.policy.Temp, c.policy.State} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	for _, dir := range c.found.writable {
		_ = os.MkdirAll(dir, 0o755) // it may be a file, and is skipped if it cannot be made
	}
	return nil
}

// start tries the strongest confinement first.
func (c *cell) start(can abilities) error {
	// Git cannot change a copy that is mounted over its configuration. In CI nobody misses the credentials meanwhile.
	if can.namespaces && c.policy.Env.Get("CI") != "" {
		_ = c.guard.RemoveCredentials() // What is left gets such a copy.
	}
	gitFiles, gitConfig := c.guard.UserConfig()
	c.view = newView(c.policy, c.found, gitFiles, gitConfig)
	confinement := host.Confinement{Landlock: can.landlock, Network: c.policy.Network, Proxy: !c.policy.Network, ProxyLoopback: len(c.policy.Hosts) > 0}
	confinement.NoMetadata = c.policy.Network && c.policy.NoMetadata
	if can.namespaces {
		err := c.startPrivate(confinement)
		switch {
		case err == nil:
			return nil
		case c.policy.Scratch != "":
			return fmt.Errorf("%w: %w", errNoScratch, err)
		case can.landlock == 0:
			return refusal(fmt.Sprintf("the kernel has no Landlock, and namespaces failed (%v)", err))
		}
		c.policy.Notice(fmt.Sprintf("commands run under Landlock and seccomp only, because namespaces failed: %v", err))
		c.view.mounts = nil
	}
	if c.policy.Scratch != "" {
		return errNoScratch
	}
	moved, err := c.moveHome()
	if err != nil {
		return err
	}
	confinement.Writable = append(slices.Clone(c.view.writable), moved...)
	confinement.Shared = c.view.sharedTemp()
	c.view.shared = confinement.Shared
	if can.seatbelt {
		c.prefix = seatbelt(c.policy, c.found, c.view, moved)
		return c.startShared(host.Confinement{})
	}
	if inside := c.hiddenInWritable(); len(inside) > 0 {
		return c.cannotHide(inside)
	}
	confinement.Readable = c.view.grants()
	return c.startShared(confinement)
}

// hiddenInWritable lists what only a mount can hide.
func (c *cell) hiddenInWritable() (paths []string) {
	for _, path := range c.view.hidden {
		if c.found.canWrite(path) {
			paths = append(paths, without(path, c.policy.Roots)...)
		}
	}
	return paths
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

func (c *cell) cannotHide(paths []string) error {
	name := c.name(paths[0])
	more := ""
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
	if !c.policy.Paths.Sealed(paths[0]) {
		remedy += ", or let commands read it with " + c.policy.Spelling.With("expose", name)
	}
	return errors.New("commands are refused: " + name + " is a blocked path in a writable folder" + more +
		", and cannot be hidden from them on a machine without user namespaces. " + remedy)
}

// name is a path as the user would type it.
func (c *cell) name(path string) string { return pathpolicy.Shorten(c.policy.Roots[0], path) }

// serveProxy also serves where no host is allowed, if connections are led to it:
// it then learns which hosts were wanted.
func (c *cell) serveProxy(can abilities) (err error) {
	if c.policy.Network || can.seatbelt && len(c.policy.Hosts) == 0 {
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
	// Over TCP, the C library's look-ups are led to the proxy like any connection.
	c.network = env.List{"RES_OPTIONS=use-vc"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		if len(c.policy.Hosts) > 0 {
			c.network = append(c.network, name+"=http://"+listener.Addr().String())
		} else if c.policy.Env.Get(name) != "" {
			c.network = append(c.network, name+"=") // or the machine's proxy would seem to be what is wanted
		}
	}
	if len(c.policy.Hosts) > 0 {
		const local = "localhost,127.0.0.1,::1"
		c.network = append(c.network, "NO_PROXY="+local, "no_proxy="+local)
	}
	return nil
}

func (c *cell) close() {
	if c.host != nil {
		c.guard.Look()
		c.host.Close()
	}
	if c.proxy != nil {
		c.proxy.Close()
	}
	if c.home != nil {
		c.home.leaveLayers(c)
	}
	removeTree(c.work)
	if c.policy.Scratch != "" {
		removeTree(filepath.Join(c.policy.Scratch, "work")) // its mode would stop a plain removal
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
