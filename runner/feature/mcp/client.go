package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/runner/feature/mcp/oauth"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	defaultStartupTimeout = time.Minute
	// maxRestarts in a row, with no call served in between, give a server up.
	maxRestarts = 3
	maxListed   = 5000
)

// A client is Blitz's side of one server.
type client struct {
	Server
	hub *Hub
	sdk *sdk.Client
	// expanded is the definition as it is used, unless it is invalid.
	expanded config.MCPServer
	invalid  error
	pins     pins
	login    *oauth.Login

	// offer is nil until the server has started. stale says that it has another by now.
	offer atomic.Pointer[offer]
	stale atomic.Bool
	// off says that the session has turned the server off, or removed it.
	off atomic.Bool
	// dialing is held by the one who opens a session.
	dialing chan struct{}

	mu       sync.Mutex
	link     *link
	failure  error
	restarts int
	calls    []*call
}

// An offer is what a server has for the agent and the user.
type offer struct {
	instructions string
	tools        []*serverTool
	prompts      []*sdk.Prompt
	hasResources bool
}

func newClient(h *Hub, server Server) *client {
	c := &client{Server: server, hub: h, dialing: make(chan struct{}, 1)}
	if c.invalid = h.config.Bounds.CheckServer(server.MCPServer); c.invalid != nil {
		c.Optional = true // It could never start, so it would stop every run.
	} else if c.expanded, c.invalid = expand(&c.Server, &h.config); c.invalid != nil {
		c.invalid = &streamio.Failure{Status: streamio.UsageError, Err: c.invalid}
	} else if c.Command != "" && !c.confined {
		c.pins = pin(&c.Server, h.config.dirOf(&c.Server), h.config.filesOf(&c.Server))
	} else if c.URL != "" && !c.confined && !hasAuthorization(c.Headers) {
		c.login = h.openLogin(c.expanded.URL)
	}
	can := &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{
		Form: &sdk.FormElicitationCapabilities{}, URL: &sdk.URLElicitationCapabilities{},
	}}
	c.sdk = sdk.NewClient(&sdk.Implementation{Name: "blitz", Version: cmp.Or(h.config.Version, "dev")}, &sdk.ClientOptions{
		Capabilities:             can,
		ElicitationHandler:       c.elicit,
		ToolListChangedHandler:   func(context.Context, *sdk.ToolListChangedRequest) { c.stale.Store(true) },
		PromptListChangedHandler: func(context.Context, *sdk.PromptListChangedRequest) { c.stale.Store(true) },
	})
	c.offerRoot(can)
	return c
}

func (c *client) enabled() bool { return !c.Disabled && !c.off.Load() }

func (c *client) withStartupTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := cmp.Or(time.Duration(c.StartupTimeout), defaultStartupTimeout)
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was not ready within %v (its startup_timeout)", limit))
}

// start connects, and learns what the server offers.
func (c *client) start(ctx context.Context) error {
	ctx, cancel := c.withStartupTimeout(ctx)
	defer cancel()
	l, err := c.connected(ctx)
	if err != nil {
		return err
	}
	if err = c.list(ctx, l); err != nil {
		l.close()
		err = c.explain(l, cmp.Or(context.Cause(ctx), err))
		c.settle(nil, err)
	}
	return err
}

func (c *client) settle(l *link, failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link = l
	c.failure = failure
}

func (c *client) state() (l *link, restarts int, failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link, c.restarts, c.failure
}

// connected returns a live link, and opens one if there is none.
func (c *client) connected(ctx context.Context) (*link, error) {
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	old, restarts, failure := c.state()
	switch {
	case c.invalid != nil:
		return nil, c.invalid
	case !c.enabled():
		return nil, errors.New("the user has turned it off; do without it")
	case c.hub.ctx.Err() != nil:
		return nil, errors.New("the run is over")
	case old != nil && failure == nil && old.alive():
		return old, nil
	case restarts == maxRestarts:
		return nil, fmt.Errorf("it is given up after %d restarts; do without it", maxRestarts)
	}
	if old != nil {
		old.close()
	}
	if c.offer.Load() != nil && (old != nil || failure != nil) {
		c.mu.Lock()
		c.restarts++
		c.mu.Unlock()
		c.hub.config.Notice(fmt.Sprintf("the MCP server %s is started again, and has lost what it knew", c.Name))
	}
	ctx, cancel := c.withStartupTimeout(ctx)
	defer cancel()
	defer context.AfterFunc(c.hub.ctx, cancel)()
	l, err := c.dial(ctx)
	c.settle(l, err)
	return l, err
}

// drop has the next call open a new session, unless one has done so already.
func (c *client) drop(l *link, reason error) {
	c.mu.Lock()
	if c.link == l {
		c.failure = reason
	}
	c.mu.Unlock()
	l.close()
}

func (c *client) close() {
	c.dialing <- struct{}{}
	defer func() { <-c.dialing }()
	if l, _, _ := c.state(); l != nil {
		l.close()
	}
}

func (c *client) list(ctx context.Context, l *link) error {
	c.stale.Store(false)
	hello := l.session.InitializeResult()
	can := cmp.Or(hello.Capabilities, &sdk.ServerCapabilities{})
	o := &offer{instructions: hello.Instructions, hasResources: can.Resources != nil}
	var listing sync.WaitGroup
	if can.Prompts != nil {
		// A server whose prompts are broken still has its tools.
		listing.Go(func() { o.prompts, _ = collect(l.session.Prompts(ctx, nil)) })
	}
	// Some servers have tools without saying so.
	tools, err := collect(l.session.Tools(ctx, nil))
	listing.Wait()
	if err != nil && (can.Tools != nil || !isAnswer(err)) {
		return err
	}
	o.tools = c.describe(tools)
	c.offer.Store(o)
	return nil
}

// collect reads every page of a list.
func collect[T any](pages iter.Seq2[*T, error]) (items []*T, _ error) {
	for item, err := range pages {
		if err != nil {
			return items, err
		}
		items = append(items, item)
		if len(items) > maxListed {
			return items, fmt.Errorf("it lists more than %d items", maxListed)
		}
	}
	return slices.DeleteFunc(items, func(item *T) bool { return item == nil }), nil
}
