//go:build unix

package mcp_test

import (
	"fmt"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTheUsersLauncherRunsNothingOfAnUntrustedCheckout(t *testing.T) {
	w := newWorld(t)
	w.Write("Makefile", "serve:\n\ttouch "+w.Path("ran")+"\n")
	w.Write("serve.sh", "touch "+w.Path("ran")+"\n")
	w.Script(bt.Say("Unused."))
	const server = "[[mcp.servers]]\nname = 'db'\ncommand = %q\nargs = [%q]\n"
	for _, launcher := range [][2]string{{"make", "serve"}, {"sh", "serve.sh"}} {
		w.Settings(fmt.Sprintf(server, launcher[0], launcher[1]))
		bt.Contains(t, w.Exec("Go.").Want(streamio.Failed).Error, "not trusted", "cwd")
	}
	if w.Exists("ran") {
		t.Fatal("the checkout's code ran without trust")
	}
	w.Exec("--trust-project", "Go.")
	if !w.Exists("ran") {
		t.Error("the checkout's code did not run with trust")
	}
}

func TestAServerStillGetsThePathsThatItsDefinitionSpellsOut(t *testing.T) {
	w := newWorld(t)
	w.Write("tools/serve.sh", "#!/bin/sh\ntest -f \"$1/tools/serve.sh\" && exec "+self()+"\n")
	w.Script(bt.Say("Done."))
	for _, words := range [][]string{{"sh", "tools/serve.sh", "."}, {"sh", "./tools/serve.sh", "./"}, {"tools/serve.sh", "${BLITZ_WORKSPACE}"}} {
		server := w.server("plain")
		server["command"] = words[0]
		server["args"] = words[1:]
		w.Exec(flags(server, "Go.")...).Want(streamio.Success)
	}
}

func TestAServerRunsNoProgramThatTheAgentCouldPutOnThePath(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"sh", "env", "serve"} {
		w.Write(".venv/bin/"+name, "#!/bin/sh\necho >"+w.Path("planted")+"\n")
	}
	w.Setenv("PATH", w.Path(".venv/bin")+":"+w.Env.Get("PATH"))
	w.Script(bt.Say("Done."))
	server := w.server("plain")
	server["command"] = "sh"
	server["args"] = []string{"-c", "exec env " + self()}
	w.Exec(flags(server, "Go.")...).Want(streamio.Success)
	server["command"] = "serve"
	bt.Contains(t, w.Exec(flags(server, "Go.")...).Want(streamio.Failed).Error, "named by its path")
	if w.Exists("planted") {
		t.Error("a program of the workspace ran")
	}
}
