package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// workspaceVariables all stand for the workspace.
func workspaceVariables() []string {
	return []string{"BLITZ_WORKSPACE", "workspaceFolder", "CLAUDE_PROJECT_DIR"}
}

// An expander fills in the ${VARIABLES} of one server, and keeps the first error.
type expander struct {
	server *Server
	config *Config
	err    error
}

// expand returns the definition as it is used, and makes its credentials known
// to the masker.
func expand(server *Server, c *Config) (config.MCPServer, error) {
	x := &expander{server: server, config: c}
	s := server.MCPServer
	s.Command = x.text(s.Command)
	s.Cwd = x.text(s.Cwd)
	s.URL = x.text(s.URL)
	s.ClientID = x.text(s.ClientID)
	s.Env = x.table(s.Env)
	s.Headers = x.table(s.Headers)
	s.Args = slices.Clone(s.Args)
	for i, arg := range s.Args {
		s.Args[i] = x.text(arg)
	}
	c.Masker.AddVariables(s.Credentials())
	switch {
	case x.err != nil || server.Transport != nil:
		return s, x.err
	case s.Type == "sdk":
		return s, errors.New("the type sdk is for a server inside a program that drives blitz-claude")
	}
	return s, s.Check()
}

func (x *expander) table(texts map[string]string) map[string]string {
	expanded := map[string]string{}
	for name, text := range texts {
		expanded[name] = x.text(text)
	}
	return expanded
}

// text replaces ${NAME}, ${env:NAME} and ${NAME:-default}. Other dollar signs stay.
func (x *expander) text(text string) string {
	var result strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		reference, after, closed := strings.Cut(rest, "}")
		if !closed {
			return result.String() + text
		}
		name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(reference, "env:"), ":-")
		value, isSet := x.lookup(name)
		if !isSet && !hasFallback {
			x.err = cmp.Or(x.err, fmt.Errorf("it uses ${%.64s}, which is not set; export it, or write ${%.64[1]s:-default}", name))
		}
		result.WriteString(before + cmp.Or(value, fallback))
		text = after
	}
}

func (x *expander) lookup(name string) (value string, isSet bool) {
	if value, isSet = x.server.Vars[name]; isSet {
		return value, true
	}
	if slices.Contains(workspaceVariables(), name) {
		return x.config.dirOf(x.server), true
	}
	isSet = slices.ContainsFunc(x.config.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	value = x.config.Env.Get(name)
	// Scrub also knows a key's copy under another name.
	isKey := secret.IsKey(name) || env.List(secret.Scrub(x.config.Env, []string{name})).Get(name) != value ||
		slices.ContainsFunc(x.config.Keys, func(key string) bool { return key != "" && strings.Contains(value, key) })
	if isKey && !x.server.own {
		x.err = cmp.Or(x.err, fmt.Errorf("it uses ${%s}, a model key or a forge token, which only a server in your own settings may get; give it a separate credential under another name", name))
		return "", true
	}
	if x.server.confined && env.List(secret.Scrub(x.config.Env, nil)).Get(name) != value {
		x.err = cmp.Or(x.err, fmt.Errorf("it uses ${%s}, a credential, and the project is not trusted; see blitz trust, or pass --trust-project", name))
		return "", true
	}
	return value, isSet
}

// environment is what a program gets: its own variables, and the few without
// which programs do not run.
func environment(s config.MCPServer, from env.List) env.List {
	const basic = "PATH HOME USER LOGNAME SHELL TERM LANG LC_ALL TZ TMPDIR " +
		"APPDATA LOCALAPPDATA COMSPEC PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE"
	given := slices.DeleteFunc(env.List(secret.Scrub(from, nil)), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(strings.Fields(basic), strings.ToUpper(name))
	})
	for name, value := range s.Env {
		given = given.With(name, value)
	}
	return given
}
