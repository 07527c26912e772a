//go:build unix

package plugins

import (
	"testing"

	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAHookOnEditSeesEachEditOfAList(t *testing.T) {
	w := inParallel(t, files{"open.txt": "a c\n"})
	claudeHooks(w)
	edits := []args{{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": "d"}}
	server := modeltest.New(t, modeltest.Responses, modeltest.Use("edit_file", args{"path": "open.txt", "edits": edits}), modeltest.Say("Done."), modeltest.Say("Tested."))
	w.Env = append(w.Env, server.Env()...)
	w.Exec("--model", server.Model(), "--permission-mode", "accept-edits", "Go.").Want(streamio.Success)
	contains(t, w.Read("events"), `"new_string":"b","old_string":"a"`, `"new_string":"d","old_string":"c"`)
	contains(t, w.Read("open.txt"), "b d")
}
