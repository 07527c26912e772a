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
	u.leaves()
	if p.Exists("ran") {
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

func TestTheDesktopIsNotifiedByItsOwnProgram(t *testing.T) {
	p := project(t, bt.Shell("touch '$(x) <b>'"), bt.Say("Done."))
	p.Write(p.Home+"/bin/notify-send", "#!/bin/sh\nprintf '[%s]' \"$@\" >> ~/posted\n")
	p.Setenv("PATH", p.Home+"/bin:"+p.Env.Get("PATH"))
	u := open(t, p)
	u.types("Go."+enter, "❯ Yes")
	u.types(enter, "Done.", "success")
	u.leaves()
	bt.Contains(t, p.Read(p.Home+"/posted"), "[--app-name=Blitz][Blitz: Approval is needed: ", "touch '$(x) <b>'")
	bt.Lacks(t, u.written(), "\x1b]9;")
}

func TestClearStartsANewSessionForTheHooks(t *testing.T) {
	p := project(t, bt.Say("Heard.").After("begun anew"))
	p.Settings("[[hooks.session_start]]\nmatch = 'new'\ncommand = 'echo begun anew | tee -a ~/starts'\n")
	u := open(t, p)
	u.types("/clear"+enter+"Talk."+enter, "Heard.", "success")
	u.leaves()
	if p.Read(p.Home+"/starts") != "begun anew\n" {
		t.Error("the hook did not run once")
	}
}

func TestAMoveAsksAboutTrustAndBackgroundCommands(t *testing.T) {
	p := project(t, bt.Call("run_shell_command", bt.Args{"command": "sleep 600", "background": true}), bt.Say("Started."), write("x"), bt.Say("Written."))
	p.Write("src/.blitz/settings.toml", "[permissions]\nallow = ['write(new.txt)']\n")
	u := open(t, p, "--allow", "shell")
	u.types("Start."+enter, "Started.", "success")
	u.types("/cd src"+enter, "write(new.txt)", "Trust it?", "❯ no")
	u.types("yes"+enter, "would end 1 background command", "❯ cancel")
	u.types(enter, "the session stays here")
	u.types("/cd src"+enter, "the session stays here", "❯ cancel")
	u.types("kill"+enter, "The workspace is")
	u.types("Write."+enter, "Written.", "success")
	u.leaves()
	if !p.Exists("src/new.txt") {
		t.Error("the trusted rule did not apply")
	}
}

func TestThePolicyHoldsInEachSession(t *testing.T) {
	p := project(t, bt.Say("Heard."))
	p.Policy("permission_mode = 'default'\npolicy.providers = ['script']\n")
	u := open(t, p)
	u.types("/mode bypass"+enter, "bypass mode is not allowed")
	u.types("/clear"+enter+"/model ollama/big"+enter, "ollama/big is not allowed")
	u.leaves()
}
