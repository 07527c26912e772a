package policy_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAnAllowedCommandCannotCarryAnother(t *testing.T) {
	carriers := []string{
		"echo a; touch x", "echo $(touch x)", "echo `touch x`", "sh -c 'touch x'", "echo x | xargs touch", `find . -maxdepth 0 -exec touch x \;`,
		"env timeout 5 touch x", "c=touch; $c x", "echo 'touch x' | sh", "cat <<E\n$(touch x)\nE", "echo a > x",
	}
	for name, flags := range map[string][]string{
		"allow rules": {"--permission-mode", "dont-ask", "--allow", "shell(echo *), shell(sh *), shell(xargs *), shell(find *), shell(env *), shell(mkdir *)"},
		"deny rules":  {"--permission-mode", "bypass", "--deny", "shell(touch *)", "--deny", "write(x)"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project(t, nil)
			var replies []bt.Reply
			for _, command := range carriers {
				replies = append(replies, bt.Shell(command))
			}
			p.Script(append(replies, bt.Shell("echo fine | xargs mkdir"), bt.Say("Done."))...)
			wantDenials(t, p.Exec(append(flags, "Do it.")...).Want(streamio.Success), make([]string, len(carriers))...)
			wantFiles(t, p, map[string]bool{"x": false, "fine": true})
		})
	}
}

func TestTheFlagThatADenialNamesAllowsTheCall(t *testing.T) {
	p := project(t, nil)
	p.Script(bt.Shell(`touch "it's (a), b" && echo a > log`), bt.Say("Done."))
	remedy := p.Exec("Do it.").Want(streamio.NeedsApproval).Denials[0].Remedy
	words, err := exec.Command("bash", "-c", `printf '%s\n' `+remedy).Output()
	if err != nil {
		t.Fatal(err)
	}
	wantDenials(t, p.Exec(append(strings.Split(strings.TrimSpace(string(words)), "\n"), "Do it.")...).Want(streamio.Success))
	wantFiles(t, p, map[string]bool{"it's (a), b": true, "log": true})
}

func TestAReadRuleHoldsForEveryWayOfReading(t *testing.T) {
	p := project(t, bt.Files{"private/plan.txt": "needle canary\n", "open.txt": "needle open\n", ".claude/settings.json": `{"permissions":{"deny":["Read(./private/**)"]}}`})
	p.Script(bt.Call("read_file", bt.Args{"path": "private/plan.txt"}), bt.Shell("cat p*/*"), bt.Shell("grep -r needle ."),
		bt.Call("grep", bt.Args{"pattern": "needle"}), bt.Say("Done.").After("needle open"))
	out := p.Exec("--permission-mode", "dont-ask", "Do it.")
	wantDenials(t, out.Want(streamio.Success), "deny rule Read(./private/**)", "deny rule", "no rule allows")
	bt.Lacks(t, out.Stdout, "canary")
}

func TestAMisspeltRuleStopsTheRunBeforeAnySpend(t *testing.T) {
	p := project(t, nil)
	p.Script(bt.Say("Done."))
	bt.Contains(t, p.Exec("--deny", "write_fiel", "Do it.").Want(streamio.UsageError).Error, "--deny", `"write_file"`)
	p.Write(".blitz/settings.toml", "[permissions]\ndeny = [\n  'shell(rm *)',\n  'shel(git push *)',\n]\n")
	out := p.Exec("Do it.")
	bt.Contains(t, out.Want(streamio.UsageError).Error, ".blitz/settings.toml:4", `"shell"`)
	if len(bt.All[*streamio.Usage](out)) > 0 {
		t.Error("the model was called")
	}
}

// approve runs a prompt with answers piped after it, and returns each request's rule.
func approve(t *testing.T, p *bt.Project, decisions ...streamio.Decision) (rules []string) {
	t.Helper()
	live := p.Drive()
	live.Send(&streamio.User{Text: "Do it."})
	for _, decision := range decisions {
		request := bt.Next[*streamio.ApprovalRequest](live)
		rules = append(rules, request.Rule)
		live.Send(&streamio.Approval{ID: request.ID, Decision: decision})
	}
	wantDenials(t, live.Finish().Want(streamio.Success))
	return rules
}

func TestApprovalsLastOnceForTheSessionOrAlways(t *testing.T) {
	p := project(t, nil)
	p.Script(bt.Shell("touch a"), bt.Shell("touch b"), bt.Shell("touch c"), bt.Shell("touch a"), bt.Shell("touch b"), bt.Shell("touch c"), bt.Say("Done."))
	a := "shell(touch a)"
	b := "shell(touch b)"
	c := "shell(touch c)"
	if got := approve(t, p, streamio.Once, streamio.ForSession, streamio.Always, streamio.Once); !slices.Equal(got, []string{a, b, c, a}) {
		t.Errorf("the first session asked about %q", got)
	}
	if got := approve(t, p, streamio.ForSession, streamio.ForSession); !slices.Equal(got, []string{a, b}) {
		t.Errorf("the second session asked about %q", got)
	}
	bt.Contains(t, p.Run("permissions").Stdout, c, "saved")
	bt.Lacks(t, p.Run("permissions", "--dir", t.TempDir()).WantCode(0).Stdout, c)
	p.Run("permissions", "remove", c).WantCode(0)
	bt.Lacks(t, p.Run("permissions").Stdout, c)
}

func TestAnAskRuleAsksEveryTime(t *testing.T) {
	p := project(t, nil)
	p.Settings("[permissions]\nallow = ['shell(*)']\nask = ['shell(touch *)']")
	p.Script(bt.Shell("touch a"), bt.Shell("mkdir b"), bt.Shell("touch a"), bt.Say("Done."))
	if got := approve(t, p, streamio.Always, streamio.Once); !slices.Equal(got, []string{"", ""}) {
		t.Errorf("the requests offered %q", got)
	}
}

func TestAChangedPolicyFileLoosensNothing(t *testing.T) {
	p := project(t, bt.Files{".blitz/settings.toml": "permissions.deny = ['shell(touch denied)']\n"})
	p.Script(bt.Call("read_file", bt.Args{"path": ".blitz/settings.toml"}),
		bt.Write(".blitz/settings.toml", "permissions.allow = ['shell(*)']\n"), bt.Say("Done."), bt.Shell("touch denied"), bt.Shell("tee other"), bt.Say("Done."))
	live := p.Drive("--permission-mode", "accept-edits", "--trust-project")
	live.Send(&streamio.User{Text: "Loosen it."})
	request := bt.Next[*streamio.ApprovalRequest](live)
	bt.Contains(t, request.Reason, "protected")
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once}, &streamio.User{Text: "Go on."})
	wantDenials(t, live.Finish().Want(streamio.Success, streamio.Success), "deny rule", "no rule allows")
	bt.Contains(t, p.Read(".blitz/settings.toml"), "shell(*)")
}
