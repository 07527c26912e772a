package policy_test

import (
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAcceptEditsNeedsNoRuleForEverydayCommands(t *testing.T) {
	p := project(t, bt.Files{"old.txt": "kept\n", "check.sh": "cat docs/new.txt\n"})
	p.Script(
		bt.Shell("mkdir docs && mv old.txt docs/new.txt"),
		bt.Shell(`sh check.sh > "$TMPDIR/check.log" 2>&1; wc -c < "$TMPDIR/check.log"`),
		bt.Shell("sh other.sh").After("5"),
		bt.Say("Done."))
	result := p.Exec("--permission-mode", "accept-edits", "--verify", "sh check.sh", "Move it.").Want(streamio.Success)
	wantFiles(t, p, map[string]bool{"old.txt": false, "docs/new.txt": true})
	wantDenials(t, result, "sh other.sh")
}

func TestARuleOnReadingLetsGitShowOtherFiles(t *testing.T) {
	p := project(t, bt.Files{"app.py": "one\n", "prod.yml": "one\n"})
	p.Commit()
	p.Write("app.py", "changed code\n")
	p.Script(bt.Shell("git diff"), bt.Say("Done."))
	args := []string{"--permission-mode", "dont-ask", "--deny", "read(prod.yml)", "What changed?"}
	bt.Contains(t, p.Exec(args...).ToolOutputs()[0], "changed code")

	p.Write("prod.yml", "private words\n")
	p.Script(bt.Shell("git diff"), bt.Shell("git diff app.py"), bt.Say("Done."))
	out := p.Exec(args...)
	wantDenials(t, out.Want(streamio.Success), "git diff")
	bt.Contains(t, out.ToolOutputs()[1], "changed code")
	bt.Lacks(t, strings.Join(out.ToolOutputs(), ""), "private words")
}
