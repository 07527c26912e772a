package claude

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// A step is a command with its arguments.
type step struct{ name, args string }

// applySettings changes settings through the session's own commands, which hold them
// to the same policy as those at the start. A key that has no command refuses the whole request.
func (c *Conn) applySettings(settings fields, reply replier) {
	var now, betweenTurns []step
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		var err error
		if key == "permissions" {
			now, err = c.permissionSteps(settings[key])
		} else {
			var next step
			next, err = c.settingStep(key, settings[key])
			betweenTurns = append(betweenTurns, next)
		}
		if err != nil {
			reply(nil, err)
			return
		}
	}
	apply := func(refusal error) {
		if refusal != nil {
			reply(nil, refusal)
			return
		}
		c.runSteps(now, betweenTurns, reply)
	}
	if i := slices.IndexFunc(betweenTurns, func(s step) bool { return s.name == "model" }); i >= 0 {
		c.ifSwitchAllowed(betweenTurns[i].args, apply)
	} else {
		apply(nil)
	}
}

// runSteps runs commands up to the first that fails, and then replies. It does not
// wait for those that wait for a running turn, which may be waiting for this client.
func (c *Conn) runSteps(now, betweenTurns []step, reply replier) {
	if len(now) == 0 && c.unanswered.Load() == 0 {
		now = betweenTurns
		betweenTurns = nil
	}
	if len(now) > 0 {
		c.command(now[0].name, now[0].args, func(result *streamio.CommandResult) {
			if result.IsError {
				reply(nil, failureOf(result))
			} else {
				c.runSteps(now[1:], betweenTurns, reply)
			}
		})
		return
	}
	for _, s := range betweenTurns {
		c.command(s.name, s.args, func(result *streamio.CommandResult) {
			if result.IsError {
				c.notice("setting_ignored", fmt.Sprintf("the %s was not changed: %s", s.name, result.Text))
			}
		})
	}
	reply(nil, nil)
}

// settingStep sets one value. null goes back to the default.
func (c *Conn) settingStep(key string, written []byte) (step, error) {
	command := map[string]string{"model": "model", "effortLevel": "effort", "outputStyle": "style", "agent": "agent"}[key]
	if command == "" {
		return step{}, fmt.Errorf("the setting %.60q cannot change in a running session, so nothing was changed; model, effortLevel, outputStyle, agent and permissions can", key)
	}
	var value string
	if json.Unmarshal(written, &value) != nil {
		return step{}, fmt.Errorf("the setting %s must be a string or null", key)
	}
	if key == "model" {
		c.mu.Lock()
		defer c.mu.Unlock()
		return step{command, cmp.Or(c.launch.ModelName(value), c.start.Model)}, nil
	}
	return step{command, cmp.Or(value, map[string]string{"effort": "default", "style": "default", "agent": "coder"}[command])}, nil
}

// permissionSteps replace the rules of the last such request.
func (c *Conn) permissionSteps(written []byte) ([]step, error) {
	var keys fields
	var given struct {
		Allow, Ask, Deny []string
		DefaultMode      string
	}
	if decodeBoth(written, &given, &keys) != nil {
		return nil, errors.New("permissions must be an object with lists of rules, or null")
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains([]string{"allow", "ask", "deny", "defaultMode"}, key) {
			return nil, fmt.Errorf("permissions.%.60s cannot change in a running session, so nothing was changed", key)
		}
	}
	if err := c.launch.Settings.CheckMode(given.DefaultMode); err != nil {
		return nil, err
	}
	for _, rule := range c.launch.Settings.ClientAllows {
		if !slices.Contains(slices.Concat(given.Allow, given.Ask, given.Deny), rule) {
			return nil, fmt.Errorf("the allow rule %.60q of --settings cannot be taken back, so nothing was changed; keep it, or list it under ask or deny", rule)
		}
	}
	for _, list := range [][]string{given.Allow, given.Ask, given.Deny} {
		for i, rule := range list {
			list[i] = OwnRule(rule)
		}
	}
	steps := []step{{"permissions", "set " + string(encode(object{"allow": given.Allow, "ask": given.Ask, "deny": given.Deny}))}}
	if given.DefaultMode != "" {
		steps = append(steps, step{"mode", ownMode(given.DefaultMode)})
	}
	return steps, nil
}
