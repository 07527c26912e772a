package adkrun

import (
	"context"
	"errors"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/session"
)

// A Slot holds ADK's context for a step or a call. A call is announced, with its
// own context, before ADK makes one for it.
type Slot struct {
	adk agent.Context
	// steers says that the context is of an agent that ADK runs on its own terms,
	// so that a tool may end its loop or hand over to another.
	steers bool
}

type slotKey struct{}

// WithSlot returns a context for a call, whose slot must be filled before the call runs.
func WithSlot(ctx context.Context) (context.Context, *Slot) {
	slot := &Slot{}
	return context.WithValue(ctx, slotKey{}, slot), slot
}

// Fill sets the context that ADK has made for the call.
func (s *Slot) Fill(adk agent.Context) { s.adk = adk }

// WithStep returns a context for a step. invocation is the one that ADK gives a model.
func WithStep(ctx, invocation context.Context) context.Context {
	slot := &Slot{}
	if invocation, ok := invocation.(agent.InvocationContext); ok {
		slot.adk = agent.NewCallbackContext(invocation, nil)
	}
	return context.WithValue(ctx, slotKey{}, slot)
}

// WithCall returns a context for a call that an ADK agent makes.
func WithCall(adk agent.Context) context.Context {
	return context.WithValue(adk, slotKey{}, &Slot{adk: adk, steers: true})
}

// Context returns ADK's context for the step or the call that ctx belongs to. It
// ends when ctx does. There is none for a call that no model made, such as a
// workflow's command.
func Context(ctx context.Context) (agent.Context, bool) {
	slot, _ := ctx.Value(slotKey{}).(*Slot)
	if slot == nil || slot.adk == nil {
		return nil, false
	}
	bound := &boundContext{Context: slot.adk, life: ctx, actions: &session.EventActions{StateDelta: map[string]any{}}}
	if slot.steers {
		bound.actions = slot.adk.Actions()
	}
	return bound, true
}

// A boundContext is ADK's context, with the lifetime and the values of Blitz's.
type boundContext struct {
	agent.Context
	life context.Context
	// actions are apart from those of Blitz's own loop, which they could end with
	// no answer.
	actions *session.EventActions
}

func (c *boundContext) Deadline() (time.Time, bool)    { return c.life.Deadline() }
func (c *boundContext) Done() <-chan struct{}          { return c.life.Done() }
func (c *boundContext) Err() error                     { return c.life.Err() }
func (c *boundContext) Value(key any) any              { return c.life.Value(key) }
func (c *boundContext) Actions() *session.EventActions { return c.actions }

func (c *boundContext) WithAgentCancel() (agent.Context, context.CancelFunc) {
	life, cancel := context.WithCancel(c.life)
	return &boundContext{Context: c.Context, life: life, actions: c.actions}, cancel
}

func (c *boundContext) RequestConfirmation(string, any) error {
	return errors.New("ADK's confirmations are not put to anyone; leave the tool's effect unknown, or give it an ask rule")
}
