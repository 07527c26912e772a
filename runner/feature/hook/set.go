package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

const defaultTimeout = 60 * time.Second

// Config is what the hooks of one workspace need.
type Config struct {
	// Hooks of one event run in this order.
	Hooks []Hook
	// Dir is the workspace, and Env the user's whole environment.
	Dir string
	Env env.List
	// Writable are the folders that the agent can write to, which programs lack on their PATH.
	Writable []string
	// Project, if set, holds the scripts that were trusted in place of Dir.
	Project fs.FS
	Policy  *permission.Policy
	Bounds  config.Bounds
	Masker  *secret.Masker
	// Session says where the session stands now.
	Session func() Session
	// Agent names the agent of an event that names none.
	Agent func() string
	Judge judge.Func
	// Notice is called from any goroutine.
	Notice func(code, text string)
	// Export, if set, gives commands the variables that a script exports.
	Export func(ctx context.Context, script string) error
	// Running, if set, is called before a program that may change files, and done after it.
	Running func(context.Context) (done func())
}

// A Set is the hooks of one workspace. It is safe for concurrent use.
type Set struct {
	config Config
	hooks  map[Name][]*Hook
	// box is the set's own, since hooks outlast the agent's commands.
	box       *sandbox.Sandbox
	failures  failureLog
	observers observers
	// forbidden has the hooks that the user was told the policy forbids.
	forbidden sync.Map
}

// New checks the hooks and notes the content of their scripts. It starts nothing.
func New(config Config) (*Set, error) {
	s := &Set{config: config, hooks: map[Name][]*Hook{}, failures: failureLog{home: config.Env.BlitzHome()}}
	s.observers.ctx, s.observers.cancel = context.WithCancelCause(context.Background())
	for _, h := range config.Hooks {
		if !slices.Contains(Names(), h.Event) {
			return nil, fmt.Errorf("%s: there is no hook event %q", h.Source, h.Event)
		}
		if err := h.compile(config.Policy); err != nil {
			return nil, err
		}
		if h.Handler == nil {
			if err := h.checkKeys(); err != nil {
				return nil, fmt.Errorf("%s: hooks.%s: %w", h.Source, h.Event, err)
			}
			h.Handler = s.handlerFor(&h)
		}
		if h.Translate != nil {
			h.Handler = h.Translate(h.Handler)
		}
		s.hooks[h.Event] = append(s.hooks[h.Event], &h)
	}
	return s, nil
}

func (s *Set) handlerFor(h *Hook) Handler {
	switch {
	case h.URL != "":
		return newService(h, s.config.Env)
	case h.Prompt != "":
		return question{h.Prompt, s.config.Judge}
	}
	return s.newProgram(h)
}

// Has reports whether any hook listens for an event.
func (s *Set) Has(event Name) bool { return len(s.hooks[event]) > 0 }

// complete adds to an event what all have.
func (s *Set) complete(event Event) Event {
	mask := s.config.Masker.Mask
	event.Session = s.config.Session()
	event.Args = s.config.Masker.MaskJSON(event.Args)
	if event.Agent == "" {
		event.Agent = s.config.Agent()
	}
	event.Result = mask(event.Result)
	event.Prompt = mask(event.Prompt)
	event.Message = mask(event.Message)
	return event
}

// run returns a hook's reply, in which a refusal has a reason that names the
// hook. Its error is what ends the turn: ctx, or a cap that a judge has reached.
func (s *Set) run(ctx context.Context, h *Hook, event Event) (Reply, error) {
	if err := s.config.Bounds.CheckHook(h.Hook); err != nil {
		return s.passOver(h, err), nil
	}
	// A notification's hook runs just when the user is at work.
	if s.config.Running != nil && h.Event != Notification && (h.Command != "" || len(h.Args) > 0) {
		defer s.config.Running(ctx)()
	}
	timeout := cmp.Or(time.Duration(h.Timeout), defaultTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not finish within %v; raise its timeout", timeout))
	defer cancel()
	reply, err := h.Handler.Handle(limited, event)
	if ctx.Err() != nil && err != nil {
		return Reply{}, context.Cause(ctx)
	}
	if judge.EndsTurn(err) {
		return Reply{}, err
	}
	unheard := !h.Event.Decides() && h.Translate == nil && !h.Wait
	if err == nil && unheard && reply.UpdatedOutput != nil {
		err = errors.New("its updated_output was not used; that takes a post_tool hook with wait = true")
	}
	if err == nil && unheard && reply.Decision == permission.Deny {
		err = fmt.Errorf("this event cannot be blocked: %s", cmp.Or(reply.Reason, "it gave no reason"))
	}
	if err != nil {
		failure := s.fail(h, cmp.Or(context.Cause(limited), err))
		// Whoever tampers with a hook's script must not get past it that way.
		if h.FailClosed || errors.Is(err, errTampered) {
			return Reply{Decision: permission.Deny, Reason: failure, failed: true}, nil
		}
		return Reply{}, nil
	}
	if reply.Message != "" {
		s.config.Notice("hook", model.Excerpt(reply.Message, maxShownBytes))
	}
	return reply, nil
}

// passOver stands in for a hook that the policy forbids, as if it had failed.
func (s *Set) passOver(h *Hook, why error) Reply {
	text := fmt.Sprintf("%s is not run: %v", h, why)
	if _, told := s.forbidden.LoadOrStore(h.String(), true); !told {
		s.config.Notice("setting_ignored", text)
	}
	if h.FailClosed {
		return Reply{Decision: permission.Deny, Reason: text + "; it is fail_closed, so remove it to go on", failed: true}
	}
	return Reply{}
}

// maxShownBytes bounds what a notice or a record quotes of a hook.
const maxShownBytes = 2000

// fail tells of a failure and records it.
func (s *Set) fail(h *Hook, err error) string {
	// Masked first, since a cut could part a secret.
	reason := model.Excerpt(s.config.Masker.Mask(err.Error()), maxShownBytes)
	s.failures.add(s.key(h), reason)
	text := fmt.Sprintf("%s failed: %s", h, reason)
	s.config.Notice("hook_failed", text)
	return text
}

// refusal says who refused, and why.
func (s *Set) refusal(h *Hook, reply Reply) string {
	if reply.failed {
		return reply.Reason
	}
	return strings.TrimSuffix(fmt.Sprintf("%s refused it: %s", h, s.bounded(reply.Reason)), ": ")
}

// Start runs the hooks of a session that starts in some way, and returns what
// they have to tell the agent.
func (s *Set) Start(ctx context.Context, kind string) (string, error) {
	verdict, err := s.gather(ctx, Event{Name: SessionStart, Kind: kind}, "the session cannot go on")
	if verdict.Denies() {
		return "", streamio.Fail(streamio.Blocked, "%s", verdict.Reason)
	}
	return verdict.Advice, err
}

// gather runs an event's hooks up to the first that refuses, and joins what they have to tell the agent.
func (s *Set) gather(ctx context.Context, event Event, refused string) (check.Verdict, error) {
	var told []string
	for _, h := range s.hooks[event.Name] {
		if !h.wants(&event) {
			continue
		}
		reply, err := s.run(ctx, h, s.complete(event))
		if err != nil {
			return check.Verdict{}, err
		}
		if reply.Decision == permission.Deny {
			return check.Verdict{Outcome: permission.Deny, Reason: refused + ": " + s.refusal(h, reply)}, nil
		}
		if reply.Context != "" {
			told = append(told, s.context(reply))
		}
	}
	return check.Verdict{Advice: strings.Join(told, "\n\n")}, nil
}

// maxToldBytes bounds what one reply tells the agent.
const maxToldBytes = 20_000

func (s *Set) bounded(text string) string {
	return model.Excerpt(s.config.Masker.Mask(strings.TrimSpace(text)), maxToldBytes)
}

func (s *Set) context(reply Reply) string {
	if reply.Context == "" {
		return ""
	}
	return "From one of the user's hooks: " + s.bounded(reply.Context)
}

// Beside returns another set in the same workspace, for hooks that do not always
// apply. The caller closes it.
func (s *Set) Beside(hooks []Hook) (*Set, error) {
	config := s.config
	config.Hooks = hooks
	return New(config)
}

// StopCheck puts an agent's answer to the stop hooks.
func (s *Set) StopCheck() check.Check {
	return check.Check{Name: "hook", At: check.Answer, Decide: s.decideAnswer, Retries: maxContinues}
}
