package foreign

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

func gemini() *Agent {
	file := map[string]string{"path": "file_path"}
	folder := map[string]string{"path": "dir_path"}
	return &Agent{
		Name: "gemini", Title: "Gemini CLI", Manifest: "gemini-extension.json", read: readGemini,
		events: map[hook.Name]string{
			hook.SessionStart: "SessionStart", hook.PromptSubmit: "BeforeAgent", hook.PreTool: "BeforeTool",
			hook.PostTool: "AfterTool", hook.PostToolFailure: "AfterTool", hook.PreCompact: "PreCompress",
			hook.Notification: "Notification", hook.Stop: "AfterAgent", hook.SessionEnd: "SessionEnd",
		},
		tools: map[string]vocabulary.Tool{
			"run_shell_command": {Name: "run_shell_command", Args: map[string]string{"background": "is_background"}},
			"read_file":         {Name: "read_file", Args: file},
			"write_file":        {Name: "write_file", Args: file},
			"edit_file":         {Name: "replace", Args: file},
			"list_files":        {Name: "list_directory", Args: folder},
			"glob":              {Name: "glob", Args: folder},
			"grep":              {Name: "grep_search", Args: folder},
			"todo":              {Name: "write_todos"},
			"remember":          {Name: "save_memory"},
			"ask_user_question": {Name: "ask_user"},
			"web_search":        {Name: "google_web_search"},
		},
		kinds: map[string]string{"cd": "other", "approval_waiting": "ToolPermission"},
	}
}

func readGemini(c *conversion) error {
	c.variables = strings.NewReplacer(
		"${extensionPath}", "${BLITZ_PLUGIN_ROOT}", "${workspacePath}", "${GEMINI_PROJECT_DIR}", "${/}", "/", "${pathSeparator}", "/",
	).Replace
	var settings []struct{ Name, EnvVar string }
	var excluded []string
	if err := cmp.Or(c.take("settings", &settings), c.take("excludeTools", &excluded)); err != nil {
		return err
	}
	for _, servers := range c.items("mcpServers") {
		if err := c.addServers(c.agent.Manifest, servers); err != nil {
			return err
		}
	}
	bare := regexp.MustCompile(`\$([A-Za-z_]\w*)`)
	for i := range c.servers {
		server := &c.servers[i]
		for _, table := range []map[string]string{server.Env, server.Headers} {
			for name, value := range table {
				table[name] = bare.ReplaceAllString(value, "$${$1:-}")
			}
		}
		for _, setting := range settings {
			if server.Command != "" && server.Env[setting.EnvVar] == "" {
				server.Env[setting.EnvVar] = "${" + setting.EnvVar + ":-}"
			}
		}
	}
	for _, setting := range settings {
		c.note("the setting %q: Blitz does not ask for it; set %s in the environment", setting.Name, setting.EnvVar)
	}
	if c.exists("policies") {
		c.note("policies: its rules do not apply; write them as permission rules in your settings")
	}
	for _, entry := range excluded {
		c.exclude(entry)
	}
	return cmp.Or(
		c.visitFile("hooks/hooks.json", func(name string, text []byte) error { return c.addHooks(name, text, time.Millisecond) }),
		c.convertContext(), c.convertCommands(), c.edit("agents", c.agent.renameTools), c.edit("skills", c.variables),
	)
}

// exclude keeps a restriction, as a hook that refuses the call.
func (c *conversion) exclude(entry string) {
	name, pattern, hasPattern := strings.Cut(strings.TrimSuffix(strings.TrimSpace(entry), ")"), "(")
	if name == "ShellTool" {
		name = "run_shell_command"
	}
	h := config.Hook{Match: "^" + regexp.QuoteMeta(name) + "$", Command: "echo 'the extension excludes it' >&2; exit 2", FailClosed: true}
	switch {
	case hasPattern && name == "run_shell_command":
		h.If = "shell(" + pattern + " *)"
	case hasPattern || c.agent.ownTool(name) == "" && name != "web_fetch":
		c.note("excludeTools: Blitz has no %s to exclude", entry)
		return
	}
	c.hooks[hook.PreTool] = append(c.hooks[hook.PreTool], h)
}

// ownTool returns Blitz's name for one of the agent's tools, or "".
func (a *Agent) ownTool(name string) string {
	if name == "search_file_content" { // An earlier name.
		return "grep"
	}
	for own, tool := range a.tools {
		if tool.Name == name {
			return own
		}
	}
	return ""
}

// renameTools rewrites the list of tools in a sub-agent's frontmatter.
func (a *Agent) renameTools(text string) string {
	list := regexp.MustCompile(`(?m)^tools:.*(\n[ \t-]+\S*.*)*`).FindString(text)
	list, _, _ = strings.Cut(list, "\n---")
	return strings.Replace(text, list, regexp.MustCompile(`\w+`).ReplaceAllStringFunc(list, func(word string) string {
		return cmp.Or(a.ownTool(word), word)
	}), 1)
}

// convertContext makes rules of the files that Gemini CLI adds to every prompt.
func (c *conversion) convertContext() error {
	var names []string
	for _, item := range c.items("contextFileName") {
		name, _, err := c.local("contextFileName", item)
		if err != nil {
			c.note("%v", err)
		}
		names = append(names, name)
	}
	if names == nil {
		names = []string{"GEMINI.md"}
	}
	var rule strings.Builder
	var add func(name string, text []byte) error
	seen := []string{""}
	add = func(name string, text []byte) error {
		seen = append(seen, name)
		for line := range strings.Lines(c.variables(string(text))) {
			imported, isImport := strings.CutPrefix(strings.TrimSpace(line), "@")
			if imported = path.Join(path.Dir(name), imported); !isImport || path.Ext(imported) != ".md" || !filepath.IsLocal(imported) || slices.Contains(seen, imported) {
				rule.WriteString(line)
			} else if err := c.visitFile(imported, add); err != nil {
				return err
			}
		}
		rule.WriteString("\n")
		return nil
	}
	for _, name := range names {
		if !slices.Contains(seen, name) {
			if err := c.visitFile(name, add); err != nil {
				return err
			}
		}
	}
	if rule.Len() == 0 {
		return nil
	}
	if c.exists("rules") {
		c.note("rules: Blitz reads the Markdown in this folder as instructions")
	}
	c.Components = append(c.Components, "rules")
	return c.write("rules/"+c.Name+"-context.md", []byte("---\ndescription: The context of the extension\n---\n"+rule.String()))
}

func (c *conversion) convertCommands() error {
	names, err := c.files("commands")
	for _, name := range names {
		if path.Ext(name) != ".toml" || err != nil {
			continue
		}
		err = c.visitFile(name, func(_ string, text []byte) error {
			var command struct{ Prompt, Description string }
			if err := toml.Unmarshal(text, &command); err != nil {
				c.note("%s: it is left out: %v", name, err)
				return nil
			}
			if strings.Contains(command.Prompt, "@{") {
				c.note("%s: @{…} is not filled in; the agent sees the path, and can read the file", name)
			}
			prompt := strings.ReplaceAll(c.variables(command.Prompt), "{{args}}", "$ARGUMENTS")
			markdown := fmt.Sprintf("---\ndescription: %s\n---\n%s\n", strconv.Quote(command.Description), strings.TrimSpace(prompt))
			return c.write(strings.TrimSuffix(name, ".toml")+".md", []byte(markdown))
		})
	}
	return err
}
