//go:build unix

package sessions_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestThePatchFollowsEveryTurnAndUndo(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"a": "a\n", "b": "b\n"})
	p.Commit()
	commands := []string{"echo 1 >> a; echo 1 > c; printf '\\0' > d", "echo 2 >> a", "echo 3 >> b; rm c", "echo a > a; mkdir c; echo 4 > c/e", "true"}
	var replies []blitztest.Reply
	for _, command := range commands {
		replies = append(replies, blitztest.Shell(command), blitztest.Say("Done."))
	}
	p.Script(replies...)
	patch := filepath.Join(t.TempDir(), "p.patch")
	live := p.Drive("--permission-mode", "bypass", "--patch", patch)
	defer live.Finish()
	// Applied to the commit, the patch must give the work tree.
	check := func() {
		t.Helper()
		p.Git("read-tree", "HEAD")
		p.Git("apply", "--cached", patch)
		patched := p.Git("write-tree")
		p.Git("add", "--all")
		blitztest.Equal(t, "the patched tree", patched, p.Git("write-tree"))
	}
	for range commands {
		turn(live, "Go.")
		check()
	}
	for _, line := range []string{"undo", "undo", "redo"} {
		command(t, live, line)
		check()
	}
	blitztest.Equal(t, "a copy", p.Exists(patch+".1"), false)
}

func TestAnotherSessionsPatchIsSetAside(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	work := func(name string, flags ...string) {
		p.Script(blitztest.Write(name, "a\n"), blitztest.Say("Done."))
		p.Exec(append(flags, "--permission-mode", "accept-edits", "--patch", "out/p.patch", "Go.")...).Want(streamio.Success)
	}
	work("first")
	work("second", "--continue")
	work("third")
	blitztest.Contains(t, p.Read("out/p.patch.1"), "b/first", "b/second")
	blitztest.Lacks(t, p.Read("out/p.patch"), "first", "second")
	blitztest.Equal(t, "a second copy", p.Exists("out/p.patch.2"), false)
}

func TestATurnFailsIfItsLastCheckpointCannotBeWritten(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Shell("touch started; until test -e go; do sleep 0.01; done; echo work > new.txt"), blitztest.Say("Done."))
	live := p.Start("exec", "--output-format", "stream-json", "--permission-mode", "bypass", "Go.")
	live.CloseInput()
	live.Until("the command starts", func() bool { return p.Exists("started") })
	store := filepath.Join(p.BlitzHome, "checkpoints")
	if err := os.RemoveAll(store); err != nil {
		t.Fatal(err)
	}
	p.Write(store, "not a folder")
	p.Write("go", "")
	blitztest.Contains(t, live.Wait().Want(streamio.Failed).Error, "cannot be recorded")
	blitztest.Equal(t, "new.txt", p.Read("new.txt"), "work\n")
}
