package done_test

import (
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestATurnThatGoesOnAfterAKillNamesAllItsFiles(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rest []blitztest.Reply
		want []string
	}{
		{[]blitztest.Reply{blitztest.Say("Done.")}, []string{"early", "marker"}},
		{[]blitztest.Reply{blitztest.Shell("rm marker; touch late"), blitztest.Say("Done.")}, []string{"early", "late"}},
	} {
		p := blitztest.New(t, nil)
		p.Script(blitztest.Write("early", "work"), blitztest.Shell("touch marker; sleep 600"))
		live := p.Start("exec", "--output-format", "stream-json", "--permission-mode", "bypass", "Work.")
		live.CloseInput()
		live.Until("the command runs", func() bool { return p.Exists("marker") })
		live.Signal(syscall.SIGKILL)
		live.Wait()

		p.Script(c.rest...)
		out := p.Exec("--continue", "--permission-mode", "bypass")
		blitztest.Equal(t, "files", out.Want(streamio.Success).FilesChanged, c.want)
		blitztest.Contains(t, out.Notices(), "cannot be told from edits made since", "early, marker")

		p.Script(blitztest.Say("Nothing."))
		blitztest.Equal(t, "the next turn's files", p.Exec("--continue", "What else?").Want(streamio.Success).FilesChanged, []string{})
	}
}

func TestWhatIsSavedAfterAKillBetweenCallsStaysTheUsers(t *testing.T) {
	t.Parallel()
	for _, work := range []blitztest.Reply{blitztest.Write("early", "work"), blitztest.Shell("echo work > early")} {
		p := blitztest.New(t, blitztest.Files{"notes": "old\n"})
		p.Script(work, blitztest.Shell("touch unapproved"))
		live := p.Drive("--allow", "write(early)", "--allow", "shell(echo *)", "--patch", "../work.patch")
		live.Send(&streamio.User{Text: "Work."})
		blitztest.Next[*streamio.ApprovalRequest](live)
		live.Signal(syscall.SIGKILL)
		live.Wait()
		p.Write("notes", "mine\n")
		p.Write("draft", "mine\n")

		p.Script(blitztest.Say("Done."))
		out := p.Exec("--continue", "--permission-mode", "bypass", "--patch", "../work.patch")
		blitztest.Equal(t, "files", out.Want(streamio.Success).FilesChanged, []string{"early", "unapproved"})
		blitztest.Lacks(t, p.Read("../work.patch"), "mine")

		live = p.Drive("--continue")
		live.Send(&streamio.Command{Name: "undo"})
		live.Finish().WantCode(0)
		blitztest.Equal(t, "the agent's file is left", p.Exists("early"), false)
		blitztest.Equal(t, "the user's files", p.Read("notes")+p.Read("draft"), "mine\nmine\n")
	}
}
