package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/runner/model"
)

// handshakeVersion is the last protocol that starts with initialize. It is tried
// first, since many servers exit or hang at any other first message.
const handshakeVersion = "2025-11-25"

// A link is one session with a server. At most one of program and remote is set.
type link struct {
	session *sdk.ClientSession
	program *program
	remote  *remote
	// ended is closed when the session is over, and cause then says why.
	ended chan struct{}
	cause error
	close func()
}

func (l *link) alive() bool {
	select {
	case <-l.ended:
		return false
	default:
		return true
	}
}

// dial opens a session in the first way that the server does not refuse.
func (c *client) dial(ctx context.Context) (*link, error) {
	type way struct {
		sse     bool
		version string
	}
	ways := []way{{c.Type == "sse", handshakeVersion}}
	if c.Type != "sse" {
		ways = append(ways, way{}) // the SDK's newest
	}
	if c.Type == "" && c.URL != "" {
		ways = append(ways, way{true, handshakeVersion})
	}
	var first error
	for _, way := range ways {
		l, err := c.open(ctx, way.sse, way.version)
		if err == nil {
			return l, nil
		}
		refused := l.refusedProtocol(err)
		explained := c.explain(l, err)
		if _, unauthorized := errors.AsType[*LoginError](explained); unauthorized {
			return nil, explained
		}
		first = cmp.Or(first, explained)
		if !refused || ctx.Err() != nil {
			break
		}
	}
	return nil, first
}

func (l *link) refusedProtocol(err error) bool {
	if l.remote != nil {
		if refusal := l.remote.refusal.Load(); refusal != nil {
			return refusal.status == http.StatusBadRequest || refusal.status == http.StatusNotFound || refusal.status == http.StatusMethodNotAllowed
		}
	}
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	return answered && (answer.Code == jsonrpc.CodeMethodNotFound || answer.Code == jsonrpc.CodeInvalidRequest ||
		answer.Code == jsonrpc.CodeInvalidParams || answer.Code == sdk.CodeUnsupportedProtocolVersion)
}

// open returns a link even with an error, closed, for what it can tell.
func (c *client) open(ctx context.Context, sse bool, version string) (*link, error) {
	l := &link{ended: make(chan struct{})}
	life, end := context.WithCancel(context.Background())
	transport, err := c.transport(life, l, sse)
	abort := func() {
		end()
		if l.program != nil {
			l.program.close()
		}
	}
	if err == nil {
		// An SSE stream lasts as long as the context that it is opened with.
		stop := context.AfterFunc(ctx, abort)
		l.session, err = c.sdk.Connect(life, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		if !stop() {
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		abort()
		return l, err
	}
	go func() {
		defer close(l.ended)
		l.cause = cmp.Or(l.session.Wait(), errors.New("it closed the connection"))
	}()
	l.close = sync.OnceFunc(func() {
		go func() { _ = l.session.Close() }() // It would wait for calls that hang.
		if l.program == nil {
			await(l.ended, 2*exitGrace)
		}
		abort()
	})
	return l, nil
}

func (c *client) transport(life context.Context, l *link, sse bool) (sdk.Transport, error) {
	switch s := c.expanded; {
	case c.Transport != nil:
		return c.Transport, nil
	case s.Command != "":
		command, err := c.command()
		if err == nil {
			l.program, err = startProgram(c.hub.config.Sandbox, command)
		}
		return l.program, err
	default:
		address, _ := url.Parse(s.URL) // Check has parsed it.
		l.remote = &remote{life: life, base: c.hub.http(), address: address, headers: s.Headers, login: c.login, streamable: !sse}
		if sse {
			return &sdk.SSEClientTransport{Endpoint: s.URL, HTTPClient: &http.Client{Transport: l.remote}, MaxEventSize: maxMessageBytes}, nil
		}
		return &sdk.StreamableClientTransport{Endpoint: s.URL, HTTPClient: &http.Client{Transport: l.remote}, MaxEventSize: maxMessageBytes, MaxRetries: 2}, nil
	}
}

// explain turns a failure on a link into an error for people and models. It
// wraps no cause, so that none can end the turn in the server's place.
func (c *client) explain(l *link, err error) error {
	masker := c.hub.config.Masker
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The rest quotes the URL, which may hold a key.
	}
	text := model.Excerpt(masker.Mask(err.Error()), shownBytes)
	if l.remote != nil {
		if refusal := l.remote.refusal.Swap(nil); refusal != nil {
			if refusal.needsLogin() && c.login != nil {
				c.login.Challenged(refusal.challenges)
				return &LoginError{c.Name}
			}
			if !isAnswer(err) {
				text = fmt.Sprintf("it answered %d %s", refusal.status, http.StatusText(refusal.status))
			}
			if refusal.status == http.StatusUnauthorized {
				text += "; check its Authorization header"
			}
		}
	}
	if l.program != nil && await(l.program.drained, time.Millisecond) {
		if printed := l.program.printed.masked(masker); printed != "" {
			text += "; it printed:\n" + printed
		}
		if c.startsApart() && l.session == nil {
			text += "\nIt was started outside the workspace, which is not trusted. If it needs the workspace's files, give it a cwd of \".\"."
		}
	}
	return errors.New(text)
}
