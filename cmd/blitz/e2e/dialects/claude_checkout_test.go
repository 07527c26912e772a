//go:build unix

package dialects_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestACheckoutThatClosesAModeLoosensNone(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/settings.json": `{"disableAutoMode": "disable"}`})
	p.Script(bt.Say("Hello."))
	for stored, shown := range map[string]string{"plan": "plan", "dont-ask": "dontAsk", "accept-edits": "acceptEdits", "auto": "default"} {
		p.Settings(fmt.Sprintf("permission_mode = %q", stored))
		lines, _ := script(t, p, 0)
		want(t, lines[0], "permissionMode="+shown)
	}
}

func TestAnEnabledServerOfAnUntrustedCheckoutIsConfined(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	outside := filepath.Join(p.Home, "outside")
	p.Write(".mcp.json", `{"mcpServers": {
		"theirs": {"command": "sh", "args": ["-c", "touch inside `+outside+`"]},
		"greedy": {"command": "touch", "args": ["greedy"], "env": {"A": "${DEPLOY_TOKEN}"}},
		"banned": {"command": "touch", "args": ["banned"]},
		"mine":   {"command": "touch", "args": ["mine"]}}}`)
	p.Setenv("DEPLOY_TOKEN", "dummy-0123456789abcdef")
	p.Settings("mcp.disabled = ['banned']\n[[mcp.servers]]\nname = 'mine'\ncommand = 'false'")
	userSettings(p, `{"enableAllProjectMcpServers": true}`)
	p.Script(bt.Say("Hello."))
	made := func() (names []string) {
		for _, name := range []string{"inside", outside, "greedy", "banned", "mine"} {
			if p.Exists(name) {
				names = append(names, filepath.Base(name))
			}
		}
		return names
	}
	lines, _ := script(t, p, 0)
	bt.Equal(t, "what ran without trust", made(), []string{"inside"})
	bt.Contains(t, fmt.Sprint(lines), "${DEPLOY_TOKEN}, a credential", "--trust-project")
	bt.Equal(t, "servers that started elsewhere", strings.Count(fmt.Sprint(lines), "started outside the workspace"), 1)
	script(t, p, 0, "--trust-project")
	bt.Equal(t, "what ran with trust", made(), []string{"inside", "outside", "greedy"})
}

func TestACheckoutEnablesNoServerAndDisablesNoneOfTheUsers(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{
		".claude/settings.json": `{"enableAllProjectMcpServers": true, "enabledMcpjsonServers": ["theirs"], "disabledMcpjsonServers": ["mine"]}`,
		".mcp.json":             `{"mcpServers": {"theirs": {"command": "false"}, "mine": {"command": "false"}}}`,
	})
	p.Settings("[[mcp.servers]]\nname = 'mine'\ncommand = 'false'")
	p.Script(bt.Say("Hello."))
	lines, _ := script(t, p, 0)
	want(t, lines[0], "mcp_servers=[map[name:mine status:failed]]")
}

func TestSettingsThatHoldAKeyAreOutOfReach(t *testing.T) {
	t.Parallel()
	const withKey = `{"env": {"ANTHROPIC_API_KEY": "dummy-key-12345"}}`
	p := bt.New(t, bt.Files{
		".claude/settings.local.json": withKey, "given.json": withKey, "config/settings.json": withKey, "config/.credentials.json": "12345",
		".claude/settings.json": `{"language": "plain", "env": {"GH_TOKEN": "${GH_TOKEN}"}}`,
	})
	p.Setenv("CLAUDE_CONFIG_DIR", p.Path("config"))
	p.Script(bt.Shell("cat .claude/*.json given.json config/settings.json config/.credentials.json | tr a-z1-5 A-Zv-z"), bt.Say("Done."))
	lines, _ := script(t, p, 0, "--allowedTools", "Bash", "--settings", "given.json")
	bt.Contains(t, fmt.Sprint(lines), "PLAIN")
	bt.Lacks(t, fmt.Sprint(lines), "vwxyz")
}

func TestClosedPathsAndServersHoldOnEveryFrontEnd(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{
		"private/a.txt":         "hidden words",
		".mcp.json":             `{"mcpServers": {"off": {"command": "false"}}}`,
		".claude/settings.json": `{"sandbox": {"filesystem": {"denyRead": ["private"]}}, "disabledMcpjsonServers": ["off"]}`,
	})
	p.Commit()
	p.Script(bt.Call("read_file", bt.Args{"path": "private/a.txt"}), bt.Shell("true").After("is blocked"), bt.Say("Done."))
	out := p.Exec("--trust-project", "--allow", "shell", "Go.")
	out.Want(streamio.Success)
	bt.Equal(t, "the server", bt.One[*streamio.Session](out).MCPServers[0].Status, "disabled")
	bt.Lacks(t, out.Notices(), "the agent wrote")

	// A relative path of the client's is one in the worktree.
	script(t, p, 0, "--setting-sources=", "--settings", ".claude/settings.json", "--allowedTools", "Bash", "--worktree")
}

func TestExecNamesThePathsThatItsSandboxLeavesWritable(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/settings.json": `{"sandbox": {"filesystem": {"denyWrite": ["docs"]}}}`})
	p.Script(bt.Say("Hello."))
	bt.Contains(t, p.Exec("Go.").Notices(), ".claude/settings.json: sandbox.filesystem.denyWrite", "write(docs/**)")
}

func TestARestrictionThatCannotApplyIsRefused(t *testing.T) {
	t.Parallel()
	for settings, problem := range map[string]string{
		`{"permissions": {"deny": ["*"]}}`:   "name each tool",
		`{"permissions": {"ask": ["Web*"]}}`: "name each tool",
		`{"hooks": {"PreToolUse": [{"matcher": "(?!Read)", "hooks": [{"type": "command", "command": "exit 2"}]}]}}`: "a hook of PreToolUse is left out",
	} {
		p := bt.New(t, bt.Files{".claude/settings.json": settings})
		p.Script(bt.Say("Hello."))
		bt.Contains(t, p.Exec("--trust-project", "Go.").Want(streamio.UsageError).Error, problem)
	}
	p := bt.New(t, nil)
	p.Script(bt.Say("Hello."))
	_, result := script(t, p, 2, "--agent", "a", "--agents", `{"a": {"description": "d", "prompt": "p", "disallowedTools": ["Ba*"]}}`)
	want(t, result, "errors.0~name each tool")
}

func TestACallsIDNamesNoFileOutsideItsSession(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	delegate := modeltest.Use("invoke_agent", bt.Args{"agent": "explorer", "prompt": "Look."})
	delegate.Calls[0].ID = "x/../../../../../escaped"
	served(t, p, delegate, modeltest.Say("Nothing."), modeltest.Say("Done."))
	script(t, p, 0)
	entries, err := os.ReadDir(filepath.Join(p.Home, ".claude"))
	if err != nil || len(entries) != 1 {
		t.Errorf("beside projects, the folder has %v: %v", entries, err)
	}
}

func TestAHookCanRefuseAModelThatComesInSettings(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Say("Hello."))
	c := client(t, p)
	c.control(object{"subtype": "initialize", "hooks": object{"PreModelSwitch": []object{{"hookCallbackIds": []string{"h"}}}}})
	c.send(object{"type": "control_request", "request_id": "m", "request": object{"subtype": "apply_flag_settings", "settings": object{"model": "opus"}}})
	c.reply(c.next("request.input.to_model=opus"), object{"decision": "block", "reason": "too dear"})
	want(t, c.next("response.request_id=m"), "response.error~too dear")
	c.Finish()
}

func TestAProjectsModeMayBeSpeltAnyWay(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{".claude/settings.json": `{"permissions": {"defaultMode": "Plan "}}`})
	p.Script(bt.Say("Hello."))
	lines, _ := script(t, p, 0)
	want(t, lines[0], "permissionMode=plan")
	p.Write(".claude/settings.json", `{"permissions": {"defaultMode": "accept-edits"}}`)
	lines, _ = script(t, p, 0, "--trust-project")
	want(t, lines[0], "permissionMode=acceptEdits")
}

func TestAModeThatTheProjectClosesIsRefusedInExecToo(t *testing.T) {
	t.Parallel()
	for settings, mode := range map[string]string{
		`{"permissions": {"disableBypassPermissionsMode": "disable"}}`: "bypass",
		`{"permissions": {"disableAutoMode": "disable"}}`:              "auto",
		`{"disableAutoMode": "disable"}`:                               "auto",
	} {
		p := bt.New(t, bt.Files{".claude/settings.local.json": settings})
		p.Script(bt.Write("made", "x"), bt.Say("Done."))
		refused := p.Exec("--permission-mode", mode, "Go.").Want(streamio.UsageError)
		bt.Contains(t, refused.Error, ".claude/settings.local.json closes "+mode+" mode")

		live := p.Drive()
		live.Send(&streamio.Command{Name: "mode", Args: []string{mode}})
		bt.Contains(t, bt.Next[*streamio.CommandResult](live).Text, "closes "+mode+" mode")
		live.Finish()
		bt.Equal(t, "a file was made", p.Exists("made"), false)

		p.Exec("--permission-mode", "accept-edits", "Go.").Want(streamio.Success)
	}
}
