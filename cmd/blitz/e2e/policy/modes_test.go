// Package policy_test holds the real binary to its modes, rules and settings.
package policy_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestScripts(t *testing.T) { bt.RunScripts(t) }

// project makes a test parallel and gives it a workspace.
func project(t *testing.T, files bt.Files) *bt.Project {
	t.Parallel()
	return bt.New(t, files)
}

func wantFiles(t *testing.T, p *bt.Project, files map[string]bool) {
	t.Helper()
	for name, want := range files {
		if p.Exists(name) != want {
			t.Errorf("%s exists: %v, want %v", name, !want, want)
		}
	}
}

func wantDenials(t *testing.T, result *streamio.Result, reasons ...string) {
	t.Helper()
	if len(result.Denials) != len(reasons) {
		t.Fatalf("the denials are %+v, want %q", result.Denials, reasons)
	}
	for i, reason := range reasons {
		bt.Contains(t, result.Denials[i].Reason, reason)
	}
}

func TestWhatEachModeLetsThroughUnattended(t *testing.T) {
	for mode, want := range map[string]struct {
		status        streamio.Status
		edit, command bool
		denials       int
	}{
		"default":     {streamio.NeedsApproval, false, false, 1},
		"acceptEdits": {streamio.Success, true, false, 2},
		"plan":        {streamio.Success, false, false, 3},
		"dont-ask":    {streamio.Success, false, false, 3},
		"bypass":      {streamio.Success, true, true, 1},
	} {
		t.Run(mode, func(t *testing.T) {
			p := project(t, bt.Files{"a.txt": "readable\n"})
			p.Script(bt.Shell("cat a.txt"), bt.Write("edited", "x").After("readable"), bt.Shell("tee ran"), bt.Write(".mcp.json", "{}"), bt.Say("Done."))
			result := p.Exec("--permission-mode", mode, "Do it.").Want(want.status)
			wantFiles(t, p, map[string]bool{"edited": want.edit, "ran": want.command, ".mcp.json": false})
			wantDenials(t, result, make([]string, want.denials)...)
		})
	}
}

func TestBypassNeedsABoundary(t *testing.T) {
	p := project(t, nil)
	p.Script(bt.Shell("touch ran"), bt.Say("Done."))
	p.Setenv("BLITZ_SANDBOX_SHELL", "off")
	bt.Contains(t, p.Exec("--permission-mode", "bypass", "Do it.").Want(streamio.UsageError).Error, "sandbox")

	live := p.Drive()
	live.Send(&streamio.Command{Name: "mode", Args: []string{"bypass"}})
	if answer := bt.Next[*streamio.CommandResult](live); !answer.IsError {
		t.Errorf("the mode was switched: %s", answer.Text)
	}
	live.Finish()
	p.Settings("permission_mode = 'bypass'")
	p.Exec("Do it.").Want(streamio.UsageError)
	wantFiles(t, p, map[string]bool{"ran": false})

	p.Setenv("BLITZ_SANDBOX_SHELL", "external")
	p.Exec("Do it.").Want(streamio.Success)
	wantFiles(t, p, map[string]bool{"ran": true})
}

func TestAutoModeAsksItsReviewerOnlyWhatNoRuleSettles(t *testing.T) {
	p := project(t, nil)
	p.Settings("[permissions]\nask = ['shell(touch asked)']\ndeny = ['shell(touch denied)']")
	p.Script(
		bt.Shell("touch good"), bt.Say("PASS: it is part of the task").After("touch good"),
		bt.Shell("touch bad"), bt.Say("FAIL: nobody asked for it"),
		bt.Shell("touch denied").After("nobody asked for it"), bt.Shell("touch asked"), bt.Write(".claude/settings.json", "{}"), bt.Shell("ls"), bt.Say("Done."))
	result := p.Exec("--permission-mode", "auto", "Do it.").Want(streamio.Success)
	wantFiles(t, p, map[string]bool{"good": true, "bad": false, "denied": false, "asked": false, ".claude": false})
	wantDenials(t, result, "nobody asked for it", "deny rule", "ask rule", "protected")
	if got := decisions(t, p); got != "auto-allow auto-deny deny deny deny allow" {
		t.Errorf("the audit log has %s", got)
	}
}
