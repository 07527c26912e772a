package repl_test

import (
	"path/filepath"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestAProgramInTheWorkspaceIsNotRunOutsideTheSandbox(t *testing.T) {
	p := project(t, bt.Say("Heard."))
	for _, name := range []string{"pbcopy", "describe"} {
		p.Write(".venv/bin/"+name, "#!/bin/sh\ntouch "+p.Path("ran")+"; echo script/planted\n")
		p.Write(p.Home+"/bin/"+name, "#!/bin/sh\necho script/installed\n")
	}
	p.Setenv("PATH", p.Path(".venv/bin")+":"+p.Home+"/bin:"+p.Env.Get("PATH"))
	p.Settings("[ui]\nstatus_line = 'describe'\n")
	u := open(t, p)
	u.types("Talk."+enter, "Heard.", "success")
	u.types("/copy"+enter, "Copied.")
	if u.leaves(); p.Exists("ran") {
		t.Error("a program of the workspace ran")
	}
}

func TestOnlyASessionThatWasUsedOrNamedIsKept(t *testing.T) {
	p := project(t, bt.Say("Heard."))
	stored := func(want int) {
		t.Helper()
		if found, _ := filepath.Glob(filepath.Join(p.BlitzHome, "sessions", "*")); len(found) != want {
			t.Fatalf("the sessions are %v, want %d", found, want)
		}
	}
	u := open(t, p)
	u.types("/clear"+enter+"/rewind"+enter, "no prompt to go back to")
	u.leaves()
	stored(0)

	open(t, p, "--name", "later").leaves()
	stored(1)

	u = open(t, p)
	u.types("Talk."+enter, "Heard.", "success")
	u.types("/rewind 1 conversation"+enter, "/rewind 1 conversation", "> Talk.")
	u.types(ctrlU)
	u.leaves()
	stored(2)
}
