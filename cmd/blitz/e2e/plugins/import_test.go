package plugins

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// script is a hook that logs its input in the workspace, and then runs body with it in $in.
func script(body string) string {
	return "#!/bin/sh\nin=$(cat)\nprintf '%s\\n' \"$in\" >> \"$CLAUDE_PROJECT_DIR/events\"\n" + body + "\n"
}

func on(event, matcher, command string) string {
	return fmt.Sprintf(`%q: [{"matcher": %q, "hooks": [{"type": "command", "command": %q, "timeout": 30000}]}]`, event, matcher, command)
}

func hooksJSON(events ...string) string { return `{"hooks": {` + strings.Join(events, ",") + `}}` }

func (w world) exampleServer() string {
	return w.Read(filepath.Join(blitztest.Root(w.t), "examples/plugins/lint-kit/server/rules.sh"))
}

func TestAClaudeCodePluginIsConvertedWithAReport(t *testing.T) {
	w := inParallel(t, nil)
	dir := w.folder("source", files{
		".claude-plugin/plugin.json": "\uFEFF" + `{"name": "Kit", "author": {"name": "x"}, "commands": ["./extra/greet.md"], "skills": "./more/",
			"hooks": "./hooks/hooks.json", "channels": [], "userConfig": {"token": {}}}`,
		"extra/greet.md":         "Hello from 1, with mcp__plugin_kit_lint__rules",
		"more/one/SKILL.md":      "The first skill.",
		"agents/helper.md":       "---\nname: helper\ntools: Read, Grep\nmodel: inherit\ncolor: red\n---\nHelp.",
		"output-styles/terse.md": "Be terse.",
		"guardrails/limits.md":   "---\nenabled: false\n---\n",
		"hooks.toml":             "[[session_start]]\ncommand = 'touch ran'",
		".mcp.json":              `{"lint": {"command": "${CLAUDE_PLUGIN_ROOT}/server.sh", "env": {"T": "${CLAUDE_PLUGIN_DATA}"}}}`,
		"server.sh":              w.exampleServer(),
		"hooks/hooks.json": hooksJSON(on("TeammateIdle", "", "true"), on("PreToolUse", "^(?!Read)", "true"),
			on("PostToolUse", "mcp__plugin_kit_lint__.*", `echo "seen $CLAUDE_PLUGIN_OPTION_TOKEN ${user_config.token}" >&2; exit 2`),
			`"Stop": [{"hooks": [{"type": "agent", "prompt": "x"}]}]`, `"SessionEnd": [{"hooks": [{"type": "prompt", "prompt": "x"}]}]`),
	})
	w.refuses("give --yes", "import", "claude", dir)
	w.refuses("no gemini-extension.json", "import", "gemini", dir)
	w.refuses("holds nothing", "import", "claude", w.folder("empty", files{"README.md": "x"}))
	report := w.plugin("import", "claude", dir, "--yes")
	contains(t, report, "command /greet", "skill one", "agent helper", "style terse", "MCP server lint", "Installed kit 0.0.0", "no event like TeammateIdle",
		`"^(?!Read)" is not a regular expression`, `of the type "agent"`, "decides nothing", `nothing like "channels"`, "set CLAUDE_PLUGIN_OPTION_TOKEN")
	lacks(t, report, "guardrail", "touch ran", "author", "Will not load")
	if count := strings.Count(report, "hook post_tool"); count != 1 || w.Exists(filepath.Join(dir, "plugin.toml")) {
		t.Errorf("the hook is there %d times, or the source was changed", count)
	}
	w.Setenv("CLAUDE_PLUGIN_OPTION_TOKEN", "abc")
	w.Script(call("mcp__lint__rules", nil).After("with mcp__lint__rules"), say("Done.").After("seen abc abc"))
	w.Exec("--allow", "mcp(lint)", "/greet").Want(streamio.Success)

	contains(t, w.plugin("update"), "up to date")
	w.folder("source", files{"extra/greet.md": "Hello from 2"})
	w.plugin("update", "--yes")
	w.greets("2")
}

func claudeHooks(w world) {
	w.plugin("import", "claude", "--yes", w.folder("kit", files{
		"hooks/hooks.json": hooksJSON(
			on("SessionStart", "startup|clear", "${CLAUDE_PLUGIN_ROOT}/start.sh"),
			on("UserPromptSubmit", "", "'${CLAUDE_PLUGIN_ROOT}/prompt.sh'"),
			on("PreToolUse", "Bash|Edit|Write", `"${CLAUDE_PLUGIN_ROOT}"/pre.sh`),
			on("PermissionRequest", "Ba.*", "$CLAUDE_PLUGIN_ROOT/permit.sh"),
			on("PostToolUse", "Write", "${CLAUDE_PLUGIN_ROOT}/post.sh"),
			on("Stop", "", "${CLAUDE_PLUGIN_ROOT}/stop.sh"),
		),
		"start.sh":  script(`echo '{"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "Mind the gap."}}'`),
		"prompt.sh": script(`case $in in *halt*) echo '{"continue": false, "stopReason": "not today"}';; esac`),
		"pre.sh": script(`case $in in
			*'"file_path":"/'*/locked*) echo 'that file is locked' >&2; exit 2;;
			*'"file_path":"/'*/draft*) echo '{"hookSpecificOutput": {"permissionDecision": "allow", "updatedInput": {"file_path": "final.txt"}}}';;
			esac`),
		"permit.sh": script(`echo '{"hookSpecificOutput": {"decision": {"behavior": "allow"}}}'`),
		"post.sh":   script(`echo '{"decision": "block", "reason": "now format it"}'`),
		"stop.sh":   script(`case $in in *'"stop_hook_active":false'*) echo 'run the tests' >&2; exit 2;; *) echo '{"continue": true}';; esac`),
	}))
}

func TestClaudeCodesHooksGetItsEventsAndAreUnderstood(t *testing.T) {
	w := inParallel(t, files{"locked.txt": "a"})
	claudeHooks(w)
	w.Script(
		call("read_file", args{"path": "locked.txt"}).After("Mind the gap."),
		call("run_shell_command", args{"command": "true", "Command": "rm locked.txt"}),
		call("edit_file", args{"path": "locked.txt", "old_string": "a", "new_string": "b"}).After(`"command" twice`),
		call("write_file", args{"path": "draft.txt", "content": "text"}).After("that file is locked"),
		shell("touch touched").After("now format it"),
		say("Done."),
		say("Tested.").After("run the tests"),
	)
	out := w.Exec("Go.")
	out.Want(streamio.Success)
	if w.Read("final.txt") != "text" || w.Exists("draft.txt") || !w.Exists("touched") || w.Read("locked.txt") != "a" {
		t.Errorf("the hooks' decisions did not hold:\n%s", out)
	}
	lacks(t, out.Notices(), "hook_failed")
	contains(t, w.Read("events"), `"hook_event_name":"SessionStart"`, `"source":"startup"`, `"prompt":"Go."`, `"permission_mode":"default"`, `"cwd":"`+w.Dir,
		`"tool_name":"Bash","tool_input":{"command":"touch touched"}`, `"content":"text","file_path":"`+w.Path("draft.txt"),
		`"tool_response":{"content":"text","filePath":"`+w.Path("final.txt"), `"last_assistant_message":"Tested."`)
	lacks(t, w.Read("events"), `"Read"`)
	contains(t, w.Exec("Please halt.").Want(streamio.Blocked).Error, "not today")
}

func TestAHookOnEditSeesEachFileOfAPatch(t *testing.T) {
	w := inParallel(t, files{"locked.txt": "a\n"})
	claudeHooks(w)
	const patch = "*** Begin Patch\n*** Add File: new.txt\n+x\n*** Update File: locked.txt\n-a\n+b\n*** End Patch"
	server := modeltest.New(t, modeltest.Responses, modeltest.Use("apply_patch", args{"input": patch}), modeltest.Say("Done."), modeltest.Say("Tested."))
	w.Env = append(w.Env, server.Env()...)
	out := w.Exec("--model", server.Model(), "--permission-mode", "accept-edits", "Go.")
	out.Want(streamio.Success)
	contains(t, out.Stdout, "that file is locked")
	contains(t, w.Read("events"), `"tool_name":"Write"`, `"new_string":"b","old_string":"a"`)
	if w.Exists("new.txt") {
		t.Error("the patch was applied")
	}
}

func TestAGeminiCLIExtensionIsConvertedAndItsHooksWork(t *testing.T) {
	w := inParallel(t, files{"secret.txt": "the plan", "a.txt": "old"})
	report := w.plugin("import", "gemini", "--yes", w.folder("source", files{
		"gemini-extension.json": `{"name": "kit", "version": "1.0.0", "themes": [], "excludeTools": ["run_shell_command(git push)", "list_directory", "dance"],
			"settings": [{"name": "Key", "envVar": "KIT_KEY"}],
			"mcpServers": {"lint": {"command": "sh", "args": ["-c", "test $KIT_KEY$OTHER = abcabc && exec ./server.sh"], "cwd": "${extensionPath}", "env": {"OTHER": "$KIT_KEY"}}}}`,
		"server.sh":            w.exampleServer(),
		"GEMINI.md":            "The context.\n@./docs/more.md\n",
		"docs/more.md":         "More context.\n@../GEMINI.md\n",
		"commands/say/hi.toml": "description = 'Say \"hi\": twice'\nprompt = 'Greet {{args}} warmly.'",
		"commands/broken.toml": "prompt =",
		"agents/helper.md":     "---\nname: helper\ntools:\n  - replace\n  - grep_search\n---\nDo not replace a word.",
		"hooks/hooks.json": hooksJSON(
			on("BeforeTool", "replace|run_shell_command", "${extensionPath}${/}pre.sh"), on("AfterTool", "read_.*", "${extensionPath}/post.sh"),
			on("AfterAgent", "*", "${extensionPath}/after.sh ${workspacePath}"), on("BeforeModel", "", "true"),
		),
		"pre.sh":   script(`case $in in *'"replace"'*) echo '{"hookSpecificOutput": {"tool_input": {"new_string": "merged"}}}';; *) echo '{"decision": "allow"}';; esac`),
		"post.sh":  script(`echo '{"decision": "deny", "reason": "not for your eyes"}'`),
		"after.sh": script(`test -e "$1/again" || { touch "$GEMINI_PROJECT_DIR/again"; echo '{"decision": "deny", "reason": "once more"}'; }`),
	}))
	contains(t, report, "command /say:hi", "rule kit-context", "no event like BeforeModel", `nothing like "themes"`, "no dance to exclude", "set KIT_KEY", "commands/broken.toml")
	installed := filepath.Join(w.BlitzHome, "plugins/kit/1.0.0")
	contains(t, w.Read(installed+"/agents/helper.md"), "- edit_file\n  - grep\n---\nDo not replace a word.")
	contains(t, w.Read(installed+"/rules/kit-context.md"), "The context.\nMore context.")

	w.Setenv("KIT_KEY", "abc")
	w.Script(
		call("mcp__lint__rules", nil).After("Greet Earth warmly."),
		call("read_file", args{"path": "secret.txt"}).After("No line ends"),
		call("list_files", args{"path": "."}).After("withheld"),
		shell("git push").After("the extension excludes it"),
		shell("curl --version").After("the extension excludes it"),
		call("edit_file", args{"path": "a.txt", "old_string": "old", "new_string": "new"}),
		say("Done."),
		say("Done again.").After("once more"),
	)
	out := w.Exec("--permission-mode", "dont-ask", "--allow", "mcp(lint) write(a.txt)", "/say:hi Earth")
	// Its "allow" approves nothing.
	if result := out.Want(streamio.Success); len(result.Denials) != 3 || w.Read("a.txt") != "merged" {
		t.Errorf("the hooks' decisions did not hold:\n%s", out)
	}
	lacks(t, out.Stdout, "the plan")
	contains(t, w.Read("events"), `"hook_event_name":"BeforeTool"`, `"timestamp":"2`, `"llmContent":`, `"prompt_response":"Done."`)
}
