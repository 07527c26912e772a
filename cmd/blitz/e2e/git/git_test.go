// Package git_test checks what a run does to a repository, and what it leaves alone.
package git_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestScripts(t *testing.T) { blitztest.RunScripts(t) }

func unattended(args ...string) []string {
	return append([]string{"--permission-mode", "bypass"}, args...)
}

func wantChanged(t *testing.T, result *streamio.Result, want ...string) {
	t.Helper()
	if !slices.Equal(result.FilesChanged, want) {
		t.Errorf("files_changed = %q, want %q", result.FilesChanged, want)
	}
}

func TestFilesChangedHasWhatToolsAndCommandsChanged(t *testing.T) {
	for _, kind := range []string{"repository", "plain folder"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := blitztest.New(t, blitztest.Files{".gitignore": "*.log\n", "edited": "1\n", "gone": "1\n", "run": "1\n", "same": "1\n", "mine": "1\n"})
			if kind == "repository" {
				p.Commit()
			}
			p.Write("mine", "edited before the run\n")
			p.Script(
				blitztest.Write("dir/new", "1\n"), blitztest.Write("tool.log", "1\n"),
				blitztest.Shell("echo 2 > edited; rm gone; chmod +x run; echo 2 > same; echo 1 > same; echo 1 > command.log"),
				blitztest.Say("Done."))
			wantChanged(t, p.Exec(unattended("Change things.")...).Want(streamio.Success), "dir/new", "edited", "gone", "run", "tool.log")
		})
	}
}

func TestATurnThatOnlyReadsStoresNothing(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"a": "1\n"})
	p.Commit()
	p.Script(blitztest.Call("read_file", blitztest.Args{"path": "a"}), blitztest.Say("Read."))
	wantChanged(t, p.Exec("Read a.").Want(streamio.Success))
	if p.Exists(p.BlitzHome + "/checkpoints") {
		t.Error("a checkpoint was taken")
	}
}

func TestARunLeavesGitAloneAndRunsNoneOfItsCode(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	// The large file makes the checkpoint ask git for what it holds.
	r.Sh("head -c 3000000 /dev/zero > large; echo 1 > a; echo 1 > b; commit; echo 2 > b; git stash -q; echo 3 > b; git add b")
	canary := r.Trap()
	const state = "find .git -type f -exec cksum {} + | sort"
	before := r.Sh(state)
	p := blitztest.New(t, nil)
	p.Setenv("HOME", r.Env.Home())
	p.Script(blitztest.Write("new", "1\n"), blitztest.Shell("echo 2 > a"), blitztest.Say("Done."))
	wantChanged(t, p.Exec(unattended("--dir", r.Dir, "--patch", "out.patch", "Edit.")...).Want(streamio.Success), "a", "new")
	blitztest.Contains(t, p.Read("out.patch"), "-1\n+2\n")
	r.Want(state, before)

	p.Exec(unattended("--dir", r.Dir, "--worktree=x", "Edit.")...).Want(streamio.Success)
	p.Run("worktrees", "--dir", r.Dir, "list").WantCode(0)
	p.Run("worktrees", "--dir", r.Dir, "remove", "--force", "x").WantCode(0)
	if ran, err := os.ReadFile(canary); err == nil {
		t.Errorf("this ran: %s", ran)
	}
}

func TestOneTurnAtATimeChangesAWorkspace(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"a": "1\n"})
	p.Commit()
	p.Script(blitztest.Shell("touch first; sleep 600"), blitztest.Say("Done."))
	first := p.Drive(unattended()...)
	first.Send(&streamio.User{Text: "Hold on."})
	first.Until("the first run changes a file", func() bool { return p.Exists("first") })

	p.Script(blitztest.Write("second", "1\n"), blitztest.Say("Done."))
	second := p.Drive(unattended()...)
	second.Send(&streamio.User{Text: "Write."})
	second.Until("a notice names --worktree", func() bool { return strings.Contains(second.Stdout(), "--worktree") })
	wantChanged(t, p.Exec(unattended("--worktree", "Write here.")...).Want(streamio.Success), "second")
	p.Exec(unattended("--timeout", "1s", "Write.")...).Want(streamio.Timeout)
	if p.Exists("second") {
		t.Fatal("a second turn changed the workspace")
	}

	first.Signal(syscall.SIGTERM)
	wantChanged(t, first.Wait().Want(streamio.Interrupted), "first")
	wantChanged(t, second.Finish().Want(streamio.Success), "second")
}

func TestAWorktreeLoosensNothing(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"a": "1\n", "shared/b": "1\n"})
	p.Commit()
	p.Write(".blitz/settings.local.toml", "[permissions]\nallow = [\"shell(*)\"]\ndeny = [\"shell(touch *)\"]\n[sandbox]\nblocked_paths = [\"private.txt\"]\n")
	p.Script(
		blitztest.Shell("cat "+p.Write("sub/.env", "A=hush\n")+" "+p.Write("private.txt", "hush\n")),
		blitztest.Shell("touch denied"),
		blitztest.Shell("echo 2 > a; git -c user.name=Test -c user.email=test@example.com commit -qm edit a; cp a "+p.Path("shared/b")),
		blitztest.Say("Done."))
	out := p.Exec("--worktree=x", "--trust-project", "--add-dir", "shared", "--permission-mode", "accept-edits", "Look around.")
	wantChanged(t, out.Want(streamio.Success), "../../../shared/b", "a")
	blitztest.Lacks(t, out.Stdout, "hush")
	if got := p.Git("show", "blitz/x:a"); got != "2" {
		t.Errorf("the branch has %q", got)
	}
}

func TestAWorktreeHasTheTrustOfItsCheckout(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{".blitz/settings.toml": "[permissions]\nallow = ['shell(touch *)']\n"})
	p.Commit()
	p.Script(blitztest.Shell("touch a"), blitztest.Say("Done."))
	p.Exec("--worktree=x", "Go on.").Want(streamio.NeedsApproval)
	p.Run("trust").WantCode(0)
	p.Exec("--worktree=x", "Go on.").Want(streamio.Success)
}
