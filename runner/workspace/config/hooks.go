package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/streamio"
)

// Hooks lists the hooks of each event.
type Hooks map[string][]Hook

// A Hook is a program, a web address or a question for a model, to be run at
// an event.
type Hook struct {
	// Type is "command", "http" or "prompt" once loaded.
	Type string `toml:"type,omitempty" json:"type" oneof:"command http prompt"`
	// Match names tools, and If is a permission rule that the call must fall under.
	Match string `toml:"match,omitempty" json:"match,omitempty"`
	If    string `toml:"if,omitempty" json:"if,omitempty"`

	// Command is shell text; Args is a program with its arguments.
	Command string            `toml:"command,omitempty" json:"command,omitempty"`
	Args    []string          `toml:"args,omitempty" json:"args,omitempty"`
	URL     string            `toml:"url,omitempty" json:"url,omitempty" check:"url"`
	Headers map[string]string `toml:"headers,omitempty" json:"headers,omitempty" secret:"true"`
	Prompt  string            `toml:"prompt,omitempty" json:"prompt,omitempty"`

	// AllowedEnvVars may be used in Headers, and reach a program even if they
	// are model keys or forge tokens.
	AllowedEnvVars []string          `toml:"allowed_env_vars,omitempty" json:"allowed_env_vars,omitempty"`
	Timeout        streamio.Duration `toml:"timeout,omitempty" json:"timeout,omitempty" check:"positive"`
	FailClosed     bool              `toml:"fail_closed,omitempty" json:"fail_closed,omitempty"`
	// Wait has a call's result wait for the hook, which then has a say in it.
	Wait bool `toml:"wait,omitempty" json:"wait,omitempty"`

	// Source is its file and line.
	Source string `toml:"-" json:"-"`
}

// OfProject reports whether the hook comes from the project's settings.
func (h *Hook) OfProject() bool {
	return ofProject(h.Source)
}

// Summary says what the hook runs, without credentials.
func (h *Hook) Summary() string {
	return cmp.Or(h.Command, strings.Join(h.Args, " "), h.Prompt, shownURL(h.URL))
}

func (h *Hook) settle(key []string, source string) error {
	event := key[len(key)-1]
	h.Source = source
	var types []string
	for typ, given := range map[string]bool{"command": h.Command != "" || len(h.Args) > 0, "http": h.URL != "", "prompt": h.Prompt != ""} {
		if given {
			types = append(types, typ)
		}
	}
	ofTools := strings.Contains(event, "_tool") || event == "permission_request"
	switch {
	case len(types) != 1 || h.Command != "" && len(h.Args) > 0:
		return errors.New("give exactly one of command, args, url and prompt")
	case h.Type != "" && h.Type != types[0]:
		return fmt.Errorf("the type is %q, but the other keys are those of the type %q", h.Type, types[0])
	case len(h.Headers) > 0 && h.URL == "":
		return errors.New("headers need a url")
	case h.If != "" && !ofTools:
		return errors.New("this event has no tool call for if to look at; remove it")
	case h.Prompt != "" && !slices.Contains([]string{"pre_tool", "permission_request", "prompt_submit", "stop"}, event):
		return errors.New("this event decides nothing, so a model has nothing to judge; use command, args or url")
	}
	h.Type = types[0]
	var err error
	for _, value := range h.Headers {
		os.Expand(value, func(name string) string {
			if name != "$" && !slices.Contains(h.AllowedEnvVars, name) {
				err = errors.New("a header uses a $VARIABLE that allowed_env_vars does not name; add it there, or write $$ for a dollar sign")
			}
			return ""
		})
	}
	return err
}

// ParseHooks reads a file whose tables are those below [hooks], such as
// [[post_tool]]. Errors call it name.
func ParseHooks(name string, text []byte) (Hooks, error) {
	all, err := parseBelow("hooks", name, text)
	return all.Hooks, err
}
