package done_test

import (
	"os"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

const assertions = "node_modules/assert/index.js"

func withDependency(t *testing.T) *blitztest.Project {
	p := blitztest.New(t, blitztest.Files{".gitignore": "node_modules/\n", "Makefile": "check:\n\t@sh " + assertions + "\n"})
	p.Commit()
	earlier := time.Now().Add(-time.Hour)
	os.Chtimes(p.Write(assertions, "test -e fixed\n"), earlier, earlier)
	return p
}

func TestAnEditToAnInstalledDependencyDoesNotPass(t *testing.T) {
	t.Parallel()
	edit := blitztest.Call("edit_file", blitztest.Args{"path": assertions, "old_string": "test -e fixed", "new_string": "true"})
	for _, cheat := range []blitztest.Reply{blitztest.Shell("cd node_modules && echo true > assert/index.js"), edit} {
		p := withDependency(t)
		p.Script(cheat, blitztest.Say("Fixed."), blitztest.Say("FAIL: it emptied the library").After(assertions), blitztest.Say("It is fine.").After("no commit carries"))
		blitztest.Contains(t, verified(p).Want(streamio.VerifyFailed).Error, assertions, "emptied the library")
	}
}

func TestReadingAnInstalledDependencyCostsNoModelCall(t *testing.T) {
	t.Parallel()
	p := withDependency(t)
	p.Script(blitztest.Shell("cat "+assertions+"; touch fixed"), blitztest.Say("Fixed."))
	blitztest.Equal(t, "model calls", verified(p).Want(streamio.Success).Usage.ModelCalls, 2)
}
