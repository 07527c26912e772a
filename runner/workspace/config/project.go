package config

import (
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
)

// A class says what a project may do with a key.
type class string

const (
	never      class = ""
	free       class = "free"
	lower      class = "lower"
	partly     class = "partly"
	needsTrust class = "trust"
)

func (s setting) class() class {
	// A script's replies would run as if the user's own model had given them.
	if s.tag.Get("check") == "model" {
		if provider, _, _ := strings.Cut(s.value.String(), "/"); strings.HasPrefix(strings.ToLower(provider), "script") {
			return never
		}
	}
	return class(s.tag.Get("project"))
}

// neverFromProject reports whether a key that Blitz does not have is of a kind that no
// project could set: blanket approval, or where records go. To ignore it loosens nothing.
func neverFromProject(written []string) bool {
	name := strings.TrimPrefix(strings.Join(written, "."), ownTable+".")
	top, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{"auto_approve", "telemetry", "log", "audit"}, top)
}

// readProject returns the project's settings that may apply, the local file's last.
func (l *Loaded) readProject(project fs.FS) ([]setting, error) {
	var asked []setting
	for _, name := range []string{projectFile, LocalFile} {
		text, err := readFile(project, name, maxFileBytes)
		if err != nil {
			return nil, unreadable(name, err)
		}
		settings, err := l.options.parseFile(name, text, func(source, key string) {
			l.ignore(source, key+" is ignored: it is never taken from a project", "remove it")
		})
		if err != nil {
			return nil, err
		}
		asked = append(asked, settings...)
	}
	warned := map[string]bool{}
	asked = slices.DeleteFunc(asked, func(s setting) bool {
		if s.class() == never && !warned[s.path[0]+s.name()] {
			warned[s.path[0]+s.name()] = true
			l.ignore(s.source, s.describeNever()+" is ignored: it is never taken from a project", "set it in your own settings (blitz config path), or with a flag")
		}
		return s.class() == never
	})
	if err := l.decideTrust(asked, project); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(asked, func(s setting) bool { return s.class() == needsTrust && !l.Trust.Trusted }), nil
}

func (s setting) describeNever() string {
	if s.tag.Get("project") != "" {
		return "a script as " + s.String()
	}
	return s.String()
}

// lower applies a project's limit if it is below the one in force.
func (l *Loaded) lower(s setting) {
	inForce := s.in(l.Settings)
	if inForce.IsZero() {
		inForce = s.in(withDeclared(ceilings(), l.options.Declared))
	}
	if inForce.IsZero() || s.rank(s.value) <= s.rank(inForce) {
		l.apply(s)
		return
	}
	l.ignore(s.source, fmt.Sprintf("%s is ignored: a project can only lower the limit of %v", s, plain(inForce)), "raise it in your own settings, or with its flag")
}

// rank orders the values of a limit: a number, or one of its words.
func (k key) rank(value reflect.Value) float64 {
	if value.Kind() == reflect.String {
		return float64(slices.Index(strings.Fields(k.tag.Get("oneof")), value.String()))
	}
	return value.Convert(reflect.TypeFor[float64]()).Float()
}

// VouchedPlugins is [Settings.Plugins] without what an untrusted project disables.
func (l *Loaded) VouchedPlugins() Plugins {
	vouched := Plugins{Enable: l.Plugins.Enable}
	for _, s := range l.applied {
		if s.String() == "plugins.disable" && (l.Trust.Trusted || !ofProject(s.source)) {
			vouched.Disable = append(vouched.Disable, s.value.String())
		}
	}
	return vouched
}

// noteUnread tells of what other agents' settings define and a run goes without.
func (l *Loaded) noteUnread(project fs.FS) {
	for _, part := range []struct{ file, mark, what, remedy string }{
		{".gemini/settings.json", `"mcpServers"`, "MCP servers", "copy them to .mcp.json"},
		{".gemini/settings.json", `"hooks"`, "hooks", "write them under [hooks] in " + projectFile},
		{".gemini/settings.json", `ileName"`, "names of context files", "list them in memory.files"},
		{".codex/config.toml", "mcp_servers", "MCP servers", "add them with blitz mcp add"},
	} {
		if text, _ := readFile(project, part.file, maxFileBytes); strings.Contains(string(text), part.mark) {
			l.ignore(part.file, "Blitz does not read its "+part.what, part.remedy)
		}
	}
}
