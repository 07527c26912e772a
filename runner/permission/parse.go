package permission

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission/shellscan"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// A kind is the part of an effect that a rule looks at.
type kind string

const (
	shellKind  kind = "shell"
	readKind   kind = "read"
	writeKind  kind = "write"
	deleteKind kind = "delete"
	webKind    kind = "web"
	searchKind kind = "search"
	mcpKind    kind = "mcp"
	skillKind  kind = "skill"
	agentKind  kind = "agent"
	// toolKind is the call as a whole.
	toolKind kind = "tool"
)

func (k kind) isPath() bool { return k == readKind || k == writeKind || k == deleteKind }

func kindNames() []string {
	return []string{"shell", "read", "write", "delete", "web", "search", "mcp", "skill", "agent"}
}

// meaning says what a rule's name stands for: a kind of effect, a tool, or a
// tool with the kind that its pattern is read as.
func meaning(name string) (k kind, tool string) {
	name = strings.ToLower(name)
	switch name {
	case "bash":
		return shellKind, ""
	case "edit", "multiedit", "notebookedit":
		return writeKind, ""
	case "webfetch":
		return webKind, ""
	case "websearch":
		return searchKind, ""
	case "task":
		return agentKind, ""
	case "ls":
		return readKind, "list_files"
	case "todowrite":
		return toolKind, "todo"
	case "bashoutput":
		return toolKind, "shell_output"
	case "killshell", "killbash":
		return toolKind, "kill_shell"
	case "taskoutput":
		return toolKind, "task_output"
	case "taskstop":
		return toolKind, "stop_task"
	case "askuserquestion":
		return toolKind, "ask_user_question"
	case "lsp":
		return toolKind, "lsp"
	case "listmcpresourcestool":
		return toolKind, "list_mcp_resources"
	case "readmcpresourcetool":
		return toolKind, "read_mcp_resource"
	case "exitplanmode":
		return toolKind, "exit_plan_mode"
	case "run_shell_command":
		return shellKind, name
	case "read_file", "list_files", "glob", "grep":
		return readKind, name
	case "write_file", "edit_file", "apply_patch", "notebook_edit":
		return writeKind, name
	case "web_fetch", "browser":
		return webKind, name
	case "web_search":
		return searchKind, name
	case "delete_file":
		return deleteKind, name
	}
	if slices.Contains(kindNames(), name) {
		return kind(name), ""
	}
	return "", ""
}

// Split cuts a list of rules at the commas and spaces outside brackets.
func Split(list string) []string {
	var rules []string
	start := 0
	depth := 0
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list) || depth == 0 && strings.IndexByte(", \t\r\n", list[i]) >= 0:
			if i > start {
				rules = append(rules, list[start:i])
			}
			start = i + 1
		case list[i] == '\\' && i+1 < len(list):
			i++
		case list[i] == '(':
			depth++
		case list[i] == ')':
			depth--
		}
	}
	return rules
}

// Parse reads an entry's rules, against this policy's tools and folders,
// without adding them. An error names the entry's source.
func (p *Policy) Parse(entry Entry) ([]Rule, error) {
	texts := Split(entry.Text)
	if len(texts) == 0 && !entry.Foreign {
		return nil, fmt.Errorf("%s: a rule is empty; write one such as shell(git push *)", entry.Source)
	}
	var rules []Rule
	for _, text := range texts {
		rule := Rule{Entry: entry, policy: p}
		rule.Text = text
		switch err := rule.parse(); {
		case err == nil:
			rules = append(rules, rule)
		case !entry.Foreign || !errors.Is(err, errNoSuchTool):
			return nil, fmt.Errorf("%s: rule %q: %w", entry.Source, text, err)
		}
	}
	return rules, nil
}

// errNoSuchTool is for a name that is too far from any of Blitz's to be a slip.
var errNoSuchTool = errors.New("no such tool")

func unknownName(name string, tools []string) error {
	names := slices.Concat(kindNames(), tools, []string{"Bash", "Edit", "WebFetch", "WebSearch"})
	if spelling.IsSlip(name, spelling.Nearest(name, names)) {
		return spelling.Unknown("name", name, names)
	}
	return fmt.Errorf("%w or kind of rule; the nearest is %q, and a command is written as shell(git push *)", errNoSuchTool, spelling.Nearest(name, names))
}

func (r *Rule) parse() error {
	name, pattern, hasPattern := strings.Cut(r.Text, "(")
	pattern, closed := strings.CutSuffix(pattern, ")")
	pattern = strings.TrimSpace(pattern)
	switch {
	case hasPattern && !closed:
		return errors.New(`it must end with ")"; put a backslash before a bracket that is part of the pattern`)
	case name == "":
		return errors.New("a name must come right before the bracket, as in shell(git push *)")
	}
	if r.kind, r.tool = meaning(name); r.kind == "" {
		if server, ok := strings.CutPrefix(name, "mcp__"); ok && !hasPattern {
			r.kind = mcpKind
			pattern = strings.Replace(server, "__", ":", 1)
			hasPattern = true
		} else if tools := r.policy.config.Tools; slices.Contains(tools, name) {
			r.kind = toolKind
			r.tool = name
		} else if r.Outcome != Allow && strings.Contains(name, "*") {
			// Taken for a tool that Blitz lacks, it would restrict nothing.
			return errors.New("a built-in tool's name cannot have a * in it; name each tool")
		} else {
			return unknownName(name, tools)
		}
	}
	switch {
	case !hasPattern || pattern == "*" && !r.kind.isPath():
		r.all = true
		return nil
	case pattern == "":
		return fmt.Errorf("the brackets are empty; for every call write %s alone", name)
	case r.kind == toolKind:
		return fmt.Errorf("%s takes no pattern; write its name alone", name)
	case r.kind == shellKind:
		return r.parseCommand(pattern)
	case r.kind.isPath():
		return r.parsePath(pattern, name != strings.ToLower(name))
	}
	return r.parseName(pattern)
}

func (r *Rule) parseCommand(pattern string) (err error) {
	if r.command, err = shellscan.ParsePattern(pattern); err == nil && r.command.Compound() && r.Outcome == Allow {
		return errors.New("each command of a list or pipeline is checked by itself: give each its own rule, and a redirection a write(…) rule")
	}
	return err
}

func (r *Rule) parsePath(pattern string, claudeSpelling bool) error {
	if err := pathpolicy.CheckPattern(pattern); err != nil {
		return err
	}
	config := r.policy.config
	if pattern[0] == '~' && config.Home == "" {
		return errors.New("~ needs a home folder: set HOME, or write the whole path")
	}
	spellings := []string{pattern}
	// To Claude Code, /src starts at the project and //src at the root. People
	// mix them up, so a rule that restricts takes both meanings.
	if claudeSpelling && pattern[0] == '/' && !strings.HasPrefix(pattern, "//") {
		spellings = []string{"." + pattern}
		if r.Outcome != Allow {
			spellings = append(spellings, pattern)
		}
	}
	for _, text := range spellings {
		compiled := pathpolicy.Compile(text, config.Home, config.Roots[0])
		r.paths = append(r.paths, compiled)
		// A link in a checkout must not be able to widen what a rule allows.
		if r.Outcome != Allow || !r.policy.inRoots(compiled.Start()) {
			r.paths = append(r.paths, compiled.Resolved())
		}
	}
	r.paths = slices.Compact(r.paths)
	return nil
}

func (r *Rule) parseName(pattern string) error {
	switch r.kind {
	case webKind:
		pattern = HostName(strings.TrimPrefix(pattern, "domain:"))
		if strings.ContainsAny(pattern, "/ ") || strings.Count(pattern, ":") == 1 {
			return errors.New("give a host alone, with no scheme, port or path, as in web(*.example.com)")
		}
	case mcpKind:
		if !strings.Contains(pattern, ":") {
			pattern += ":*"
		}
	}
	r.names = spellings(r.kind, pattern)
	for _, name := range r.names {
		if _, err := path.Match(name, ""); err != nil {
			return fmt.Errorf("%q is not a valid glob: close each [, or put a backslash before it", pattern)
		}
	}
	return nil
}

// spellings returns a name, and what it stands for if it is written as for Claude Code.
func spellings(k kind, pattern string) []string {
	names := []string{pattern}
	switch k {
	case agentKind:
		for name := range strings.SplitSeq(pattern, ",") {
			name = strings.TrimSpace(name)
			names = append(names, name)
			if own := vocabulary.Agents()[strings.ToLower(name)]; own != "" {
				names = append(names, own)
			}
		}
	case mcpKind:
		// Claude Code calls a plugin's server plugin_PLUGIN_SERVER.
		if parts := strings.SplitN(pattern, "_", 3); len(parts) == 3 && parts[0] == "plugin" {
			names = append(names, parts[2])
		}
	}
	return names
}

// HostName is the form in which hosts are compared.
func HostName(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }
