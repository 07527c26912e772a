package agents_test

import (
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAnIsolatedAgentsIgnoredFilesAreNamedAndStay(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{".gitignore": "*.html\n"})
	p.Commit()
	p.Script(blitztest.Call("invoke_agent", args{"prompt": "Report.", "isolation": "worktree"}),
		blitztest.Shell("echo findings > report.html"), blitztest.Say("Wrote it."),
		blitztest.Say("Done.").After("report.html"))
	out := p.Exec("--permission-mode", "bypass", "Go on.")
	out.Want(streamio.Success)
	blitztest.Contains(t, out.Notices(), "report.html")
	p.Run("worktrees", "prune")
	reports, _ := filepath.Glob(p.Path(".blitz/worktrees/*/report.html"))
	blitztest.Equal(t, "reports", len(reports), 1)
}

func TestWorkThatCannotBeCommittedFailsTheTurnAndStays(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a.txt": "a\n"})
	p.Commit()
	p.AsOrdinaryUser()
	p.Script(blitztest.Call("invoke_agent", args{"prompt": "Work.", "isolation": "worktree"}),
		blitztest.Shell("echo work > closed.txt; chmod 0 closed.txt"), blitztest.Say("Wrote it."), blitztest.Say("Done."))
	blitztest.Contains(t, p.Exec("--permission-mode", "bypass", "Go on.").Want(streamio.Failed).Error, "could not be committed")
	kept, _ := filepath.Glob(p.Path(".blitz/worktrees/*/closed.txt"))
	blitztest.Equal(t, "files", len(kept), 1)
}
