package vocabulary

import "strings"

// Commands returns the commands and skills that are built into a headless Claude Code,
// less those that Blitz has too.
func Commands() []string {
	return strings.Fields("agents auto-mode-setup autocompact batch claude-api clear code-review color config dataviz debug deep-research doctor " +
		"effort fast fewer-permission-prompts focus goal heapdump insights list-agents loop mcp model new output-style plugin-authoring recap " +
		"reload-plugins reload-skills rename reset run run-skill-generator team-onboarding update-config usage workflow-authoring")
}
