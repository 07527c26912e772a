package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// Config is all that a [Hub] needs.
type Config struct {
	// Servers may repeat a name; the last of it wins.
	Servers []Server
	// Optional makes every server an optional one.
	Optional bool
	// Dir is the workspace, where programs start.
	Dir string
	// Project, if set, holds the project's trusted files in place of Dir, and
	// ProjectDir, if set, is the folder that they came from.
	Project    fs.FS
	ProjectDir string
	// Trusted says that the user has trusted the project.
	Trusted bool
	// Temp is where long results are saved. It is made on first need.
	Temp string
	Env  env.List
	// Writable are the folders that the agent can write to, which servers lack on their PATH.
	Writable []string
	// Keys are model keys and forge tokens beside those that Env names as such.
	Keys []string
	// ToolSearch is "auto", "always" or "never". Empty is "auto".
	ToolSearch string
	Version    string

	Bounds  config.Bounds
	Sandbox *sandbox.Sandbox
	Masker  *secret.Masker
	Notice  func(text string)
	// Ask puts a server's questions to the user, for the call that ctx belongs to.
	Ask func(ctx context.Context, questions ...*streamio.Question) ([][]string, error)
	// Elicit, if set, is asked first.
	Elicit Elicitor
}

// dirOf is where a server starts. A project's starts where it was trusted, and
// so never runs the code of a worktree's branch.
func (c *Config) dirOf(server *Server) string {
	if server.project {
		return cmp.Or(c.ProjectDir, c.Dir)
	}
	return c.Dir
}

func (c *Config) filesOf(server *Server) fs.FS {
	if server.project && c.Project != nil {
		return c.Project
	}
	return os.DirFS(c.Dir)
}

// A Hub holds a session's servers. It is safe for concurrent use.
type Hub struct {
	config Config
	// clients is replaced, never changed, so a reader needs no lock.
	clients atomic.Pointer[[]*client]
	http    func() *http.Transport
	// guardEnv is called before each server is added.
	guardEnv func()
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
}

// New starts nothing.
func New(config Config) (*Hub, error) {
	h := &Hub{config: config, http: sync.OnceValue(func() *http.Transport {
		return &http.Transport{Proxy: transport.Proxy(config.Env), TLSClientConfig: transport.TLS(config.Env), ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 8, DisableCompression: true}
	})}
	// Servers run unconfined, so the agent must not be able to supply a program.
	h.guardEnv = sync.OnceFunc(func() { h.config.Env = config.Env.Guarded(config.Writable...) })
	h.ctx, h.cancel = context.WithCancel(context.Background())
	clients, err := h.withServers(nil, config.Servers)
	if err != nil {
		return nil, err
	}
	h.clients.Store(&clients)
	return h, nil
}

// withServers adds to clients one for each server. It is the way of every server
// into a hub, at the start or later.
func (h *Hub) withServers(clients []*client, servers []Server) ([]*client, error) {
	for i, server := range servers {
		if slices.ContainsFunc(servers[i+1:], func(later Server) bool { return later.Name == server.Name }) {
			continue
		}
		for _, other := range clients {
			if other.label() == server.label() && !other.Disabled && !server.Disabled {
				return nil, fmt.Errorf("the tools of the MCP servers %q and %q would both be named mcp__%s__…; give one a prefix", other.Name, server.Name, server.label())
			}
		}
		server.Optional = server.Optional || h.config.Optional
		h.guardEnv()
		clients = append(clients, newClient(h, server))
	}
	return clients, nil
}

func (h *Hub) all() []*client { return *h.clients.Load() }

// Empty reports whether there is no server at all.
func (h *Hub) Empty() bool { return len(h.all()) == 0 }

func (h *Hub) each(work func(*client)) {
	var working sync.WaitGroup
	for _, c := range h.all() {
		if c.enabled() {
			working.Go(func() { work(c) })
		}
	}
	working.Wait()
}

// Start waits until every server is ready, or the first that is needed has
// failed.
func (h *Hub) Start(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	h.each(func(c *client) {
		if err := c.start(ctx); err != nil && !c.Optional {
			stop(c.notStarted(err))
		}
	})
	return context.Cause(ctx)
}

// Skipped says which optional servers did not start, and why.
func (h *Hub) Skipped() (skipped []string) {
	for _, c := range h.all() {
		if _, _, failure := c.state(); c.Optional && c.enabled() && c.offer.Load() == nil {
			skipped = append(skipped, fmt.Sprintf("the optional MCP server %s is left out: %v", c.Name, cmp.Or(c.invalid, failure)))
		}
	}
	return skipped
}

func (c *client) notStarted(err error) error {
	status := streamio.Failed
	if failure, ok := errors.AsType[*streamio.Failure](err); ok {
		status = failure.Status
	}
	name := c.Name
	if c.Source != "" {
		name += " (" + c.Source + ")"
	}
	return streamio.Fail(status, "the MCP server %s did not start: %v\nMend it, or mark it optional to run without it", name, err)
}

// Refresh asks again the servers that have said that their tools or prompts
// changed, and reports whether there was any.
func (h *Hub) Refresh(ctx context.Context) (changed bool) {
	for _, c := range h.ready() {
		if l, _, _ := c.state(); l != nil && c.stale.Load() {
			ctx, cancel := c.withStartupTimeout(ctx)
			changed = c.list(ctx, l) == nil || changed // Otherwise the old offer stands.
			cancel()
		}
	}
	return changed
}

// ready lists the servers that have started.
func (h *Hub) ready() []*client {
	return slices.DeleteFunc(slices.Clone(h.all()), func(c *client) bool { return c.offer.Load() == nil || !c.enabled() })
}

func (h *Hub) find(name string) (*client, error) {
	var names []string
	for _, c := range h.all() {
		names = append(names, c.Name)
		if c.Name == name {
			return c, nil
		}
	}
	return nil, streamio.Fail(streamio.UsageError, "there is no MCP server named %.64q; the servers are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

// Close ends every session and program, within a second.
func (h *Hub) Close() {
	h.cancel()
	h.each((*client).close)
	if slices.ContainsFunc(h.all(), func(c *client) bool { return c.URL != "" }) {
		h.http().CloseIdleConnections()
	}
}
