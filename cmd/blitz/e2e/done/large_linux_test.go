package done_test

import (
	"fmt"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// A workspace of this size is watched between commands, and not scanned.
func TestTheUsersEditsInALargeWorkspaceAreNotTheTurns(t *testing.T) {
	t.Parallel()
	files := blitztest.Files{}
	for i := range 2100 {
		files[fmt.Sprintf("part%d/%d", i/100, i)] = ""
	}
	p := blitztest.New(t, files)
	p.Script(
		blitztest.Shell("touch a"), blitztest.Shell("touch b"), blitztest.Shell("touch c"),
		blitztest.Shell("touch d"), blitztest.Shell("touch e"), blitztest.Say("Done."),
	)
	live := p.Drive()
	live.Send(&streamio.User{Text: "Work."})
	for _, saved := range []string{"", "", "", "part3/301", "part4/new"} {
		asked := blitztest.Next[*streamio.ApprovalRequest](live)
		if saved != "" {
			p.Write(saved, "mine")
		}
		live.Send(&streamio.Approval{ID: asked.ID, Decision: streamio.Once})
	}
	result := live.Finish().Want(streamio.Success)
	blitztest.Equal(t, "files", result.FilesChanged, []string{"a", "b", "c", "d", "e"})
}
