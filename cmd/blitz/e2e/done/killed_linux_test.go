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
