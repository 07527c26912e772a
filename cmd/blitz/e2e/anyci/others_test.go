package anyci_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// saveMidTurn has the user save files while the second of two commands waits for approval.
func (c clone) saveMidTurn(first, second string, saved files) {
	c.Script(shell(first), shell(second), say("Done."))
	live := c.Drive()
	live.Send(&streamio.User{Text: "Tidy up."})
	live.Send(&streamio.Approval{ID: blitztest.Next[*streamio.ApprovalRequest](live).ID, Decision: streamio.Once})
	request := blitztest.Next[*streamio.ApprovalRequest](live)
	for name, content := range saved {
		c.Write(name, content)
	}
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once})
	live.Finish().Want(streamio.Success)
}

func TestWhatTheUserSavesDuringATurnIsNotPublished(t *testing.T) {
	c := onGitHub(t, nil)
	c.saveMidTurn("echo 10 >> sum.txt", "echo 11 >> sum.txt", files{"diary.txt": "mine\n", "sum.txt": "mine\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"})
	result := decode[published](t, c.publish("--json").WantCode(0).Stdout)
	blitztest.Equal(t, "the change", []any{c.changed(result.Branch), result.Draft}, []any{"M\tsum.txt", false})
	blitztest.Lacks(t, c.forge.Git("show", result.Branch+":sum.txt"), "mine")
}

func TestEditsToTheAgentsOwnLinesMakeADraft(t *testing.T) {
	c := onGitHub(t, nil)
	c.saveMidTurn("echo a > old.txt", "echo a, b and c > old.txt", files{"old.txt": "a and b\n"})
	blitztest.Equal(t, "a draft", decode[published](t, c.publish("--json").Stdout).Draft, true)
}
