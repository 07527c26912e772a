package policy_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestSandboxedModeRunsWhatTheSandboxConfines(t *testing.T) {
	p := project(t, bt.Files{"vars.sh": "make_file=touch\n"})
	p.Script(
		bt.Shell(`. ./vars.sh && LEVEL=1 $make_file computed`),
		bt.Write("edited", "x"),
		bt.Write(".mcp.json", "{}"),
		bt.Shell("echo {} > .mcp.json"),
		bt.Call("web_fetch", map[string]any{"url": "http://127.0.0.1:9/"}),
		bt.Say("Done."))
	result := p.Exec("--permission-mode", "sandboxed", "Do it.").Want(streamio.Success)
	wantFiles(t, p, map[string]bool{"computed": true, "edited": true, ".mcp.json": false})
	wantDenials(t, result, "protected", "protected", "no rule allows web(")
}

func TestSandboxedModeKeepsDenyAndAskRules(t *testing.T) {
	p := project(t, nil)
	p.Settings("permission_mode = 'sandboxed'\n[permissions]\nask = ['shell(touch asked)']\ndeny = ['shell(touch denied)']")
	p.Script(bt.Shell("touch denied"), bt.Shell("touch asked"), bt.Shell("touch free"), bt.Say("Done."))
	result := p.Exec("Do it.").Want(streamio.Success)
	wantFiles(t, p, map[string]bool{"denied": false, "asked": false, "free": true})
	wantDenials(t, result, "deny rule", "ask rule")
}

func TestSandboxedModeNeedsTheSandboxItself(t *testing.T) {
	p := project(t, nil)
	p.Script(bt.Shell("touch ran"), bt.Say("Done."))
	for _, shell := range []string{"off", "external"} {
		p.Setenv("BLITZ_SANDBOX_SHELL", shell)
		result := p.Exec("--permission-mode", "sandboxed", "Do it.").Want(streamio.UsageError)
		bt.Contains(t, result.Error, "needs the sandbox, which is "+shell)
	}
	live := p.Drive()
	live.Send(&streamio.Command{Name: "mode", Args: []string{"sandboxed"}})
	if answer := bt.Next[*streamio.CommandResult](live); !answer.IsError {
		t.Errorf("the mode was switched: %s", answer.Text)
	}
	live.Finish()
	wantFiles(t, p, map[string]bool{"ran": false})
}
