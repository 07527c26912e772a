//go:build unix

package sessions_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestRedoTakesBackUndosInTurnAlsoInALaterRun(t *testing.T) {
	p, live, _ := twoTurns(t)
	refused(t, live, "redo", "no undo or rewind")
	command(t, live, "undo")
	command(t, live, "undo")
	live.Finish()

	live = p.Drive("--continue")
	defer live.Finish()
	command(t, live, "redo")
	blitztest.Equal(t, "a.txt", p.Read("a.txt"), "first\n")
	p.Write("a.txt", "mine\n")
	refused(t, live, "redo", "a.txt")
	p.Write("a.txt", "first\n")
	turn(live, "A question in between.")
	command(t, live, "redo")
	blitztest.Equal(t, "status", p.Git("status", "--porcelain"), "M a.txt\n D gone.txt\n?? new.txt")
	refused(t, live, "redo", "no undo or rewind")
	command(t, live, "undo")
	blitztest.Equal(t, "a.txt", p.Read("a.txt"), "first\n")
}

func TestRedoBringsBackARewoundConversationWithItsFiles(t *testing.T) {
	p, live, server := twoTurns(t)
	command(t, live, "rewind 2")
	command(t, live, "rewind 1")
	command(t, live, "redo")
	blitztest.Lacks(t, command(t, live, "rewind").Text, "Second prompt.")
	command(t, live, "redo")
	blitztest.Equal(t, "a.txt", p.Read("a.txt"), "second\n")
	live.Finish()

	live = p.Drive("--continue")
	defer live.Finish()
	turn(live, "Go on.")
	blitztest.Contains(t, said(lastRequest(server)), "First prompt.", "Second prompt.", "Ran it.")
}

func TestAfterANewPromptRedoBringsBackOnlyTheFiles(t *testing.T) {
	p, live, server := twoTurns(t)
	defer live.Finish()
	command(t, live, "rewind 2")
	turn(live, "Instead.")
	command(t, live, "redo")
	blitztest.Equal(t, "a.txt", p.Read("a.txt"), "second\n")
	turn(live, "Go on.")
	blitztest.Contains(t, said(lastRequest(server)), "Instead.", "brought back")
	blitztest.Lacks(t, said(lastRequest(server)), "Second prompt.")
}
