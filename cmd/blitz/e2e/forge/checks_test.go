package forge_test

import (
	"testing"

	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestThePullRequestNamesTheChecksThatChanged(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		w.set("setup", `echo ready > "$TMPDIR/state"`+"\nexport STATE=$TMPDIR/state", "verify", `grep ready "$STATE"`+"\nsh check.sh", "protect", "check.sh")
		issue := w.Issue(writer, "The sum is wrong", "")
		weaken := modeltest.Use("run_shell_command", args{"command": "echo true > check.sh"})
		w.run(w.Ask(issue, writer, "@blitz fix it"), weaken, say("Done."), fix(), say("Done.")).want("success")
		contains(t, w.proposed().Body, "check files that were changed", "`check.sh`")
		contains(t, w.status(issue), "check files that were changed")
	})
}
