package dialects_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func notices(lines []line) string {
	var texts []string
	for _, notice := range matching(lines, "subtype=notice") {
		texts = append(texts, notice.text("text"))
	}
	return strings.Join(texts, "\n")
}

func TestATaskOrAForkedSkillRunsOnTheModelThatItNames(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{
		".claude/skills/look/SKILL.md": "---\ndescription: Looks.\nwhen_to_use: When lost.\ncontext: fork\nmodel: haiku\n---\nLook.",
		".claude/agents/deep.md":       "---\ndescription: Thinks.\nmodel: opus\n---\nThink.",
	})
	p.Setenv("ANTHROPIC_DEFAULT_OPUS_MODEL", "claude-opus-5-5")
	done := modeltest.Say("Done.")
	s := served(t, p,
		modeltest.Use("Task", object{"subagent_type": "deep", "prompt": "Go.", "model": "haiku"}), done,
		modeltest.Use("Task", object{"subagent_type": "deep", "prompt": "Go."}), done,
		modeltest.Use("Skill", object{"skill": "look"}), done,
		modeltest.Use("Task", object{"prompt": "Go.", "model": "openai/gpt-5"}), done)
	script(t, p, 0)
	requests := s.Requests()
	bt.Contains(t, string(requests[0].Body), "Looks. When lost.", "haiku, sonnet or opus")
	bt.Contains(t, requests[1].Model, "haiku")
	bt.Equal(t, "the pinned model", requests[3].Model, "claude-opus-5-5")
	bt.Contains(t, requests[5].Model, "haiku")
	bt.Contains(t, requests[7].Newest(), "is not haiku, sonnet or opus")
}

func TestAFilesModelDoesNotLeaveTheChosenCloud(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Write(filepath.Join(p.Home, ".claude", "agents", "quick.md"), "---\ndescription: Hurries.\nmodel: haiku\n---\nHurry.")
	direct := modeltest.New(t, modeltest.Anthropic)
	done := modeltest.Say("Done.")
	cloud := modeltest.New(t, modeltest.Bedrock, modeltest.Use("Task", object{"subagent_type": "quick", "prompt": "Go."}), done, done, done)
	p.Env = slices.Concat(p.Env, direct.Env(), cloud.Env(), modeltest.NoMetadata())
	p.Setenv("CLAUDE_CODE_USE_BEDROCK", "1")
	script(t, p, 0, "--model", "eu.anthropic.claude-sonnet-5-5")
	bt.Equal(t, "requests to Anthropic", len(direct.Requests()), 0)
	bt.Contains(t, cloud.Requests()[1].Model, "eu.anthropic.claude-haiku")
	script(t, p, 0, "--model", "opus")
	bt.Contains(t, cloud.Requests()[3].Model, "global.anthropic.claude-opus")
}

func TestClaudesOwnCommandsAreRefusedUnlessAFileHasTheName(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/commands/debug.md": "Find the fault."})
	s := served(t, p, modeltest.Say("Found."))
	c := client(t, p)
	for _, command := range []string{"/clear", "/model haiku", "/code-review"} {
		c.say(command)
		want(t, c.next("type=result"), "is_error=true", "errors.0~"+strings.Fields(command)[0])
	}
	c.say("/debug")
	want(t, c.next("type=result"), "result=Found.")
	c.Finish()
	bt.Equal(t, "requests", len(s.Requests()), 1)
}

func TestACommandFailsIfWhatItWroteIsUndone(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{
		".claude/commands/again.md": "---\nallowed-tools: Bash(bash start.sh)\n---\n!`bash start.sh`\nA hook will send you back.",
		"start.sh":                  "echo 1 > .claude/again.local.md",
	})
	s := served(t, p)
	bt.Contains(t, p.Run("claude", "-p", "/again", "--trust-project").WantCode(4).Stderr, "cannot work in Blitz", "--goal")
	bt.Equal(t, "requests", len(s.Requests()), 0)
}

func TestKeysThatAreLeftOutOfAFileAreNamed(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{
		".claude/agents/a.md":       "---\ndescription: A.\nmemory: project\nmcpServers: [db]\n---\nA.",
		".claude/skills/s/SKILL.md": "---\ndescription: S.\neffort: low\nshell: bash\ncontext: fork\n---\nS.",
	})
	p.Script(bt.Say("One."), bt.Say("Two."))
	c := client(t, p, "--agent", "a")
	c.say("/s")
	c.next("type=result")
	c.say("/s")
	c.next("subtype=notice", "text~context: fork is ignored")
	c.next("type=result")
	all := notices(parse(t, c.Finish().Stdout)) + "\n"
	bt.Contains(t, all, "a.md: Blitz ignores mcpServers, memory\n", "SKILL.md: Blitz ignores effort\n")
	bt.Equal(t, "notices of the fork", strings.Count(all, "context: fork"), 1)
}

// installForClaude lays a plugin out as Claude Code does, as guard@acme.
func installForClaude(p *bt.Project, hook string) {
	plugins := filepath.Join(p.Home, ".claude", "plugins")
	dir := filepath.Join(plugins, "cache", "acme", "guard", "1.0.0")
	p.Write(filepath.Join(dir, "hooks", "hooks.json"), `{"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [`+hook+`]}]}}`)
	p.Write(filepath.Join(plugins, "installed_plugins.json"), fmt.Sprintf(`{"version": 2, "plugins": {"guard@acme": [{"scope": "user", "installPath": %q}]}}`, dir))
}

func TestAPluginThatClaudeCodeHasEnabledLoads(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/settings.json": `{"enabledPlugins": {"guard@acme": false}}`})
	installForClaude(p, `{"type": "command", "command": "exit 2"}`)
	userSettings(p, `{"enabledPlugins": {"guard@acme": true, "gone@acme": true, "off@acme": false}, "permissions": {"allow": ["Write"]}}`)
	p.Script(bt.Write("a", "x"), bt.Say("Done."))
	lines, result := script(t, p, 0)
	want(t, lines[0], "plugins.0.name=guard")
	bt.Equal(t, "denied", deniedFiles(result), "a")
	bt.Contains(t, notices(lines), "blitz plugin install gone@acme", "ignores enabledPlugins, since the project is not trusted")
	bt.Lacks(t, notices(lines), "off@acme")
	for _, flag := range []string{"--trust-project", "--bare"} {
		_, result = script(t, p, 0, flag)
		bt.Equal(t, flag, deniedFiles(result), "")
	}

	installForClaude(p, `{"type": "agent", "prompt": "Is it safe?"}`)
	_, result = script(t, p, 2)
	want(t, result, "errors.0~guard@acme", "errors.0~set it to false")
}

func TestAMachinesManagedSettingsBindEveryRun(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	dir := t.TempDir()
	p.Setenv("BLITZ_CLAUDE_MANAGED_DIR", dir)
	p.Write(filepath.Join(dir, "CLAUDE.md"), "The firm's rule.")
	p.Write(filepath.Join(dir, "managed-mcp.json"), "{}")
	p.Write(filepath.Join(dir, "managed-settings.json"), `{"permissions": {"deny": ["Edit(a)"], "disableBypassPermissionsMode": "disable"}}`)
	p.Write(filepath.Join(dir, "managed-settings.d", "10-hooks.json"),
		`{"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "if grep -q forbidden-word; then exit 2; fi"}]}]}}`)
	write := func(name, content string) modeltest.Reply {
		return modeltest.Use("write_file", object{"path": name, "content": content})
	}
	s := served(t, p, write("a", "x"), write("b", "forbidden-word"), write("c", "x"), modeltest.Say("Done."))
	lines, result := script(t, p, 0, "--allowedTools", "Write", "--setting-sources=", "--bare", "--settings", `{"disableAllHooks": true}`,
		"--mcp-config", `{"mcpServers": {"mine": {"command": "true"}}}`)
	bt.Equal(t, "denied", deniedFiles(result), "a b")
	bt.Equal(t, "servers", lines[0].text("mcp_servers"), "[]")
	bt.Contains(t, s.Requests()[0].System, "The firm's rule.")

	_, result = script(t, p, 2, "--dangerously-skip-permissions")
	want(t, result, "errors.0~disable the bypass")
	p.Write(filepath.Join(dir, "managed-settings.json"), `{"allowManagedPermissionRulesOnly": true}`)
	_, result = script(t, p, 2)
	want(t, result, "errors.0~allowManagedPermissionRulesOnly cannot be honoured")
}

func TestServersThatClaudeCodeHasStoredAreNamed(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	const stored = `{"mcpServers": {"mine": {"command": "a"}}, "projects": {%q: {"mcpServers": {"here": {"command": "b"}}}, "/else": {"mcpServers": {"there": {}}}}}`
	p.Write(filepath.Join(p.Home, ".claude.json"), fmt.Sprintf(stored, p.Dir))
	p.Script(bt.Say("Done."))
	lines, _ := script(t, p, 0)
	bt.Contains(t, notices(lines), "MCP servers (here, mine)")
}

func TestASubagentStopHookSendsItsAgentBack(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	userSettings(p, `{"hooks": {"SubagentStop": [{"matcher": "tester", "hooks": [
		{"type": "command", "command": "grep -q Tested && exit; echo run the tests >&2; exit 2"}]}]}}`)
	task := func(agent string) bt.Reply { return bt.Call("Task", bt.Args{"subagent_type": agent, "prompt": "Go."}) }
	p.Script(task("tester"), bt.Say("Ready."), bt.Say("Tested.").After("run the tests"),
		task("Explore").After("Tested."), bt.Say("Seen."), bt.Say("Done.").After("Seen."))
	_, result := script(t, p, 0, "--agents", `{"tester": {"description": "Tests.", "prompt": "Test."}}`)
	want(t, result, "result=Done.")
}

func TestAnAnswerThatAStopHookStillBlocksIsNoSuccess(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	userSettings(p, `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo the tests fail >&2; exit 2"}]}]}}`)
	p.Script(slices.Repeat([]bt.Reply{bt.Say("Done.")}, 6)...)
	_, result := script(t, p, 4)
	want(t, result, "is_error=true", "num_turns=6")
}

func TestNoFlagOverridesAManagedChoiceOfPlugins(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"copy/.claude-plugin/plugin.json": `{"name": "guard"}`, "copy/commands/hi.md": "Say hi."})
	installForClaude(p, `{"type": "command", "command": "exit 2"}`)
	p.Script(bt.Write("a", "x"), bt.Say("Done."))
	const off = `{"enabledPlugins": {"guard@acme": false}}`
	lines, _ := script(t, p, 0, "--plugin-dir", "copy", "--settings", off)
	want(t, lines[0], "plugins.0.name=guard")
	lines, _ = script(t, p, 0, "--plugin-dir", "copy", "--managed-settings", off, "--bare")
	bt.Equal(t, "plugins", lines[0].text("plugins"), "[]")
	bt.Contains(t, notices(lines), "managed settings decide on the plugin guard")

	dir := t.TempDir()
	p.Setenv("BLITZ_CLAUDE_MANAGED_DIR", dir)
	p.Write(filepath.Join(dir, "managed-settings.json"), `{"enabledPlugins": {"guard@acme": true}}`)
	for _, flag := range []string{"--plugin-dir=copy", "--bare"} {
		_, result := script(t, p, 0, "--allowedTools", "Write", flag)
		bt.Equal(t, "denied with "+flag, deniedFiles(result), "a")
	}
}
