// Package adkrun has what a session needs to run on ADK: a session service that
// keeps no history, ADK's contexts for tools and callbacks, and its plugins.
//
// ADK would let a plugin answer in the model's or a tool's place, and change a
// reply or a result that is stored already. So the loop and the gate call the
// model and tool callbacks themselves, and treat what these return like any
// other reply or result. A change that cannot be applied ends the turn.
package adkrun

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"google.golang.org/adk/v2/plugin"
	"google.golang.org/adk/v2/session"
)

// AppName is what ADK's contexts give as the application's name.
const AppName = "blitz"

// A Runtime is what all the agents of one run share.
type Runtime struct {
	SessionID string
	Plugins   []*plugin.Plugin
	// State is ADK's session state. It is not stored.
	State State
}

// Sessions is a session service, and its one session, that keeps only the first
// event, which is the prompt. The transcript is the record.
type Sessions struct {
	session.Service // ADK's runner calls only Get and AppendEvent.
	runtime         *Runtime

	mu     sync.Mutex
	events eventList
}

// Sessions returns the service for one of ADK's invocations.
func (r *Runtime) Sessions() *Sessions { return &Sessions{runtime: r} }

// Get implements session.Service.
func (s *Sessions) Get(context.Context, *session.GetRequest) (*session.GetResponse, error) {
	return &session.GetResponse{Session: s}, nil
}

// AppendEvent implements session.Service.
func (s *Sessions) AppendEvent(_ context.Context, _ session.Session, event *session.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.events) == 0 {
		s.events = eventList{event}
	}
	return nil
}

// The methods below implement session.Session.

func (s *Sessions) ID() string              { return s.runtime.SessionID }
func (*Sessions) AppName() string           { return AppName }
func (*Sessions) UserID() string            { return "user" }
func (s *Sessions) State() session.State    { return &s.runtime.State }
func (*Sessions) LastUpdateTime() time.Time { return time.Time{} }

func (s *Sessions) Events() session.Events {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events
}

type eventList []*session.Event

func (l eventList) All() iter.Seq[*session.Event] { return slices.Values(l) }
func (l eventList) Len() int                      { return len(l) }
func (l eventList) At(i int) *session.Event       { return l[i] }

// State implements session.State. It is safe for concurrent use.
type State struct{ values sync.Map }

func (s *State) Get(key string) (any, error) {
	value, ok := s.values.Load(key)
	if !ok {
		return nil, session.ErrStateKeyNotExist
	}
	return value, nil
}

func (s *State) Set(key string, value any) error {
	s.values.Store(key, value)
	return nil
}

func (s *State) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		s.values.Range(func(key, value any) bool { return yield(key.(string), value) })
	}
}
