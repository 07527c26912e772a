package permission

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/permission/shellscan"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A call is an effect taken apart. Each part must be allowed by itself.
type call struct {
	tool    string
	unknown bool
	submits bool
	// isCheck says that the command is one of [Config.Checks], word for word.
	isCheck bool
	// dir is [Effect.Dir].
	dir    string
	script *shellscan.Script
	parts  []part
}

type part struct {
	kind kind
	// value is a path, a host or a name. A path that is not known is "".
	value string
	// alias is an MCP tool as its full name spells it, which may have a prefix or be shortened.
	// Of a plugin's skill or agent, it is the name without the plugin's.
	alias     string
	protected bool
	ofCommand bool
	// program is the call of a shell part. It is nil for shell code that only a
	// rule for every command covers.
	program *shellscan.Call
	// plain is program, less git's -C if that stays in the workspace.
	plain   shellscan.Call
	reading shellscan.Reading
}

func (p *Policy) split(effect Effect) *call {
	c := &call{tool: effect.Tool, unknown: effect.Unknown, submits: effect.Submits}
	add := func(k kind, values ...string) {
		for _, value := range values {
			if value != "" {
				c.parts = append(c.parts, part{kind: k, value: value})
			}
		}
	}
	add(readKind, effect.Reads...)
	add(writeKind, effect.Writes...)
	add(deleteKind, effect.Deletes...)
	host := effect.Host
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	add(webKind, HostName(host))
	add(searchKind, effect.Search)
	if effect.MCP != "" {
		c.parts = append(c.parts, part{kind: mcpKind, value: effect.MCP})
		if name, ok := strings.CutPrefix(effect.Tool, "mcp__"); ok {
			c.parts[len(c.parts)-1].alias = strings.Replace(name, "__", ":", 1)
		}
	}
	for _, named := range []part{{kind: skillKind, value: effect.Skill}, {kind: agentKind, value: effect.Agent}} {
		if named.value != "" {
			_, named.alias, _ = strings.Cut(named.value, ":")
			c.parts = append(c.parts, named)
		}
	}
	if effect.Unknown && effect.MCP == "" {
		add(toolKind, effect.Tool)
	}
	if effect.Command != "" {
		c.dir = effect.Dir
		c.script = p.scan(effect.Command, cmp.Or(c.dir, p.config.Roots[0]))
		c.parts = append(c.parts, p.commandParts(c.script)...)
		c.isCheck = c.dir == "" && slices.Contains(p.config.Checks, strings.TrimSpace(effect.Command))
	}
	for i, part := range c.parts {
		c.parts[i].protected = part.changesFile() && part.value != "" && p.config.Paths.Protected(part.value)
	}
	return c
}

func (p *Policy) scan(command, dir string) *shellscan.Script {
	return shellscan.Scan(command, shellscan.Folders{Dir: dir, Home: p.config.Home, Temp: p.config.Temp})
}

func (p *Policy) commandParts(script *shellscan.Script) []part {
	var parts []part
	resolved := map[string]string{"": ""}
	resolve := func(name string) string {
		if _, seen := resolved[name]; !seen {
			resolved[name] = pathpolicy.Resolve(name)
		}
		return resolved[name]
	}
	for i, program := range script.Calls {
		if program.OnlyWraps() {
			continue
		}
		plain, changed := program.PlainGit()
		if changed && slices.ContainsFunc(plain.Dirs(), func(dir string) bool { return !p.isOpen(resolve(dir)) }) {
			plain = program
		}
		reading := plain.Reading()
		for j, name := range reading.Paths {
			reading.Paths[j] = resolve(name)
		}
		parts = append(parts, part{kind: shellKind, ofCommand: true, program: &script.Calls[i], plain: plain, reading: reading})
	}
	if script.Evaluates {
		parts = append(parts, part{kind: shellKind, ofCommand: true})
	}
	for _, redirect := range script.Redirects {
		opened := part{kind: readKind, ofCommand: true, value: resolve(redirect.Path)}
		if redirect.Writes {
			opened.kind = writeKind
		}
		parts = append(parts, opened)
	}
	return parts
}

func (p part) changesFile() bool { return p.kind == writeKind || p.kind == deleteKind }

func (p part) coveredBy(pattern shellscan.Pattern) bool {
	return p.program != nil && (pattern.Covers(*p.program) || pattern.Covers(p.plain))
}

func (c *call) unreadable() bool { return c.script != nil && c.script.Unreadable != "" }

func (c *call) readOnly() bool {
	return !c.unknown && !c.submits && !c.unreadable() && c.changes() == 0
}

// ruleFor returns a rule that would cover the part, and whether it covers
// little else.
func (p *Policy) ruleFor(part part) (rule string, narrow bool) {
	switch {
	case part.program != nil:
		pattern, narrow := part.plain.Pattern()
		return fmt.Sprintf("shell(%s)", pattern), narrow
	case part.value == "":
		return "shell(*)", false
	case part.kind == toolKind:
		return part.value, true
	}
	name := part.value
	if part.kind.isPath() {
		if name = p.shorten(name); !filepath.IsAbs(name) && (!strings.Contains(name, "/") || strings.IndexAny(name, "~!$ ") == 0) {
			name = "./" + name
		}
	}
	pattern := strings.NewReplacer("(", `\(`, ")", `\)`).Replace(pathpolicy.Escape(name))
	return fmt.Sprintf("%s(%s)", part.kind, pattern), true
}

// shorten makes a path in the workspace relative to it.
func (p *Policy) shorten(abs string) string { return pathpolicy.Shorten(p.config.Roots[0], abs) }

func (p *Policy) inRoots(abs string) bool {
	return slices.ContainsFunc(p.config.Roots, func(root string) bool { return pathpolicy.Within(root, abs) })
}
