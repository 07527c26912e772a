package dialects_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// script runs blitz claude -p as a shell script does, and returns its lines.
func script(t *testing.T, p *bt.Project, code int, args ...string) (lines []line, result line) {
	t.Helper()
	out := p.Run(append([]string{"claude", "-p", "Go.", "--output-format", "stream-json", "--verbose"}, args...)...).WantCode(code)
	lines = parse(t, out.Stdout)
	if len(matching(lines, "type=result")) != 1 {
		t.Fatalf("want one result:\n%s", out)
	}
	return lines, lines[len(lines)-1]
}

func TestTheLinkSpeaksTheDialectAndSaysThatItIsBlitz(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Say("Hello."))
	link := filepath.Join(t.TempDir(), "blitz-claude")
	if err := os.Symlink(bt.Binary(t), link); err != nil {
		t.Skip(err)
	}
	for args, want := range map[string]string{"-v": "(Blitz)\n", "-p hi": "Hello.\n", "-p hi --output-format json": `"result":"Hello."`} {
		cmd := exec.Command(link, strings.Fields(args)...)
		cmd.Dir = p.Dir
		cmd.Env = p.Env
		output, err := cmd.Output()
		if err != nil || !strings.Contains(string(output), want) || strings.Count(string(output), "\n") != 1 || strings.Contains(string(output), "Claude Code") {
			t.Errorf("%s: %v: %s", args, err, output)
		}
	}
}

func TestCallsHaveClaudesNamesAndRulesItsSpelling(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Write("a.txt", "x"), bt.Shell("touch b"), bt.Shell("rm a.txt"), bt.Say("Done."))
	lines, result := script(t, p, 0, "--allowedTools", "Write", "Bash(touch:*),Bash(rm *)", "NoSuchTool", "--disallowedTools=Bash(rm *),NotebookEdit")
	want(t, lines[0], "subtype=init", "tools~Bash", "permissionMode=default")
	want(t, lines[1], "message.content.0.name=Write", "message.content.0.input.file_path="+p.Path("a.txt"))
	want(t, result, "subtype=success", "num_turns=4", "permission_denials.0.tool_name=Bash", "permission_denials.0.tool_input.command=rm a.txt")
	if !p.Exists("a.txt") || !p.Exists("b") {
		t.Error("the allowed calls did not run, or the denied one did")
	}
}

func TestACallThatNobodyCanApproveIsDeniedAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Write("a.txt", "x"), bt.Say("I may not.").After("nobody is there"))
	_, result := script(t, p, 0, "--allowedTools", "NotebookEdit")
	want(t, result, "subtype=success", "result=I may not.", "permission_denials.0.tool_name=Write")
	if p.Exists("a.txt") {
		t.Error("allowing one tool allowed another")
	}
}

func TestWhatCannotBeHonouredIsRefusedOrWarnedOf(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Say("Hello."))
	for reason, args := range map[string][]string{
		"--restricted":          {"--restricted"},
		"of PreToolUse":         {"--settings", `{"hooks":{"PreToolUse":[{}]}}`},
		"sandbox.filesystem":    {"--settings", `{"sandbox":{"filesystem":{"denyWrite":["x"]}}}`},
		"deniedModels":          {"--settings", `{"deniedModels":["opus"]}`},
		"permission cannot":     {"--settings", `{"permission":{"deny":["Bash"]}}`},
		"disable the bypass":    {"--settings", `{"permissions":{"disableBypassPermissionsMode":"disable"}}`, "--dangerously-skip-permissions"},
		"not a JSON object":     {"--settings", `{"model":`},
		"no such file":          {"--settings", "none.json"},
		"cannot have a *":       {"--disallowedTools", "*"},
		"above zero":            {"--max-turns", "0"},
		"--max-budget-usd must": {"--max-budget-usd", "0"},
		"needs a value":         {"--model"},
		"needs the id":          {"--resume="},
		"permission mode":       {"--permission-mode", "wild"},
		"lives in the client":   {"--mcp-config", `{"mcpServers":{"a":{"type":"sdk"}}}`},
	} {
		_, result := script(t, p, 2, args...)
		want(t, result, "is_error=true", "errors.0~"+reason, "num_turns=0")
	}
	out := p.Run("claude", "-p", "Go.", "--betas", "a", "--settings", `{"theme":"dark"}`).WantCode(0)
	bt.Contains(t, out.Stderr, "--betas is ignored", "theme is ignored")
}

func TestSettingsAndTheirSources(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"s.json": "\ufeff{\r\n\"permissions\": {\"defaultMode\": \"acceptEdits\", \"deny\": [\"Edit(b)\"]}}\r\n"})
	p.Script(bt.Write("a", "x"), bt.Write("b", "x"), bt.Say("Done."))
	script(t, p, 0, "--settings", "s.json")
	if !p.Exists("a") || p.Exists("b") {
		t.Error("the settings did not apply")
	}
	denied := func(path string, args ...string) {
		t.Helper()
		_, result := script(t, p, 0, args...)
		want(t, result, "permission_denials.0.tool_input.file_path="+path)
	}
	denied(p.Path("a"), "--settings", "s.json", "--permission-mode", "default")

	p.Settings("[permissions]\nallow = [\"write(**)\"]\n")
	denied("<nil>", "--setting-sources", "user")
	denied(p.Path("a"), "--setting-sources=")
}

func TestThePromptAndTheToolsAreTheClients(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"CLAUDE.md": "Use tabs."})
	s := served(t, p, modeltest.Say("1"), modeltest.Use("invoke_agent", bt.Args{"agent": "poet", "prompt": "Rhyme."}), modeltest.Say("A rhyme."), modeltest.Say("2"))
	script(t, p, 0, "--system-prompt=", "--disallowedTools", "Bash")
	lines, _ := script(t, p, 0, "--system-prompt", "You are a pirate.", "--append-system-prompt", "Be brief.", "--tools", "Read,Task", "--setting-sources", "user",
		"--model", "sonnet", "--agents", `{"poet":{"description":"Rhymes","prompt":"You rhyme."}}`)
	requests := s.Requests()
	bt.Contains(t, requests[0].System, "You are Blitz", "Use tabs.")
	bt.Contains(t, requests[1].System, "You are a pirate.", "Be brief.")
	bt.Lacks(t, requests[1].System, "You are Blitz", "Use tabs.")
	bt.Contains(t, requests[2].System, "You rhyme.")
	for i, r := range requests {
		if r.Offers("run_shell_command") || r.Offers("delete_file") || !r.Offers("read_file") || r.Offers("write_file") != (i == 0) {
			t.Errorf("request %d offers %v", i, r.Tools)
		}
	}
	want(t, lines[0], "model~claude-sonnet")
	if len(matching(lines, "parent_tool_use_id=call-1", "message.content.0.text=A rhyme.")) != 1 {
		t.Errorf("the sub-agent's text is not under its call: %v", lines)
	}
}

func TestASessionGetsTheGivenID(t *testing.T) {
	t.Parallel()
	const id, copied = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"
	p := bt.New(t, nil)
	p.Script(bt.Say("Hello."))
	for _, c := range []struct {
		code int
		args []string
		want string
	}{
		{0, []string{"--session-id", id}, "session_id=" + id},
		{2, []string{"--session-id", id}, "errors.0~exists already"},
		{2, []string{"-r", id, "--session-id", copied}, "errors.0~keeps its id"},
		{0, []string{"-r", id, "--fork-session", "--session-id", copied}, "session_id=" + copied},
		{0, []string{"-c"}, "session_id=" + copied},
	} {
		_, result := script(t, p, c.code, c.args...)
		want(t, result, c.want)
	}
}

func TestAWorktreeBringsBackNoSettingsThatWereLeftOut(t *testing.T) {
	t.Parallel()
	p := bt.New(t, bt.Files{"CLAUDE.md": "Use tabs."})
	p.Commit()
	s := served(t, p, modeltest.Say("Hello."))
	lines, _ := script(t, p, 0, "--worktree", "side", "--setting-sources", "user")
	want(t, lines[0], "cwd~side")
	bt.Lacks(t, s.Requests()[0].System, "Use tabs.")
}

func TestTheCapOnCallsHoldsForAStoredTurnThatGoesOn(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Call("glob", bt.Args{"pattern": "*"}), bt.Say("Done."))
	_, result := script(t, p, 3, "--max-turns", "1")
	want(t, result, "subtype=error_max_turns")
	p.Run("claude", "-p", "--continue", "--max-turns", "1").WantCode(3)
}

func TestEveryToolThatInitListsCanBeNamedInARule(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Call("stop_task", bt.Args{"id": "task-1"}), bt.Say("Done."))
	lines, _ := script(t, p, 0)
	tools := strings.Trim(lines[0].text("tools"), "[]")
	_, result := script(t, p, 0, "--allowedTools", tools, "--disallowedTools", "TaskStop")
	want(t, result, "permission_denials.0.tool_name=TaskStop")
}

func TestClaudesOwnCommandsAreNotTakenForPrompts(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	s := served(t, p, modeltest.Say("Updated."))
	bt.Contains(t, p.Run("claude", "mcp", "list").WantCode(2).Stderr, "mcp is one of Claude Code's commands")
	if len(s.Requests()) > 0 {
		t.Error("the model was asked")
	}
	p.Run("claude", "-p", "update").WantCode(0)
}

func TestNotebookEditHasClaudesArgumentsAndCanBeTakenAway(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	insert := modeltest.Use("notebook_edit", bt.Args{"path": "n.ipynb", "action": "insert", "cell": 1, "source": "x = 1"})
	s := served(t, p, insert, modeltest.Say("Done."), modeltest.Say("I cannot."))
	lines, _ := script(t, p, 0, "Start n.ipynb.", "--allowedTools", "NotebookEdit")
	want(t, lines[1], "message.content.0.name=NotebookEdit", "message.content.0.input.notebook_path="+p.Path("n.ipynb"),
		"message.content.0.input.edit_mode=insert", "message.content.0.input.new_source=x = 1")
	bt.Contains(t, p.Read("n.ipynb"), "x = 1")
	script(t, p, 0, "Change n.ipynb.", "--tools", "Read")
	if requests := s.Requests(); !requests[0].Offers("notebook_edit") || requests[2].Offers("notebook_edit") {
		t.Error("notebook_edit is not offered at first, or still is without the tool")
	}
}
