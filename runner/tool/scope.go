package tool

import (
	"context"

	"github.com/blitz-runner/blitz/streamio"
)

// A Scope ties a running tool to its call.
type Scope struct {
	CallID string
	// Transient says that the call cannot be taken up by a resumed run, so its
	// requests are never left pending.
	Transient bool
	// Emit writes an event as the agent that made the call.
	Emit func(streamio.Event)
	// Permit returns nil if the running call may take a step that its plan could
	// not foresee, such as a redirect. It may be called concurrently.
	Permit func(context.Context, Step) error
}

// A Step is written as the call that it amounts to, and is judged as one.
type Step struct {
	Tool string
	Args []byte
	// Optional refuses the step where a call would be asked about.
	Optional bool
}

type scopeKey struct{}

// WithScope returns the context that the gate gives a call.
func WithScope(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

// ScopeOf returns the scope of the call that ctx belongs to.
func ScopeOf(ctx context.Context) Scope {
	scope, _ := ctx.Value(scopeKey{}).(Scope)
	return scope
}
