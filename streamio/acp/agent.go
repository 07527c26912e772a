// Package acp speaks the Agent Client Protocol, so that editors can drive Blitz.
//
// It only translates: a client's requests to inputs, and events to updates. Each
// of the client's sessions is one of Blitz's, with its rules, sandbox and caps.
// Files are read and written on disk, never through the editor.
package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/blitz-runner/blitz/streamio"
)

// lastWord is how long the responses that are owed at the end are waited for.
const lastWord = time.Second

// Serve serves one client until its input or ctx ends, and then ends its
// sessions. out gets one Write a message, from any goroutine. It reports whether
// a request was waiting for its response then.
func Serve(ctx context.Context, host Host, version string, in io.Reader, out io.Writer) (busy bool) {
	life, end := context.WithCancelCause(ctx)
	a := &agent{host: host, version: version, life: life, wire: newWire(in, out), sessions: map[sdk.SessionId]*session{}}
	a.client = sdk.NewAgentSideConnection(a, a.wire, a.wire)
	a.client.SetLogger(slog.New(slog.DiscardHandler)) // It would quote messages unmasked.
	close(a.wire.ready)
	select {
	case <-ctx.Done():
	case <-a.client.Done():
	}
	busy = a.wire.owes()
	a.mu.Lock()
	end(errors.New("the editor has gone"))
	a.mu.Unlock()
	a.running.Wait()
	// The SDK does not tell when its handlers have returned.
	for deadline := time.Now().Add(lastWord); a.wire.owes() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	return busy
}

type agent struct {
	host    Host
	version string
	life    context.Context
	wire    *wire
	client  *sdk.AgentSideConnection
	// hasForms and hasNotices are what the client can show.
	hasForms, hasNotices atomic.Bool
	running              sync.WaitGroup

	mu       sync.Mutex
	sessions map[sdk.SessionId]*session
	// opened also counts those that are starting.
	opened int
}

func (a *agent) Initialize(_ context.Context, request sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	can := request.ClientCapabilities
	a.hasForms.Store(can.Elicitation != nil && can.Elicitation.Form != nil)
	a.hasNotices.Store(can.Session != nil && can.Session.Notices != nil)
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "blitz", Title: new("Blitz"), Version: a.version},
		AuthMethods: []sdk.AuthMethod{{Agent: &sdk.AuthMethodAgent{
			Id: keyMethod, Name: "Use a model's key",
			Description: new("Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY in this agent's environment and restart it, or put a key in Blitz's settings."),
		}}},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{
				AdditionalDirectories: &sdk.SessionAdditionalDirectoriesCapabilities{}, Close: &sdk.SessionCloseCapabilities{},
				List: &sdk.SessionListCapabilities{}, Resume: &sdk.SessionResumeCapabilities{},
			},
		},
	}, nil
}

func (a *agent) NewSession(_ context.Context, request sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	s, err := a.open(Request{Dir: request.Cwd, AddDirs: request.AdditionalDirectories}, request.McpServers)
	if err != nil {
		return sdk.NewSessionResponse{}, err
	}
	// A client drops the updates of a session whose id it does not know yet.
	a.wire.after(string(s.id), s.release)
	return sdk.NewSessionResponse{SessionId: s.id, Modes: s.modes(), ConfigOptions: s.currentOptions()}, nil
}

func (a *agent) LoadSession(_ context.Context, request sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	s, err := a.reopen(request.SessionId, Request{Dir: request.Cwd, AddDirs: request.AdditionalDirectories}, request.McpServers)
	if err != nil {
		return sdk.LoadSessionResponse{}, err
	}
	past, err := a.host.Past(string(s.id))
	if err != nil {
		s.close()
		return sdk.LoadSessionResponse{}, failure(err)
	}
	s.replay(past)
	return sdk.LoadSessionResponse{Modes: s.modes(), ConfigOptions: s.currentOptions()}, nil
}

func (a *agent) ResumeSession(_ context.Context, request sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	s, err := a.reopen(request.SessionId, Request{Dir: request.Cwd, AddDirs: request.AdditionalDirectories}, request.McpServers)
	if err != nil {
		return sdk.ResumeSessionResponse{}, err
	}
	return sdk.ResumeSessionResponse{Modes: s.modes(), ConfigOptions: s.currentOptions()}, nil
}

func (a *agent) reopen(id sdk.SessionId, request Request, servers []sdk.McpServer) (*session, error) {
	request.Resume = string(id)
	if id == "" {
		return nil, invalid("give the id of a session")
	}
	if open, err := a.find(id); err == nil {
		open.close()
	}
	s, err := a.open(request, servers)
	if err == nil && s.id != id { // Blitz also takes a name, or the start of an id.
		s.close()
		return nil, invalid("there is no session with the id %.60q", id)
	} else if err == nil {
		s.release()
	}
	return s, err
}

// maxSessions bounds those that are open, each of which may have its processes.
const maxSessions = 256

// open returns a session whose servers have started.
func (a *agent) open(request Request, servers []sdk.McpServer) (_ *session, err error) {
	for _, dir := range append([]string{request.Dir}, request.AddDirs...) {
		if !filepath.IsAbs(dir) {
			return nil, invalid("%.200q is not an absolute path", dir)
		}
	}
	if request.Servers, err = ownServers(servers); err != nil {
		return nil, err
	}
	a.mu.Lock()
	err = context.Cause(a.life)
	if a.opened == maxSessions {
		err = fmt.Errorf("%d sessions are open, which is the limit; close one first", maxSessions)
	} else if err == nil {
		a.opened++
		a.running.Add(1)
	}
	a.mu.Unlock()
	if err != nil {
		return nil, failure(err)
	}
	ctx, end := context.WithCancelCause(a.life)
	run, err := a.host.Open(ctx, request)
	if err != nil {
		end(nil)
		a.sessionEnded()
		return nil, failure(err)
	}
	s := newSession(a, run, end)
	go func() {
		defer close(s.ended)
		defer a.sessionEnded()
		defer end(nil)
		run.Run(s)
	}()
	if err := s.start(); err != nil {
		s.close()
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sessions[s.id] = s
	return s, nil
}

func (a *agent) sessionEnded() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.opened--
	a.running.Done()
}

func ownServers(servers []sdk.McpServer) (own []Server, err error) {
	remote := func(kind, name, url string, headers []sdk.HttpHeader) {
		server := Server{Name: name, Type: kind, URL: url, Headers: map[string]string{}}
		for _, header := range headers {
			server.Headers[header.Name] = header.Value
		}
		own = append(own, server)
	}
	for _, s := range servers {
		switch {
		case s.Http != nil:
			remote("http", s.Http.Name, s.Http.Url, s.Http.Headers)
		case s.Sse != nil:
			remote("sse", s.Sse.Name, s.Sse.Url, s.Sse.Headers)
		case s.Stdio != nil:
			server := Server{Name: s.Stdio.Name, Command: s.Stdio.Command, Args: s.Stdio.Args, Env: map[string]string{}}
			for _, variable := range s.Stdio.Env {
				server.Env[variable.Name] = variable.Value
			}
			own = append(own, server)
		default:
			return nil, invalid("an MCP server's type is not stdio, http or sse")
		}
	}
	return own, nil
}

func (a *agent) find(id sdk.SessionId) (*session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[id]; s != nil {
		return s, nil
	}
	return nil, invalid("the session %.60q is not open; load it first", id)
}

func (a *agent) Prompt(ctx context.Context, request sdk.PromptRequest) (sdk.PromptResponse, error) {
	s, err := a.find(request.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	reason, err := s.prompt(ctx, request.Prompt)
	return sdk.PromptResponse{StopReason: reason}, err
}

// Cancel ends a turn that Blitz began by itself. For a prompt's, the SDK has
// cancelled its context.
func (a *agent) Cancel(_ context.Context, request sdk.CancelNotification) error {
	defer a.wire.cancelServed()
	if s, err := a.find(request.SessionId); err == nil {
		s.run.Send(&streamio.Interrupt{})
	}
	return nil
}

func (a *agent) SetSessionMode(ctx context.Context, request sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	s, err := a.find(request.SessionId)
	if err == nil {
		_, err = s.command(ctx, "mode", string(request.ModeId))
	}
	return sdk.SetSessionModeResponse{}, err
}

func (a *agent) CloseSession(_ context.Context, request sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	s, err := a.find(request.SessionId)
	if err == nil {
		s.close()
	}
	return sdk.CloseSessionResponse{}, err
}

func (a *agent) ListSessions(_ context.Context, request sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	dir := ""
	list := sdk.ListSessionsResponse{Sessions: []sdk.SessionInfo{}}
	if request.Cwd != nil {
		dir = *request.Cwd
	}
	stored, err := a.host.Stored(dir)
	for _, s := range stored {
		list.Sessions = append(list.Sessions, sdk.SessionInfo{SessionId: sdk.SessionId(s.ID), Cwd: s.Dir, Title: &s.Title, UpdatedAt: new(s.Updated.Format(time.RFC3339))})
	}
	return list, failure(err)
}

const keyMethod = "key"

// Authenticate only looks again, since keys come from the environment and the settings.
func (a *agent) Authenticate(_ context.Context, request sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	if request.MethodId != keyMethod {
		return sdk.AuthenticateResponse{}, invalid("the only way to log in is %q", keyMethod)
	}
	return sdk.AuthenticateResponse{}, failure(a.host.CheckKey())
}

// Blitz offers neither of these.

func (*agent) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (*agent) DeleteSession(context.Context, sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	return sdk.DeleteSessionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}
