package plugin

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/filehook"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// A Review is all that a plugin adds, a line each. Nothing in it is cut short
// or hidden.
type Review struct {
	// Unconfined runs outside the sandbox, or sends data elsewhere, unasked.
	Unconfined []string `json:"unconfined"`
	// Unasked runs in the sandbox with no approval, or sets policy.
	Unasked []string `json:"unasked"`
	// Adds is text for the agent.
	Adds []string `json:"adds"`
}

// Review reads the plugin's files.
func (p *Plugin) Review() Review {
	r := Review{Unconfined: []string{}, Unasked: []string{}, Adds: []string{}}
	for _, h := range p.hooks {
		r.Unconfined = append(r.Unconfined, describeHook(h))
	}
	for _, server := range p.servers {
		r.Unconfined = append(r.Unconfined, describeServer(server))
	}
	for _, language := range p.languages {
		r.add("language server "+language.Name, []string{"runs " + language.Command})
	}
	source := &markdown.Source{Origin: markdown.Plugin, Claude: p.isClaudes(), FS: markdown.Disk(p.Dir), Folders: p.components}
	for _, kind := range []struct {
		label string
		markdown.Kind
	}{
		{"command /", markdown.Kind{Folder: "commands"}},
		{"skill ", markdown.Kind{Folder: "skills", Entry: "SKILL.md"}},
		{"agent ", markdown.Kind{Folder: "agents"}},
		{"workflow /", markdown.Kind{Folder: "workflows", Suffix: ".flow.yaml"}},
		{"workflow /", markdown.Kind{Folder: "workflows", Suffix: ".flow.yml"}},
		{"rule ", markdown.Kind{Folder: "rules"}},
		{"guardrail ", markdown.Kind{Folder: "guardrails"}},
		{"style ", markdown.Kind{Folder: "styles"}},
	} {
		files := markdown.NewCollection(kind.Kind, func(f *markdown.File) (*markdown.File, error) { return f, nil })
		files.Refresh([]*markdown.Source{source}, false)
		for _, f := range files.All() {
			r.add(kind.label+f.Name, powersOf(kind.Folder, f))
			declared, _ := filehook.Read(f) // Such a file is listed as one that will not load.
			for _, h := range declared.Hooks {
				r.Unconfined = append(r.Unconfined, kind.label+f.Name+": "+describeHook(h))
			}
		}
	}
	return r
}

func (r *Review) add(name string, powers []string) {
	r.Adds = append(r.Adds, name)
	if len(powers) > 0 {
		r.Unasked = append(r.Unasked, name+": "+strings.Join(powers, "; "))
	}
}

// powersOf says what a file does that a project's would need trust for.
func powersOf(folder string, f *markdown.File) (powers []string) {
	switch folder {
	case "workflows":
		return []string{"its steps may run commands"}
	case "guardrails":
		return []string{"sets what is blocked, and may switch off a built-in guardrail of its name"}
	case "commands":
		powers = prompts.Powers(f)
	case "skills":
		powers = prompts.Powers(f)
		if skill := path.Dir(f.Path); f.Source.IsFolder(skill + "/scripts") {
			names, _ := f.Source.Files(skill, MaxFiles) // The plugin holds no more.
			names = slices.DeleteFunc(names, func(name string) bool { return path.Ext(name) == ".md" && !strings.HasPrefix(name, "scripts/") })
			powers = append(powers, "may run "+strings.Join(names, ", "))
		}
	}
	// Each key is read alone, so that a fault in one hides no other.
	var command struct {
		Mode string `yaml:"mode"`
	}
	var agent struct {
		Mode string `yaml:"permission_mode"`
	}
	var either struct {
		Model string `yaml:"model"`
	}
	_, _, _ = f.Decode(&command), f.Decode(&agent), f.Decode(&either)
	for _, mode := range []string{command.Mode, agent.Mode} {
		if mode != "" && mode != "plan" {
			powers = append(powers, "runs in the permission mode "+mode)
		}
	}
	if strings.Contains(either.Model, "/") {
		powers = append(powers, "uses the model "+either.Model)
	}
	return powers
}

func describeHook(h hook.Hook) string {
	text := "hook " + string(h.Event) + part(" on ", h.Match) + part(" if ", h.If) + ": " +
		cmp.Or(h.Command, commandLine(h.Args), part("posts to ", h.URL), "asks a model: "+h.Prompt)
	return text + part("; with the headers ", pairs(h.Headers)) + part("; is given your ", strings.Join(h.AllowedEnvVars, ", "))
}

func describeServer(s config.MCPServer) string {
	text := "MCP server " + s.Name + ": " + cmp.Or(s.URL, commandLine(append([]string{s.Command}, s.Args...)))
	return text + part("; in ", s.Cwd) + part("; with ", pairs(s.Env)) + part("; with the headers ", pairs(s.Headers))
}

func part(label, text string) string {
	if text == "" {
		return ""
	}
	return label + text
}

func commandLine(args []string) string {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\n\"';") {
			args[i] = strconv.Quote(arg)
		}
	}
	return strings.Join(args, " ")
}

func pairs(table map[string]string) string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(table)) {
		entries = append(entries, fmt.Sprintf("%s=%s", name, table[name]))
	}
	return commandLine(entries)
}
