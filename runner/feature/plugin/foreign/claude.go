package foreign

import (
	"cmp"
	"regexp"
	"time"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

func claude() *Agent {
	return &Agent{
		Name: Claude, Title: "Claude Code", Manifest: ".claude-plugin/plugin.json", read: readClaude,
		events: map[hook.Name]string{
			hook.SessionStart: "SessionStart", hook.PromptSubmit: "UserPromptSubmit", hook.PreTool: "PreToolUse",
			hook.PermissionRequest: "PermissionRequest", hook.PostTool: "PostToolUse", hook.PostToolFailure: "PostToolUseFailure",
			hook.SubagentStart: "SubagentStart", hook.SubagentStop: "SubagentStop", hook.PreCompact: "PreCompact",
			hook.PostCompact: "PostCompact", hook.Notification: "Notification", hook.Stop: "Stop", hook.SessionEnd: "SessionEnd",
		},
		tools: vocabulary.Tools(),
		kinds: map[string]string{
			"cd": "other", "exit": "other", "approval_waiting": "permission_prompt", "question_waiting": "elicitation_dialog", "idle": "idle_prompt",
		},
	}
}

func readClaude(c *conversion) error {
	var options map[string]struct{}
	if err := c.take("userConfig", &options); err != nil {
		return err
	}
	option := regexp.MustCompile(`\$\{user_config\.(\w+)\}`)
	c.variables = func(text string) string {
		return option.ReplaceAllStringFunc(text, func(reference string) string {
			return "${" + optionVariable(option.FindStringSubmatch(reference)[1]) + "}"
		})
	}
	for _, name := range sortedKeys(options) {
		c.note("the option %s: Blitz does not ask for it; set %s in the environment", name, optionVariable(name))
	}
	for name, what := range map[string]string{
		"workflows": "workflows in JavaScript", "settings.json": "default settings", "bin": "programs for the PATH", "monitors": "monitors", "themes": "themes",
	} {
		if c.exists(name) {
			c.note("%s: a plugin cannot add %s", name, what)
		}
	}
	if c.exists("SKILL.md") && !c.exists("skills") && c.manifest["skills"] == nil {
		c.manifest["skills"] = []byte(`"."`)
	}
	return cmp.Or(
		c.gather("commands", "commands", "commands"), c.gather("agents", "agents", "agents"), c.gather("skills", "skills", "skills"),
		c.gather("outputStyles", "output-styles", "styles"),
		c.each("mcpServers", ".mcp.json", c.addServers),
		c.each("lspServers", ".lsp.json", c.addLanguages),
		c.each("hooks", "hooks/hooks.json", func(name string, text []byte) error { return c.addHooks(name, text, time.Second) }),
		c.dropServerPrefix(),
	)
}
