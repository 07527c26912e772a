package hooks_test

import (
	"os"
	"path/filepath"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAfterAMoveAHookRunsNoProgramFromTheOldWorkspace(t *testing.T) {
	p := project(t, on("session_start", "greet || echo no greeter", "match = 'cd'"))
	p.Script(bt.Say("Done.").After("no greeter"))
	planted := p.Write("bin/greet", "#!/bin/sh\necho hello\n")
	if err := os.Chmod(planted, 0o755); err != nil {
		t.Fatal(err)
	}
	p.Setenv("PATH", filepath.Dir(planted)+string(filepath.ListSeparator)+p.Env.Get("PATH"))
	live := p.Drive()
	live.Send(&streamio.Command{Name: "cd", Args: []string{t.TempDir()}}, &streamio.User{Text: "Go on."})
	live.Finish().Want(streamio.Success)
}
