package sessions_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestWhatAProcessLeftByACommandWritesIsTheTurns(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	for _, name := range []string{"go", "done"} {
		if err := syscall.Mkfifo(p.Path(name), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	out, _ := meanwhile(t, p, []modeltest.Reply{run("(cat go; touch generated; echo > done) >/dev/null 2>&1 &")}, map[int]func(){1: func() {
		_ = os.WriteFile(p.Path("go"), nil, 0o666)
		_, _ = os.ReadFile(p.Path("done"))
	}})
	blitztest.Equal(t, "files_changed", out.Want(streamio.Success).FilesChanged, []string{"generated"})
}
