package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

func (c core) mode(_ context.Context, name string) (string, any, error) {
	if name != "" {
		mode, err := permission.ParseMode(name)
		if err = cmp.Or(err, c.Workspace.CheckMode(mode)); err != nil {
			return "", nil, err
		}
		c.Workspace.Policy.SetMode(mode)
		if err := c.StorePolicy(); err != nil {
			return "", nil, err
		}
	}
	return ext.ShowValue("mode", string(c.Workspace.Policy.Mode()))
}

func (c core) model(_ context.Context, name string) (string, any, error) {
	if name != "" {
		if err := c.Models.Choose(name); err != nil {
			return "", nil, err
		}
	}
	return ext.ShowValue("model", c.ModelName())
}

func (c core) effort(_ context.Context, level string) (string, any, error) {
	if level != "" {
		if err := c.Models.SetEffort(strings.TrimPrefix(level, "default")); err != nil {
			return "", nil, err
		}
	}
	return ext.ShowValue("effort", cmp.Or(c.Models.Effort(), "default"))
}

func (c core) permissions(_ context.Context, args string) (string, any, error) {
	policy := c.Workspace.Policy
	verb, rule, _ := strings.Cut(args, " ")
	switch rule = strings.TrimSpace(rule); {
	case verb == "" || verb == "list":
	case verb == "set":
		if err := c.replaceRules(rule); err != nil {
			return "", nil, err
		}
	case verb == "remove":
		if !policy.Remove(rule, "session") {
			return "", nil, fmt.Errorf("%q was not added in this session; `blitz permissions remove` takes a rule out of the settings", rule)
		}
		if err := c.Log.Append(transcript.Entry{Revoke: rule}); err != nil {
			return "", nil, err
		}
	case rule != "" && (verb == "allow" || verb == "ask" || verb == "deny"):
		if err := policy.Add(permission.Entries(permission.Outcome(verb), "session", rule)...); err != nil {
			return "", nil, err
		}
	default:
		return "", nil, errors.New("give allow, ask, deny or remove, and then a rule")
	}
	if rule != "" {
		if err := c.StorePolicy(); err != nil {
			return "", nil, err
		}
	}
	rules := append([]permission.Entry{}, policy.Rules()...)
	text := fmt.Sprintf("The mode is %s, with %s.", policy.Mode(), spelling.Count(len(rules), "rule"))
	for _, entry := range rules {
		text += fmt.Sprintf("\n%-5s %s (%s)", entry.Outcome, entry.Text, entry.Source)
	}
	for _, entry := range policy.OnlyCommands() {
		text += fmt.Sprintf("\nonly  %s (%s)", entry.Text, entry.Source)
	}
	return text, rules, nil
}

// replaceRules puts rules in the place of those that it was last given.
func (c core) replaceRules(text string) error {
	var lists map[permission.Outcome][]string
	misfit := errors.New(`give lists of rules, as in {"allow": ["shell(make *)"], "ask": [], "deny": []}`)
	if json.Unmarshal([]byte(text), &lists) != nil {
		return misfit
	}
	var entries []permission.Entry
	for _, outcome := range []permission.Outcome{permission.Deny, permission.Ask, permission.Allow} {
		entries = append(entries, permission.Entries(outcome, "session", lists[outcome]...)...)
		delete(lists, outcome)
	}
	if len(lists) > 0 {
		return misfit
	}
	if err := c.Workspace.Policy.Replace(*c.setRules, entries); err != nil {
		return err
	}
	*c.setRules = entries
	return nil
}

func (c core) config(ctx context.Context, args string) (string, any, error) {
	args, save := ext.CutFlag(args, "--save")
	key, value, assigns := strings.Cut(args, "=")
	key = strings.TrimSpace(key)
	value = strings.TrimSpace(value)
	values, err := c.Workspace.Settings.Values(key)
	if err != nil {
		return "", nil, err
	}
	live := map[string]func(context.Context, string) (string, any, error){
		"model": c.model, "effort": c.effort, "permission_mode": c.mode,
	}[key]
	if !assigns && live == nil {
		var text strings.Builder
		for _, value := range values {
			fmt.Fprintf(&text, "%s  # %s\n", value, value.Origin())
		}
		return text.String(), values, nil
	}
	text := "It applies from the next run."
	data := any(nil)
	if live != nil {
		text, data, err = live(ctx, value)
	} else if !save {
		err = fmt.Errorf("%s cannot change in a running session; add --save to set it for later runs", key)
	}
	if err == nil && save && assigns {
		text = "Saved. " + text
		err = config.Set(c.Workspace.SettingsOptions(), config.User, key, value, c.Workspace.Options.Tools)
	}
	return text, data, err
}

// models lists the models of the price table that the session could switch to.
func (c core) models(context.Context, string) (text string, _ any, _ error) {
	type choice struct {
		Name  string `json:"name"`
		Price string `json:"price"`
	}
	choices := []choice{}
	for _, known := range limits.Known() {
		resolved, _, err := c.Models.Resolve(known.ID, "")
		spec, unpriced := c.Workspace.Settings.Pricing.Lookup(known.ID, "")
		if err != nil || unpriced != nil || spec.Price == nil {
			continue
		}
		one := choice{resolved.Name, fmt.Sprintf("$%.2f in, $%.2f out", 1e6*spec.Price.Input.USD(), 1e6*spec.Price.Output.USD())}
		choices = append(choices, one)
		text += fmt.Sprintf("%-36s %s a million tokens\n", one.Name, one.Price)
	}
	return cmp.Or(text, "No provider with known models has a key."), choices, nil
}
