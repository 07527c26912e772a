package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/pelletier/go-toml/v2"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

// A group is an item of an event's list in a hooks.json.
type group struct {
	Matcher string
	Hooks   []handler
}

type handler struct {
	Type, Command, URL, Prompt, If string
	OnFailure                      string
	Args, AllowedEnvVars           []string
	Headers                        map[string]string
	Timeout                        float64
	Async                          bool
}

// addHooks reads a hooks.json, whose time-outs are counted in unit.
func (c *conversion) addHooks(file string, text []byte, unit time.Duration) error {
	var events map[string]json.RawMessage
	if err := decode(file, []byte(c.variables(string(text))), &events); err != nil {
		return err
	}
	if inner := events["hooks"]; inner != nil {
		events = nil
		if err := decode(file, inner, &events); err != nil {
			return err
		}
	}
	delete(events, "description")
	for _, name := range sortedKeys(events) {
		var own []hook.Name
		for _, event := range hook.Names() {
			if c.agent.events[event] == name && name != "" {
				own = append(own, event)
			}
		}
		var groups []group
		if own == nil {
			c.note("%s: Blitz has no event like %.70s, so its hooks are left out", file, name)
		} else if err := decode(file+": "+name, events[name], &groups); err != nil {
			return err
		}
		for _, g := range groups {
			if len(g.Hooks) == 0 {
				c.note(`%s: an entry of %s has no list of "hooks", and is left out`, file, name)
			}
			for _, h := range g.Hooks {
				if err := c.addHook(own, g.Matcher, h, unit); err != nil {
					c.note("%s: a hook of %s is left out: %v", file, name, err)
				}
			}
		}
	}
	return nil
}

func (c *conversion) addHook(events []hook.Name, matcher string, from handler, unit time.Duration) error {
	h := config.Hook{Match: matcher, If: from.If, Timeout: streamio.Duration(from.Timeout * float64(unit))}
	h.FailClosed = from.OnFailure == "block"
	switch kind := cmp.Or(from.Type, "command"); {
	case kind == "command" && from.Args != nil:
		h.Args = append([]string{from.Command}, from.Args...)
	case kind == "command":
		h.Command = from.Command
	case kind == "http":
		h.URL = from.URL
		h.Headers = from.Headers
		h.AllowedEnvVars = from.AllowedEnvVars
	case kind == "prompt":
		h.Prompt = strings.ReplaceAll(from.Prompt, "$ARGUMENTS", "(see the material)")
	default:
		return fmt.Errorf("Blitz has no hooks of the type %.40q", kind)
	}
	_, badMatcher := compileMatcher(matcher)
	text, err := toml.Marshal(map[hook.Name][]config.Hook{events[0]: {h}})
	if err := cmp.Or(badMatcher, err); err != nil {
		return err
	}
	checked, err := config.ParseHooks("", text)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // Without its place in a file that nobody wrote.
	}
	for _, event := range events {
		c.hooks[event] = append(c.hooks[event], checked[string(events[0])]...)
	}
	switch name := c.agent.events[events[0]]; events[0] {
	case hook.Stop, hook.SubagentStop:
		c.note("%s: its hooks can send the agent back five times in a turn, and the transcript that they are shown is in Blitz's format", name)
	case hook.SubagentStart, hook.PreCompact:
		c.note("%s: its hooks run in the background, and their replies have no say", name)
	case hook.SessionEnd, hook.Notification, hook.PostCompact:
	default:
		if from.Async {
			c.note("%s: async is ignored, so the agent may wait for a hook", name)
		}
	}
	return nil
}
