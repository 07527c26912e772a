package foreign

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// ReadProjectHooks reads the hooks of a project's settings for Claude Code, trusted or not. A file whose hooks are broken is
// still among the Files.
func ReadProjectHooks(project fs.FS) (found hook.Foreign, failure error) {
	source := &markdown.Source{Origin: markdown.Project, FS: project}
	disabled := false
	for _, name := range config.ClaudeFiles() {
		var settings struct {
			Hooks           json.RawMessage `json:"hooks"`
			DisableAllHooks *bool           `json:"disableAllHooks"`
		}
		// Loading the settings reports a file that cannot be read at all.
		text, err := new(markdown.Reader).Read(source, name)
		if err != nil || json.Unmarshal([]byte(text), &settings) != nil {
			continue
		}
		if settings.DisableAllHooks != nil {
			disabled = *settings.DisableAllHooks
		}
		if strings.Contains(string(settings.Hooks), "[") {
			found.Files = append(found.Files, name)
			failure = errors.Join(failure, addHooks(&found, name, settings.Hooks))
		}
	}
	if disabled {
		return hook.Foreign{}, nil
	}
	return found, errors.Join(failure, RefuseLostGuards(found.LeftOut))
}

// ReadHooks reads the "hooks" of settings that are not a project's, which errors call
// name. It refuses a guard that could not be run.
func ReadHooks(name string, text []byte) (found hook.Foreign, err error) {
	if err := addHooks(&found, name, text); err != nil {
		return found, err
	}
	return found, RefuseLostGuards(found.LeftOut)
}

// RefuseLostGuards returns an error if a conversion's notes tell of a guard that was left out.
func RefuseLostGuards(notes []string) error {
	for _, note := range notes {
		for _, event := range []string{"PreToolUse", "PermissionRequest", "UserPromptSubmit"} {
			if strings.Contains(note, " of "+event+" ") {
				return errors.New(note + "; to run without it might allow more than you meant, so mend it or remove it")
			}
		}
	}
	return nil
}

func addHooks(found *hook.Foreign, file string, text []byte) error {
	c := &conversion{agent: claude(), variables: func(text string) string { return text }, hooks: map[hook.Name][]config.Hook{}}
	if err := c.addHooks(file, text, time.Second); err != nil {
		return err
	}
	for _, note := range c.notes {
		if strings.HasPrefix(note, file) { // The others tell of hooks that do run.
			found.LeftOut = append(found.LeftOut, note)
		}
	}
	for _, event := range hook.Names() {
		for _, h := range c.hooks[event] {
			translate, err := c.agent.Translator(h.Match)
			if err != nil {
				return err
			}
			h.Source = file
			found.Hooks = append(found.Hooks, hook.Hook{Event: event, Hook: h, Translate: translate})
		}
	}
	return nil
}
