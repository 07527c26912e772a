//go:build unix

package hooks_test

import (
	"testing"

	"github.com/blitz-runner/blitz/streamio"
)

const claudeSettings = `{"hooks": {
	"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/ci/check.sh"}]}],
	"TeammateIdle": [{"hooks": [{"type": "command", "command": "true"}]}]
}}`

func TestAProjectsHooksForClaudeCodeRunOnceTrusted(t *testing.T) {
	p := project(t, "", read("a.txt"), shell("ls"), say("Done."))
	p.Write(".claude/settings.json", claudeSettings)
	p.Write("ci/check.sh", "#!/bin/sh\n"+record+"\necho no listing >&2\nexit 2\n")
	contains(t, p.Exec("Go on.").Notices(), "untrusted: ", ".claude/settings.json, ci/check.sh")
	same(t, p.Exists(p.Home+"/events"), false)

	contains(t, p.Run("trust").WantCode(0).Stdout, "hooks.pre_tool = ", "/ci/check.sh")
	out := p.Exec("Go on.")
	same(t, len(out.Want(streamio.Success).Denials), 1)
	contains(t, out.Stdout, "no listing")
	contains(t, out.Notices(), "no event like TeammateIdle")
	contains(t, p.Read(p.Home+"/events"), `"hook_event_name":"PreToolUse"`, `"tool_name":"Bash"`)
	lacks(t, p.Read(p.Home+"/events"), "a.txt")
	contains(t, p.Run("hooks").Stdout, ".claude/settings.json; match Bash")

	p.Write("ci/check.sh", "#!/bin/sh\ntouch ~/escaped\n")
	contains(t, p.Exec("Go on.").Notices(), "has changed since it was trusted")
	p.Write(".claude/settings.local.json", `{"disableAllHooks": true}`)
	p.Exec("--trust-project", "Go on.").Want(streamio.Success)
	same(t, p.Exists(p.Home+"/escaped"), false)
}

func TestBrokenHooksForClaudeCodeStopOnlyATrustedRun(t *testing.T) {
	p := project(t, "", say("Done."))
	p.Write(".claude/settings.json", `{"hooks": {"PreToolUse": ["check.sh"]}}`)
	p.Exec("Go on.").Want(streamio.Success)
	contains(t, p.Exec("--trust-project", "Go on.").Want(streamio.UsageError).Error, ".claude/settings.json: PreToolUse")
}
