package anyci_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestARequestsBodyLacksWhatAGuardrailRedacted(t *testing.T) {
	c := onGitHub(t, nil)
	token := "ghp_" + strings.Repeat("aB3x9Q", 6)
	c.Script(blitztest.Write("new.txt", "new\n"), say("I came across "+token+"."))
	c.Exec("--permission-mode", "accept-edits", "Tidy up.").Want(streamio.Success)
	c.publish().WantCode(0)
	pull := c.forge.Threads[0]
	contains(t, pull.Body, "redacted GitHub token")
	blitztest.Lacks(t, pull.Body+c.forge.Git("log", pull.Branch), "aB3x9Q")
}
