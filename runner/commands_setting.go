package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// setting is the data of a command that shows or sets one value.
func setting(name, value string) (string, any, error) {
	return fmt.Sprintf("The %s is %s.", name, value), map[string]string{name: value}, nil
}

func (s *Session) modeCommand(_ context.Context, name string) (string, any, error) {
	if name != "" {
		mode, err := permission.ParseMode(name)
		if err = cmp.Or(err, s.place.checkMode(mode)); err != nil {
			return "", nil, err
		}
		s.place.policy.SetMode(mode)
		if err := recordPolicy(s); err != nil {
			return "", nil, err
		}
	}
	return setting("mode", string(s.place.policy.Mode()))
}

func (s *Session) modelCommand(_ context.Context, name string) (string, any, error) {
	if name != "" && name != s.models.main.Name {
		// --price-as was about the model that it came with.
		if err := s.setModel(name, ""); err != nil {
			return "", nil, err
		}
		if err := s.equip(); err != nil {
			return "", nil, err
		}
		s.announceModels()
	}
	s.config.Model = cmp.Or(name, s.config.Model) // As the flag does, it beats an agent's file.
	return setting("model", s.modelName())
}

func (s *Session) effortCommand(_ context.Context, level string) (string, any, error) {
	if level != "" {
		if err := s.setEffort(strings.TrimPrefix(level, "default")); err != nil {
			return "", nil, err
		}
		s.agent.Request.Effort = s.models.effort
	}
	return setting("effort", cmp.Or(s.models.effort, "default"))
}

func (s *Session) permissionsCommand(_ context.Context, args string) (string, any, error) {
	policy := s.place.policy
	verb, rule, _ := strings.Cut(args, " ")
	switch rule = strings.TrimSpace(rule); {
	case verb == "" || verb == "list":
	case verb == "remove":
		if !policy.Remove(rule, "session") {
			return "", nil, fmt.Errorf("%q was not added in this session; `blitz permissions remove` takes a rule out of the settings", rule)
		}
		if err := s.log.Append(transcript.Entry{Revoke: rule}); err != nil {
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
		if err := recordPolicy(s); err != nil {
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

func (s *Session) configCommand(ctx context.Context, args string) (string, any, error) {
	args, save := cutFlag(args, "--save")
	key, value, assigns := strings.Cut(args, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	values, err := s.place.settings.Values(key)
	if err != nil {
		return "", nil, err
	}
	live := map[string]func(context.Context, string) (string, any, error){
		"model": s.modelCommand, "effort": s.effortCommand, "permission_mode": s.modeCommand,
	}[key]
	if !assigns && live == nil {
		var text strings.Builder
		for _, value := range values {
			fmt.Fprintf(&text, "%s  # %s\n", value, value.Source)
		}
		return text.String(), values, nil
	}
	text, data := "It applies from the next run.", any(nil)
	if live != nil {
		text, data, err = live(ctx, value)
	} else if !save {
		err = fmt.Errorf("%s cannot change in a running session; add --save to set it for later runs", key)
	}
	if err == nil && save && assigns {
		text, err = "Saved. "+text, config.Set(s.settingsOptions(s.place.dir), config.User, key, value, ToolNames())
	}
	return text, data, err
}

func (s *Session) renameCommand(_ context.Context, name string) (string, any, error) {
	if name == "" {
		return "", nil, errors.New("give the session's new name")
	}
	if err := s.identify(s.masker.Mask(name)); err != nil {
		return "", nil, err
	}
	return setting("name", name)
}
