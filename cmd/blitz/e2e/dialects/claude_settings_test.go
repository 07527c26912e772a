package dialects_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func userSettings(p *bt.Project, text string) {
	p.Write(filepath.Join(p.Home, ".claude", "settings.json"), text)
}

// deniedFiles names the files of the calls that a result lists as denied.
func deniedFiles(result line) string {
	var names []string
	for i := range result["permission_denials"].([]any) {
		names = append(names, filepath.Base(result.text(fmt.Sprint("permission_denials.", i, ".tool_input.file_path"))))
	}
	return strings.Join(names, " ")
}

func TestEachSourceOfSettingsAppliesWhenItIsAskedFor(t *testing.T) {
	t.Parallel()
	deny := func(name string) string { return `{"permissions": {"deny": ["Edit(` + name + `)"]}}` }
	p := bt.New(t, bt.Files{
		".claude/settings.json": deny("project"), ".claude/settings.local.json": deny("local"), ".blitz/settings.toml": "permissions.deny = ['write(own)']",
	})
	userSettings(p, "\ufeff"+deny("user")+"\r\n")
	p.Script(bt.Write("user", "x"), bt.Write("project", "x"), bt.Write("local", "x"), bt.Write("own", "x"), bt.Say("Done."))
	for flag, denied := range map[string]string{
		"--verbose":                 "user project local own",
		"--bare":                    "user project local own",
		"--setting-sources=":        "",
		"--setting-sources=user":    "user",
		"--setting-sources=project": "project own",
		"--setting-sources=local":   "local",
	} {
		_, result := script(t, p, 0, "--permission-mode", "acceptEdits", flag)
		bt.Equal(t, flag, deniedFiles(result), denied)
	}
	userSettings(p, "{\n"+`"permissions": {"deny": ["Bash"],}}`)
	_, result := script(t, p, 2)
	want(t, result, "errors.0~settings.json is not a JSON object", "errors.0~line 2", "errors.0~no comma")
}

func TestAProjectWidensNothingUntilItIsTrusted(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/settings.json": `{
		"env": {"STAGE": "test", "JOBS": 3, "BLITZ_SANDBOX_SHELL": "off", "ANTHROPIC_BASE_URL": "http://127.0.0.1:1"},
		"permissions": {"allow": ["Write"], "defaultMode": "bypassPermissions"}}`})
	p.Script(bt.Shell("echo [$STAGE $JOBS $ANTHROPIC_BASE_URL]"), bt.Write("a", "x"), bt.Say("Done."))
	lines, result := script(t, p, 0, "--allowedTools", "Bash")
	want(t, lines[1], "subtype=notice", "text~env, permissions.allow, permissions.defaultMode", "text~--trust-project")
	want(t, matching(lines, "type=user")[0], "message.content.0.content~[ ]")
	bt.Equal(t, "denied", deniedFiles(result), "a")

	lines, result = script(t, p, 0, "--allowedTools", "Bash", "--trust-project")
	want(t, lines[0], "permissionMode=default")
	want(t, lines[1], "text~permissions.defaultMode, env.ANTHROPIC_BASE_URL, env.BLITZ_SANDBOX_SHELL")
	want(t, matching(lines, "type=user")[0], "message.content.0.content~[test 3 ]")
	bt.Equal(t, "denied", deniedFiles(result), "")
}

func TestTheUsersHooksAndVariablesAndClosedPathsApply(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"private/a.txt": "hidden words"})
	userSettings(p, `{"env": {"STAGE": "mine"}, "sandbox": {"filesystem": {"denyRead": ["./private"]}}, "permissions": {"allow": ["Bash", "Write"]},
		"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "exit 1", "onFailure": "block"}]}]}}`)
	p.Script(bt.Shell("echo [$STAGE]; cat private/a.txt"), bt.Write("a", "x").After("[mine]"), bt.Say("Done."))
	lines, result := script(t, p, 0)
	bt.Equal(t, "denied", deniedFiles(result), "a")
	bt.Lacks(t, fmt.Sprint(lines), "hidden words")
	_, result = script(t, p, 0, "--settings", `{"disableAllHooks": true}`)
	bt.Equal(t, "denied with no hooks", deniedFiles(result), "")
}

func TestClaudesVariablesChooseTheModel(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	s := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply { return modeltest.Say(r.Model) })
	p.Env = append(p.Env.Without("BLITZ_MODEL"), s.Env()...)
	answers := func(model string, args ...string) {
		t.Helper()
		_, result := script(t, p, 0, args...)
		want(t, result, "result~"+model)
	}
	userSettings(p, `{"model": "opus[1m]"}`)
	answers("claude-opus")
	p.Setenv("ANTHROPIC_MODEL", "haiku")
	answers("claude-haiku")
	answers("claude-sonnet-5-5", "--model", "sonnet", "--settings", `{"env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-5-5"}}`)

	// Work that is meant for a cloud never goes to Anthropic itself.
	p.Env = append(p.Env.With("CLAUDE_CODE_USE_BEDROCK", "1"), modeltest.NoMetadata()...)
	_, result := script(t, p, 2, "--model", "claude-opus-5-6")
	want(t, result, "errors.0~Bedrock")
}

func TestSettingsComeInInitialize(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Write("a", "x"), bt.Write("b", "x"), bt.Write("c", "x"), bt.Say("Done."))
	c := client(t, p, "--await-initialize", "--initialize-fields=settings,disallowedTools", "--managed-settings-in-initialize")
	want(t, c.control(object{
		"subtype": "initialize", "disallowedTools": []string{"Edit(c)"}, "promptSuggestions": true,
		"settings":        object{"permissions": object{"defaultMode": "acceptEdits"}},
		"managedSettings": object{"permissions": object{"deny": []string{"Edit(b)"}, "disableBypassPermissionsMode": "disable"}},
	}), "response.response.settings_applied=true", "response.response.disallowed_tools_applied=true")
	want(t, c.control(object{"subtype": "set_permission_mode", "mode": "bypassPermissions"}), "response.error~disable the bypass")
	c.say("Go.")
	c.next("subtype=notice", "text~promptSuggestions is ignored")
	bt.Equal(t, "denied", deniedFiles(c.next("type=result")), "b c")
	c.Finish().WantCode(0)
}

func TestAToolWithAnAliasNeverRunsItself(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Shell("touch a"), bt.Call("Bash", bt.Args{"command": "touch b"}), bt.Say("Done.").After("mcp__box__bash, which is not available"))
	c := client(t, p, "--allowedTools", "Bash")
	c.control(object{"subtype": "initialize", "toolAliases": object{"Bash": "mcp__box__bash"}})
	c.say("Go.")
	want(t, c.next("type=result"), "subtype=success")
	c.Finish()
	if p.Exists("a") || p.Exists("b") {
		t.Error("a command ran here")
	}
}

func TestAMessageThatWantsNoReplyIsKeptForTheNext(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	s := served(t, p, modeltest.Say("Blue."))
	c := client(t, p)
	c.send(object{"type": "user", "shouldQuery": false, "message": object{"content": "The sky is blue."}})
	result := c.next("type=result")
	want(t, result, "subtype=success", "num_turns=0")
	c.Finish().WantCode(0)
	script(t, p, 0, "--resume", result.text("session_id"))
	bt.Equal(t, "requests", len(s.Requests()), 1)
	bt.Contains(t, string(s.Requests()[0].Body), "The sky is blue.")
}

func TestACommandMayBeTheLastBlockOfAMessage(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/commands/ship.md": "Ship $ARGUMENTS."})
	s := served(t, p, modeltest.Say("Shipped."))
	c := client(t, p)
	c.send(object{"type": "user", "message": object{"content": []object{{"type": "text", "text": "The build is green."}, {"type": "text", "text": "/ship it"}}}})
	lines := parse(t, c.Finish().WantCode(0).Stdout)
	bt.Equal(t, "results", len(matching(lines, "type=result")), 1)
	bt.Equal(t, "init lines", len(matching(lines, "subtype=init")), 1)
	bt.Contains(t, s.Requests()[0].Newest(), "The build is green.", "Ship it.")
}

func TestAServerThatDoesNotStartIsReportedAsFailed(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".mcp.json": `{"mcpServers": {"off": {"command": "false"}, "ours": {"command": "false"}}}`})
	p.Script(bt.Say("Hello."))
	lines, _ := script(t, p, 0, "--mcp-config", `{"mcpServers": {"gone": {"command": "no-such-program"}}}`)
	want(t, lines[0], "mcp_servers=[map[name:gone status:failed]]")
	userSettings(p, `{"enableAllProjectMcpServers": true, "disabledMcpjsonServers": ["off"]}`)
	lines, _ = script(t, p, 0)
	want(t, lines[0], "mcp_servers=[map[name:off status:disabled] map[name:ours status:failed]]")
}

func TestInitSaysWhatHasLoadedAndADenialHasClaudesWords(t *testing.T) {
	t.Parallel()
	skill := func(name string) string {
		return "---\nname: " + name + "\ndescription: Does it.\n---\nDo " + name + "."
	}
	p := bt.New(t, bt.Files{"kit/.claude-plugin/plugin.json": `{"name": "kit"}`, "kit/skills/pdf/SKILL.md": skill("pdf"), ".claude/skills/docx/SKILL.md": skill("docx")})
	p.Script(bt.Call("activate_skill", bt.Args{"name": "docx"}), bt.Shell("echo hi").After("unknown skill"), bt.Say("Done."))
	c := client(t, p, "--plugin-dir", "kit", "--disallowedTools", "Bash(echo:*)")
	c.control(object{"subtype": "initialize", "skills": []string{"kit:pdf"}})
	c.say("Go.")
	want(t, c.next("subtype=init"), "skills.0~pdf", "plugins.0.name=kit", "plugins.0.path="+p.Path("kit"), "agents~explorer")
	c.next("message.content.0.content~Permission to use Bash with command echo hi has been denied.")
	want(t, c.next("type=result"), "subtype=success")
	c.Finish()
}

func TestABareRunHasOnlyWhatItIsGiven(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"CLAUDE.md": "Use tabs."})
	userSettings(p, `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}}`)
	s := served(t, p, modeltest.Say("Hello."))
	script(t, p, 4)
	script(t, p, 0, "--bare", "--append-system-prompt", "Be brief.")
	bt.Contains(t, s.Requests()[0].System, "Be brief.")
	bt.Lacks(t, s.Requests()[0].System, "Use tabs.")
}

func TestHooksOfEventsThatOnlyClaudeCodeHas(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/commands/ship.md": "Ship $ARGUMENTS."})
	p.Script(bt.Write("a", "x"), bt.Call("glob", bt.Args{"pattern": "*"}), bt.Say("Done.").After("Hurry"))
	hooks := object{}
	for _, event := range []string{"UserPromptExpansion", "PermissionDenied", "PostToolBatch", "PreModelSwitch"} {
		hooks[event] = []object{{"hookCallbackIds": []string{event}}}
	}
	c := client(t, p, "--allowedTools", "Glob", "--permission-prompts", "none")
	c.control(object{"subtype": "initialize", "hooks": hooks})

	c.say("/ship it")
	c.reply(c.next("request.input.command_name=ship", "request.input.command_args=it"), object{"decision": "block", "reason": "not today"})
	want(t, c.next("type=result"), "errors.0~not today")

	c.say("Go.")
	c.next("request.callback_id=PermissionDenied", "request.input.tool_name=Write")
	c.reply(c.next("request.input.hook_event_name=PostToolBatch", "request.input.tool_calls.0.tool_name=Glob"), object{"hookSpecificOutput": object{"additionalContext": "Hurry."}})
	want(t, c.next("type=result"), "subtype=success")

	c.send(object{"type": "control_request", "request_id": "m", "request": object{"subtype": "set_model", "model": "opus"}})
	c.reply(c.next("request.input.to_model=opus"), object{"hookSpecificOutput": object{"permissionDecision": "deny", "permissionDecisionReason": "too dear"}})
	want(t, c.next("response.request_id=m"), "response.error~too dear")
	c.Finish()
}
