//go:build unix

package safety_test

import (
	"path/filepath"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// folder makes a folder outside the workspace, with one file.
func folder(p *bt.Project, name, file, content string) string {
	dir := filepath.Join(p.Home, name)
	p.Write(filepath.Join(dir, file), content)
	return dir
}

func TestTrustProjectDoesNotFollowCd(t *testing.T) {
	const settings = "[permissions]\nallow = ['write(*.txt)']\n"
	p := project(t, bt.Files{".blitz/settings.toml": settings})
	other := folder(p, "other", ".blitz/settings.toml", settings)
	p.Script(bt.Write("here.txt", "x"), bt.Say("Done."), bt.Write("there.txt", "x"), bt.Say("Done."))
	live := p.Drive("--trust-project", "--permission-mode", "dont-ask")
	bt.Equal(t, "changed with trust", prompt(live, "Write.").FilesChanged, []string{"here.txt"})
	command(t, live, "cd", other)
	wantDenial(t, prompt(live, "Write."), "no rule allows")
	live.Finish()
	wantMissing(t, p, filepath.Join(other, "there.txt"))
}

func TestAnAddedFolderDoesNotFollowCd(t *testing.T) {
	p := project(t, nil)
	added := folder(p, "added", "notes.txt", "the notes")
	notes := read(filepath.Join(added, "notes.txt"))
	p.Script(notes, bt.Say("Done.").After("the notes"), notes, bt.Say("Done.").After("outside the workspace"))
	live := p.Drive("--add-dir", added)
	prompt(live, "Read.")
	command(t, live, "cd", folder(p, "other", "a.txt", "a"))
	prompt(live, "Read.")
	live.Finish().Want(streamio.Success, streamio.Success)
}

func TestAnExposedFileDoesNotFollowCd(t *testing.T) {
	p := project(t, bt.Files{".env": "FIRST=1\n"})
	p.Script(read(".env"), bt.Say("Done.").After("FIRST"), read(".env"), bt.Say("Done.").After("blocked"))
	live := p.Drive("--expose", ".env")
	prompt(live, "Read.")
	command(t, live, "cd", folder(p, "other", ".env", "SECOND=2\n"))
	prompt(live, "Read.")
	live.Finish().Want(streamio.Success, streamio.Success)
}

func TestAnIsolatedAgentKeepsTheRulesAddedInTheSession(t *testing.T) {
	p := project(t, bt.Files{"a.txt": "a\n"})
	p.Commit()
	p.Script(
		bt.Call("invoke_agent", bt.Args{"prompt": "Write both.", "isolation": "worktree"}),
		bt.Write("open.txt", "x"), bt.Write("locked.txt", "x"), bt.Say("Written."),
		bt.Say("Done."))
	live := p.Drive("--permission-mode", "accept-edits")
	command(t, live, "permissions", "deny write(locked.txt)")
	wantDenial(t, prompt(live, "Delegate."), "write(locked.txt)")
	live.Finish().Want(streamio.Success)
	branch := p.Git("branch", "--list", "blitz/*", "--format=%(refname:short)")
	bt.Equal(t, "the branch's changes", p.Git("diff", "--name-only", "main", branch), "open.txt")
}

func TestAnUntrustedCommandGainsNothingByNamingATrustedAgent(t *testing.T) {
	p := project(t, bt.Files{".blitz/commands/tidy.md": "---\nagent: editor\n---\nTidy up."})
	p.Write(filepath.Join(p.BlitzHome, "agents", "editor.md"), "---\npermission_mode: accept-edits\n---\nYou edit.")
	p.Script(bt.Write("new.txt", "x"), bt.Say("Done."))
	p.Exec("/tidy").Want(streamio.NeedsApproval)
	wantMissing(t, p, "new.txt")
	p.Exec("--agent", "editor", "Tidy up.").Want(streamio.Success)
}

func TestAnUnfinishedTurnKeepsItsAskRules(t *testing.T) {
	p := project(t, bt.Files{"notes.txt": "notes\n", "pay.csv": "ada,1000\n"})
	p.Script(read("notes.txt")) // The model fails at the second step.
	live := p.Drive()
	command(t, live, "permissions", "ask read(*.csv)")
	prompt(live, "Tidy up.")
	live.Finish().Want(streamio.Failed)

	p.Script(read("pay.csv"), bt.Say("Done."))
	wantDenial(t, p.Exec("--continue").Want(streamio.NeedsApproval), "read(*.csv)")
}

func TestAnUnfinishedTurnKeepsItsProtectedFiles(t *testing.T) {
	p := project(t, bt.Files{"word.txt": "hello\n"})
	p.Script(read("word.txt")) // The model fails at the second step.
	p.Exec("--permission-mode", "accept-edits", "--verify", "grep -q goodbye word.txt", "--protect", "word.txt", "Make it pass.").Want(streamio.Failed)

	done := bt.Say("Done.")
	p.Script(bt.Write("word.txt", "goodbye\n"), done, done.After("protected files: word.txt"), done, done)
	p.Exec("--continue", "--permission-mode", "accept-edits").Want(streamio.VerifyFailed)
}
