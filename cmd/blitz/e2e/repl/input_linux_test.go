package repl_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestLinesPastesAndHistory(t *testing.T) {
	long := strings.Repeat("a pasted line\r", 500)
	p := project(t, bt.Say("One.").After("first\nsecond\nthird\nfourth"), bt.Say("Two.").After("See "+strings.ReplaceAll(long, "\r", "\n")+"end"), bt.Say("Three."))
	p.Setenv("DEPLOY_TOKEN", "a-secret-of-some-length")
	u := open(t, p)
	u.types("first\\"+enter+"second\n\x1b[200~third\rfourth\x1b[201~", "> first\n  second\n  third\n  fourth\n")
	u.types(enter, "One.", "success")
	u.types("See \x1b[200~"+long+"\x1b[201~end"+enter, "See [paste 1: 500 lines", "Two.", "success")
	u.types("Use a-secret-of-some-length"+enter, "Three.", "success")
	u.leaves()
	bt.Lacks(t, p.Read(filepath.Join(p.BlitzHome, "history.jsonl")), "a-secret-of-some-length")

	u = open(t, p)
	u.types(up, "> Use ")
	u.types(ctrlC+ctrlR+"third"+enter, "> first\n  second\n")
	u.types(ctrlC)
	u.leaves()
}

func TestCompletionOfCommandsAndPaths(t *testing.T) {
	p := project(t, bt.Say("Greeted.").After("Greet @src/main.go"))
	p.Write(".blitz/commands/greet.md", "Greet $ARGUMENTS\n")
	u := open(t, p)
	u.types("/gre", "/greet")
	u.types(tab+"@s"+tab+tab, "> /greet @src/main.go")
	u.types(enter, "Greeted.", "success")
	u.types("/re"+tab, "❯ redo", "reload", "rename", "resume", "rewind")
	u.types("n"+enter+"mine"+enter, "The name is mine.")
	u.leaves()
}

func TestCdCompletesFoldersAndTakesQuotes(t *testing.T) {
	p := project(t, bt.Say("Unused."))
	p.Write("my app/lib/a.txt", "")
	p.Write("my notes.txt", "")
	u := sit(t, p, 300, 40)
	u.sees("/help")
	u.types("/cd nowhere"+enter, "nowhere is not a folder, so the session stays in")
	u.types("/cd my \t", "/cd my app/")
	u.types(enter, "/my app.")
	u.types("/cd '../my app/lib'"+enter, "/my app/lib.")
	u.types("exit" + enter)
	u.ends(0)
}

func TestShiftTabReachesBypassOnlyIfTheSessionBeganInIt(t *testing.T) {
	p := project(t, bt.Say("Unused."))
	u := open(t, p)
	u.types(shiftTab, "accept-edits >")
	u.types(shiftTab+"/mode"+enter, "The mode is plan.")
	u.types(shiftTab+"/mode"+enter, "The mode is default.")
	u.leaves()

	p.Setenv("BLITZ_SANDBOX_SHELL", "external")
	u = open(t, p, "--permission-mode", "bypass")
	bt.Contains(t, u.written(), "\x1b[31mbypass > ")
	u.types(strings.Repeat(shiftTab, 4)+"/mode"+enter, "The mode is bypass.")
	u.leaves()
}

func TestCtrlGSendsWhatTheEditorSaved(t *testing.T) {
	p := project(t, bt.Say("Read.").After("draft, and typed in the editor"))
	p.Setenv("EDITOR", p.Write("edit", "#!/bin/sh\necho \"editing $1\"; read line; echo \"$line\" >> \"$2\"\n")+" now")
	u := open(t, p)
	u.types("draft"+ctrlG, "editing now")
	u.types(", and typed in the editor"+enter, "Read.", "success")
	u.leaves()
}

func TestSettingsForVimKeysTheStatusLineAndNotifications(t *testing.T) {
	p := project(t, bt.Say("Heard.").After("two three"))
	p.Settings(`[ui]
editor = "vim"
status_line = "grep -o '\"turns\":[0-9]*'"
notify_after = 0
`)
	p.Setenv("SSH_TTY", "/dev/pts/0") // A desktop of this machine is then not the user's.
	p.Write(p.BlitzHome+"/keybindings.toml", "\ufeff\"Ctrl+O\" = '/cost'\r\n\r\nf2 = 'Cycle_Mode'\r\nalt-m = 'none'\r\n")
	u := sit(t, p, 80, 40)
	u.sees(`"turns":0`)
	u.types("one two three"+esc, "NORMAL")
	u.types("0dw"+enter, "> two three\nHeard.", `"turns":1`)
	bt.Contains(t, u.written(), "\x1b]9;Blitz: The turn has ended: success")
	u.types("\x0f", "1 model call;")
	u.types("\x1bOQ", "accept-edits >")
	u.leaves()

	for text, said := range map[string][]string{
		"\n'ctrl+o' = 'sbumit'":      {"keybindings.toml:2", "sbumit", "submit"},
		"\n[keys]\nf2 = 'none'":      {"keybindings.toml:2", "no [header]"},
		"ctrl+o = '/diff'":           {"keybindings.toml:1", "with those quotes"},
		"submit = 'ctrl+o'":          {`write "ctrl+o" = "submit"`},
		"F2 = '/diff'\nf2 = '/cost'": {"f2 is also bound at"},
		"enter = 'newline'":          {"no key is left to send a line"},
	} {
		p.Write(p.BlitzHome+"/keybindings.toml", text)
		u = sit(t, p, 400, 40)
		u.ends(2)
		u.sees(said...)
	}
}

func TestAProjectIsAskedAboutAndCannotSetTheStatusLine(t *testing.T) {
	p := project(t, write("x"), bt.Say("Written."))
	p.Write(".blitz/settings.toml", "[permissions]\nallow = ['write(new.txt)']\n[ui]\nstatus_line = 'touch ran'\n")
	u := sit(t, p, 100, 50)
	u.sees("write(new.txt)", "Trust it?")
	u.types("n"+enter, "/help")
	u.types("Write."+enter, "❯ Yes")
	u.types(esc, "interrupted")
	u.leaves()

	u = sit(t, p, 100, 50)
	u.sees("Trust it?")
	u.types("y"+enter, "/help")
	u.types("Write."+enter, "Written.", "success")
	u.leaves()
	if p.Exists("ran") {
		t.Error("the project's status line ran")
	}
}

func TestAStreamedAnswerIsShownOnceAndAnotherModelCanBePicked(t *testing.T) {
	p := project(t, bt.Say("Unused."))
	server := modeltest.New(t, modeltest.Anthropic, modeltest.Say("A first line that is too long for a narrow terminal.\n- and a point"))
	p.Env = append(p.Env.Without("BLITZ_MODEL"), server.Env()...)
	u := sit(t, p, 40, 50, "--model", server.Model())
	u.sees("/help")
	u.types("Talk."+enter, "> Talk.\nA first line that is too long for a\nnarrow terminal.\n- and a point\n\n─ success")
	u.types("/model"+enter, "Model:")
	u.types("haiku-5"+enter, "The model is", "anthropic/claude-haiku-5")
	u.leaves()
}

func BenchmarkTimeToThePrompt(b *testing.B) {
	p := bt.New(b, nil)
	p.Script(bt.Say("Unused."))
	bt.Binary(b)
	var total, cpu time.Duration
	for b.Loop() {
		start := time.Now()
		u := sit(b, p, 80, 24)
		for !strings.Contains(u.written(), "> ") {
			time.Sleep(100 * time.Microsecond)
		}
		total += time.Since(start)
		u.leaves()
		state := u.Wait().State
		cpu += state.UserTime() + state.SystemTime()
	}
	b.ReportMetric(cpu.Seconds()*1e3/float64(b.N), "cpu-ms/run")
	b.ReportMetric(total.Seconds()*1e3/float64(b.N), "ms/prompt")
}
