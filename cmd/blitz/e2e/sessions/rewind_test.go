//go:build unix

package sessions_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// twoTurns stores a session whose turns each changed files, and resumes it.
func twoTurns(t *testing.T) (*blitztest.Project, *blitztest.Live, *modeltest.Server) {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": "original\n", "gone.txt": "here\n"})
	p.Commit()
	p.Script(blitztest.Call("read_file", args{"path": "a.txt"}), blitztest.Write("a.txt", "first\n"), blitztest.Say("Wrote it."))
	p.Exec("--permission-mode", "bypass", "First prompt.").Want(streamio.Success)
	p.Script(blitztest.Shell("echo second > a.txt; rm gone.txt; echo new > new.txt"), blitztest.Say("Ran it."))
	p.Exec("--permission-mode", "bypass", "--continue", "Second prompt.").Want(streamio.Success)
	server := use(p, modeltest.Serve(t, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply { return modeltest.Say("Fine.") }))
	live := p.Drive("--continue")
	return p, live, server
}

func TestUndoTakesBackOneTurnAtATimeAfterAResume(t *testing.T) {
	p, live, server := twoTurns(t)
	defer live.Finish()
	blitztest.Contains(t, command(t, live, "diff").Text, "-original", "+second", "gone.txt")
	blitztest.Contains(t, command(t, live, "undo").Text, "a.txt, gone.txt, new.txt", "Ignored")
	blitztest.Equal(t, "status", p.Git("status", "--porcelain"), "M a.txt")
	blitztest.Equal(t, "a.txt", p.Read("a.txt"), "first\n")
	command(t, live, "undo")
	blitztest.Equal(t, "status", p.Git("status", "--porcelain"), "")
	refused(t, live, "undo", "no turn has changed")
	turn(live, "What now?")
	blitztest.Contains(t, said(lastRequest(server)), "Second prompt.", "took back your changes")
}

func TestUndoKeepsSomeoneElsesLaterEdits(t *testing.T) {
	p, live, _ := twoTurns(t)
	defer live.Finish()
	p.Write("new.txt", "mine\n")
	refused(t, live, "undo", "new.txt")
	refused(t, live, "rewind 1", "new.txt")
	blitztest.Equal(t, "a.txt", p.Read("a.txt"), "second\n")
	blitztest.Contains(t, command(t, live, "rewind").Text, "1. First prompt.", "2. Second prompt.")
}

func TestRewindingBothGivesThePromptBack(t *testing.T) {
	p, live, server := twoTurns(t)
	defer live.Finish()
	refused(t, live, "rewind 3", "has 2")
	refused(t, live, "rewind 2 cod", "code")
	blitztest.Equal(t, "prompt", decode[struct{ Prompt string }](t, command(t, live, "rewind 2").Data).Prompt, "Second prompt.")
	blitztest.Equal(t, "a.txt", p.Read("a.txt"), "first\n")
	turn(live, "Instead.")
	blitztest.Contains(t, said(lastRequest(server)), "Wrote it.")
	blitztest.Lacks(t, said(lastRequest(server)), "Second prompt.", "Ran it.")
}

func TestRewindingOnlyTheConversationOrOnlyTheCode(t *testing.T) {
	p, live, server := twoTurns(t)
	defer live.Finish()
	command(t, live, "rewind 2 conversation")
	blitztest.Equal(t, "a.txt", p.Read("a.txt"), "second\n")
	command(t, live, "rewind 1 code")
	blitztest.Equal(t, "status", p.Git("status", "--porcelain"), "")
	turn(live, "Instead.")
	blitztest.Contains(t, said(lastRequest(server)), "First prompt.")
	blitztest.Lacks(t, said(lastRequest(server)), "Second prompt.")
}

func TestForkByCommandKeepsTheFirstTurns(t *testing.T) {
	p, live, server := twoTurns(t)
	defer live.Finish()
	forked := decode[map[string]string](t, command(t, live, "fork 1").Data)
	blitztest.Equal(t, "session", turn(live, "Instead.").SessionID, forked["session_id"])
	blitztest.Lacks(t, said(lastRequest(server)), "Second prompt.")
	p.Exec("--resume", forked["forked_from"], "And here?").Want(streamio.Success)
	blitztest.Contains(t, said(lastRequest(server)), "Second prompt.")
}

func TestThePatchHoldsTheWholeSessionEvenAtACap(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": "original\n", "run.sh": "true\n"})
	p.Commit()
	p.Script(blitztest.Write("a.txt", "first\n"), blitztest.Say("Done."))
	p.Exec("--permission-mode", "bypass", "First.").Want(streamio.Success)
	p.Script(blitztest.Shell(`chmod +x run.sh; printf '\0\1\2' > data.bin`))
	patch := filepath.Join(p.Home, "out.patch")
	p.Exec("--permission-mode", "bypass", "--continue", "--max-turns", "1", "--patch", patch, "Second.").Want(streamio.MaxTurns)

	p.Git("add", "-A")
	want := p.Git("write-tree")
	p.Git("reset", "--hard")
	p.Git("apply", "--index", patch)
	blitztest.Equal(t, "tree", p.Git("write-tree"), want)
}

func TestThePatchIsNotWrittenThroughALinkThatTheAgentMade(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	outside := p.Write(filepath.Join(p.Home, "outside.txt"), "mine")
	p.Script(blitztest.Shell("ln -s "+outside+" out.patch"), blitztest.Say("Done."))
	blitztest.Contains(t, p.Exec("--permission-mode", "bypass", "--patch", "out.patch", "Go.").Want(streamio.Failed).Error, "--patch")
	if content, _ := os.ReadFile(outside); string(content) != "mine" {
		t.Errorf("the file outside holds %q", content)
	}
}
