package acp

import (
	"context"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// A Host has Blitz's sessions.
type Host interface {
	// Open prepares a session that ends with ctx.
	Open(ctx context.Context, request Request) (Session, error)
	// CheckKey returns a [NoKeyError] if no session could be opened for want of a key.
	CheckKey() error
	// Past returns what was said in a stored session.
	Past(id string) ([]Said, error)
	// Stored lists the sessions of a workspace or, with "", all; the latest first.
	Stored(dir string) ([]Stored, error)
}

// A Session is one run of a conversation.
type Session interface {
	ID() string
	Send(streamio.Input)
	Run(streamio.Sink) int
}

// A Request describes the session to open.
type Request struct {
	Dir     string
	AddDirs []string
	// Resume is the id of a stored session, or "".
	Resume  string
	Servers []Server
}

// A Server is one of the client's MCP servers.
type Server struct {
	Name, Type, Command, URL string
	Args                     []string
	Env, Headers             map[string]string
}

// Said is a prompt, or else an event.
type Said struct {
	Prompt string
	Event  streamio.Event
}

// Stored describes a session that can be loaded.
type Stored struct {
	ID, Dir, Title string
	Updated        time.Time
}

// A NoKeyError is how a [Host] says that the model has no key.
type NoKeyError struct{ Err error }

func (e *NoKeyError) Error() string { return e.Err.Error() }
func (e *NoKeyError) Unwrap() error { return e.Err }
