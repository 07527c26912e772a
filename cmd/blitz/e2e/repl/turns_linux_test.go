package repl_test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// waitFor is a command that runs until the test makes a file.
func waitFor(name string) bt.Reply { return bt.Shell("until [ -e " + name + " ]; do sleep 0.02; done") }

func TestAConversation(t *testing.T) {
	p := project(t, bt.Call("read_file", bt.Args{"path": "a.txt"}).After("What is in it?"),
		bt.Say("# Findings\nIt says **old**, in `a.txt`; 2*3*4 and *.go stay.\n```go\nx := a*b*c\n```"), bt.Say("You are welcome.").After("Thanks."))
	u := open(t, p)
	u.types("What is in it?"+enter, "> What is in it?\n✓ read a.txt\nFindings\nIt says old, in a.txt; 2*3*4 and *.go stay.\n```go\nx := a*b*c\n```\n\n─ success · ")
	bt.Contains(t, u.written(), "\x1b[1mold\x1b[0m")
	u.types("Thanks."+enter, "You are welcome.\n\n─ success")
	u.types("/copy"+enter, "copy it")
	bt.Contains(t, u.written(), "\x1b]52;c;WW91IGFyZSB3ZWxjb21lLg==\a")
	u.types("/cost"+enter, "3 model calls")
	u.types("/cots"+enter, "✗", `"cost"`)
	u.leaves()
	u.sees("To go on: blitz --resume")
}

func TestApprovalsShowTheDiffAndTakeEachAnswer(t *testing.T) {
	p := project(t, write("first\n"), write("second\n").After("use this instead"), bt.Say("Written."))
	u := open(t, p)
	u.types("Write."+enter, "+first", "Allow it?", "❯ Yes")
	bt.Contains(t, u.written(), "\x1b[32m+first", "\a")
	u.types("use this instead"+enter, "(denied)", "+second", "❯ Yes")
	if p.Exists("new.txt") {
		t.Fatal("a denied call ran")
	}
	u.types(enter, "Written.", "1 file changed: new.txt")
	u.types("/diff"+enter, "❯ new.txt  +1 -0")
	u.types(enter, "q closes", "+second")
	u.types("q" + ctrlC + "/exit" + enter)
	u.ends(0)
}

func TestKeysThatWereMeantForAPromptDoNotApprove(t *testing.T) {
	p := project(t, waitFor("go"), write("x"), bt.Say("Left alone.").After("yes and more"))
	u := open(t, p, "--allow", "shell(*)")
	u.types("Write."+enter, "… $ until")
	u.types("yes and", "> yes and")
	p.Write("go", "")
	u.sees("A request waits")
	u.types(" more"+enter, "❯ Yes")
	u.types("n"+enter, "Left alone.", "success")
	u.leaves()
	if p.Exists("new.txt") {
		t.Error("the call ran")
	}
}

func TestTypingSteersAndEscInterrupts(t *testing.T) {
	tasks := []bt.Args{{"content": "Look around", "status": "done"}, {"content": "Wait", "status": "in_progress"}}
	p := project(t, bt.Call("todo", bt.Args{"tasks": tasks}), waitFor("go"), waitFor("never").After("Also this."), bt.Say("Back again."))
	u := open(t, p, "--allow", "shell(*)")
	u.types("Work."+enter, "… $ until [ -e go ]", "[x] Look around\n[>] Wait\n", "Esc interrupts")
	u.types("Also this."+enter+"/status"+enter, "Workspace")
	p.Write("go", "")
	u.sees("… $ until [ -e never ]")
	u.types(esc, "interrupted · ")
	u.types("Go on."+enter, "Back again.", "success")
	u.leaves()
}

func TestEscEscRewindsAndGivesThePromptBack(t *testing.T) {
	p := project(t, bt.Say("One."), write("x"), bt.Say("Two."))
	u := open(t, p, "--permission-mode", "accept-edits")
	u.types("First."+enter, "One.", "success")
	u.types("Second."+enter, "Two.", "success")
	u.types(esc+esc, "❯ 2. Second.\n  1. First.")
	u.types(enter, "❯ both")
	u.types(enter, "back to before prompt 2", "accept-edits > Second.")
	if p.Exists("new.txt") {
		t.Error("the file was not taken back")
	}
	u.types(ctrlC)
	u.leaves()
}

func TestResumeAndClearChangeTheSession(t *testing.T) {
	p := project(t, bt.Say("Noted."))
	first := p.Exec("About apples.").Want(streamio.Success).SessionID
	p.Exec("About pears.").Want(streamio.Success)
	u := open(t, p)
	u.types("/resume"+enter, "❯ About pears.", "About apples.")
	u.types("apple"+enter, "Resumed.", "1. About apples.")
	u.types("More."+enter, "Noted.", "success")
	u.types("/resume nothing"+enter, "✗", "nothing")
	u.types(shiftTab+"/clear"+enter+"/rewind"+enter, "no prompt to go back to", "accept-edits >")
	u.leaves()
	bt.Contains(t, p.Run("sessions", "show", first).Stdout, "More.")

	u = open(t, p, "--continue")
	u.sees("2. More.")
	u.leaves()
}

func TestANewSessionStaysInTheWorktree(t *testing.T) {
	p := project(t, write("x"), bt.Say("Written."))
	p.Commit()
	u := open(t, p, "--worktree", "--permission-mode", "accept-edits")
	u.types("/clear"+enter+"Write."+enter, "Written.", "success")
	u.leaves()
	if made, _ := filepath.Glob(p.Path(".blitz/worktrees/*/a.txt")); len(made) != 1 || p.Exists("new.txt") || !p.Exists(filepath.Dir(made[0])+"/new.txt") {
		t.Errorf("the worktrees are %v", made)
	}
}

func TestARequestThatWasLeftIsAskedAgainOnResume(t *testing.T) {
	p := project(t, write("x"))
	u := open(t, p)
	u.types("Write."+enter, "❯ Yes")
	u.Signal(syscall.SIGHUP)
	u.ends(129)
	p.Script(bt.Say("Written."))
	u = sit(t, p, 100, 50, "--continue")
	u.sees("❯ Yes")
	u.types(enter, "Written.", "success")
	u.leaves()
}

func TestQuestionsAndPlansArePicked(t *testing.T) {
	p := project(t, bt.Call("ask_user_question", bt.Args{"question": "Which ones?", "options": []string{"red", "green", "blue"}, "multi_select": true}),
		bt.Call("exit_plan_mode", bt.Args{"plan": "1. Paint it."}).After("red; blue"), bt.Say("Painted."))
	u := open(t, p, "--plan")
	u.types("Paint."+enter, "Which ones?", "❯ [ ] red")
	u.types(tab+down+tab+enter, "→ red; blue", "1. Paint it.", "❯ execute\n")
	u.types(down+enter, "Painted.", "accept-edits >")
	u.leaves()
}

func TestASubAgentsRequestIsLabelled(t *testing.T) {
	p := project(t, bt.Call("invoke_agent", bt.Args{"agent": "scribe", "prompt": "Write it."}), write("x"), bt.Say("Wrote."), bt.Say("All done."))
	p.Write(".agents/agents/scribe.md", "---\ndescription: Writes files.\n---\nWrite.\n")
	u := open(t, p)
	u.types("Delegate."+enter, "[scribe] Allow it?", "❯ Yes")
	u.types(enter, "✓ [scribe] write new.txt", "All done.", "success")
	u.types("/agent"+enter, "Agent:", "Writes files.")
	u.types("scr"+enter, "The agent is scribe.")
	u.leaves()
}

func TestEscapeSequencesAreShownAsText(t *testing.T) {
	const evil = "\x1b]0;owned\a\x1b[2J"
	p := project(t, write(evil), bt.Call("ask_user_question", bt.Args{"question": evil, "options": []string{evil}}), bt.Shell("touch x # "+evil), bt.Say("Title "+evil))
	p.Setenv("NO_COLOR", "1")
	u := sit(t, p, 40, 90)
	u.sees("/help")
	u.types("\x1b[200~Go"+evil+"\x1b[201~"+enter, `+\x1b]0;owned`, "❯ Yes")
	u.types(enter, `❯ \x1b]0;owned`)
	u.types(enter, "touch x", "❯ Yes")
	u.types("n"+enter, `Title \x1b]0;owned\a\x1b[2J`, "success")
	u.types(ctrlR, "Earlier")
	u.types(ctrlC)
	u.leaves()
	// A notification opens with a sequence of the REPL's own, and its text is inert too.
	own := strings.NewReplacer("\x1b]9;Blitz: ", "", "\x1b]777;notify;Blitz;", "")
	bt.Lacks(t, own.Replace(u.written()), "\x1b]", "\x1b[2J", "\x1b[1m", "\x1b[2m", "\x1b[3")
}

func TestTheTerminalIsRestoredAfterEveryKindOfExit(t *testing.T) {
	for name, test := range map[string]struct {
		code  int
		leave func(*user)
	}{
		"ctrl+d":       {0, func(u *user) { u.types(ctrlD) }},
		"ctrl+c twice": {0, func(u *user) { u.types(ctrlC + ctrlC) }},
		"/quit":        {0, func(u *user) { u.types("/quit" + enter) }},
		"SIGTERM":      {143, func(u *user) { u.Signal(syscall.SIGTERM) }},
		"SIGINT":       {130, func(u *user) { u.Signal(syscall.SIGINT) }},
		"a cap":        {3, func(u *user) { u.types(esc, "interrupted"); u.types("/clear"+enter+"Again."+enter, "--max-turns") }},
	} {
		t.Run(name, func(t *testing.T) {
			u := open(t, project(t, waitFor("never")), "--allow", "shell(*)", "--max-turns", "1")
			u.types("Wait."+enter, "… $ until")
			test.leave(u)
			u.ends(test.code)
		})
	}
	t.Run("a bad start", func(t *testing.T) {
		u := sit(t, project(t), 80, 24, "--model", "nowhere/model")
		u.ends(2)
		u.sees("blitz:", "nowhere")
	})
}

func TestAttachOpensTheREPLOnABackgroundRun(t *testing.T) {
	p := project(t, write("first\n"), bt.Call("delete_file", bt.Args{"path": "a.txt"}), bt.Say("Tidied."))
	id := strings.TrimSpace(p.Run("--bg", "Tidy up.").WantCode(0).Stdout)
	defer p.Run("stop", id)
	u := sit(t, p, 100, 50, "attach", id)
	u.sees("Run "+id+": Tidy up.", "+first", "❯ Yes")
	u.types(enter+enter, "✓ write new.txt", "delete_file", "❯ Yes")
	u.leaves()

	u = sit(t, p, 100, 50, "attach", id)
	u.sees("✓ write new.txt", "delete_file", "❯ Yes")
	u.types(enter, "Tidied.", "success")
	u.leaves()
	u.sees("Detached.")
	p.Run("logs", "-f", id).WantCode(0)
}
