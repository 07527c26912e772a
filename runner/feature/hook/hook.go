package hook

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// A Hook is a handler, and when it runs.
type Hook struct {
	Event Name
	config.Hook
	// Handler, if nil, is made from the command, the URL or the prompt.
	Handler Handler
	// Env adds NAME=value entries to a program's environment. Its Args may use them.
	Env env.List
	// Translate, if set, wraps the handler of a hook that was written for another
	// agent. It applies Match itself, and a call's result waits for its reply.
	Translate func(Handler) Handler

	match, condition permission.Selector
}

// FromSettings lists the hooks of settings, the user's before the project's.
func FromSettings(hooks config.Hooks) []Hook {
	var own, project []Hook
	for _, event := range Names() {
		for _, h := range hooks[string(event)] {
			if h.OfProject() {
				project = append(project, Hook{Event: event, Hook: h})
			} else {
				own = append(own, Hook{Event: event, Hook: h})
			}
		}
	}
	return append(own, project...)
}

// compile reads match and if.
func (h *Hook) compile(policy *permission.Policy) (err error) {
	switch {
	case h.Translate != nil:
	case h.Event.isOfCall():
		h.match, err = policy.Select(h.Source, h.Match)
	default:
		h.match, err = permission.SelectNames(h.Source, h.Match)
	}
	if err != nil || h.If == "" {
		return err
	}
	// Unlike match, if is held to the names that a rule may use.
	if _, err := policy.Parse(permission.Entry{Outcome: permission.Deny, Text: h.If, Source: h.Source}); err != nil {
		return err
	}
	h.condition, err = policy.Select(h.Source, h.If)
	return err
}

// checkKeys refuses a key that could never do what it says. Another agent's hook
// follows that agent's rules.
func (h *Hook) checkKeys() error {
	switch {
	case h.Translate != nil:
		return nil
	case h.Wait && !h.Event.isOfResult():
		return errors.New("wait is for post_tool and post_tool_failure, and hooks that can block are always waited for; remove it")
	case h.FailClosed && !h.Event.Decides() && h.Event != SessionStart && !h.Wait:
		return errors.New("this event only observes, so fail_closed has nothing to block; remove it")
	case (h.Event == PromptSubmit || h.Event == Stop) && h.Match != "" && h.Match != "*":
		return errors.New("this event has no tool and no kind for match to look at; remove it")
	}
	kinds := h.Event.kinds()
	for _, word := range strings.FieldsFunc(h.Match, func(c rune) bool { return strings.ContainsRune(",| ", c) }) {
		if glob, err := permission.SelectNames(h.Source, word); err == nil && kinds != nil && !slices.ContainsFunc(kinds, glob.Names) {
			return fmt.Errorf("match: %w", spelling.Unknown("kind", word, kinds))
		}
	}
	return nil
}

func (h *Hook) wants(event *Event) bool {
	if event.Name.isOfCall() {
		return h.match.Matches(event.effect) && h.condition.Matches(event.effect)
	}
	return event.Kind == "" || h.match.Names(event.Kind)
}

func (h *Hook) String() string { return fmt.Sprintf("the %s hook at %s", h.Event, h.Source) }
