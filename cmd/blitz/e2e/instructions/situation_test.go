package instructions_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestTheFirstRequestStatesTheTermsAndTheGitStatus(t *testing.T) {
	w := newWorld(t, files{"edited.txt": "old\n", "same.txt": "same\n"})
	w.Commit()
	w.Write("edited.txt", "new\n")
	w.Write("added.txt", "new\n")
	w.succeed("--permission-mode", "accept-edits", "--allow", "shell(make *)", "--verify", "test -f same.txt", "Go.")

	first := w.request(0)
	blitztest.Contains(t, first.System, "Mode accept-edits", "shell(make *)", "`test -f same.txt`")
	conversation := strings.Join(first.Texts(modeltest.KindText), "\n")
	blitztest.Contains(t, conversation, " M edited.txt", "?? added.txt")
	blitztest.Lacks(t, conversation, "same.txt")
}
