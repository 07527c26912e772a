package pipe_test

import (
	"io"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// onTerminal runs blitz with a terminal for all three streams, and returns what it showed.
func onTerminal(t *testing.T, p *bt.Project, args ...string) string {
	t.Helper()
	screen, terminal := bt.Terminal(t)
	cmd := p.Command(args...)
	cmd.Stdin = terminal
	cmd.Stdout = terminal
	cmd.Stderr = terminal
	live := p.StartCommand(cmd)
	terminal.Close()
	shown, _ := io.ReadAll(screen) // It ends with an error, once the run has left.
	live.Wait().WantCode(0)
	return string(shown)
}

func TestATerminalGetsColourAndTheModelCannotDriveIt(t *testing.T) {
	p := project(t, read(), bt.Say("Title \x1b]0;changed\a"))
	shown := onTerminal(t, p, "exec", "Read it.")
	bt.Contains(t, shown, "\x1b[32m✓", "… read a.txt", `Title \x1b]0;changed\a`)
	bt.Lacks(t, shown, "\x1b]")

	p.Setenv("NO_COLOR", "1")
	bt.Lacks(t, onTerminal(t, p, "exec", "Read it."), "\x1b[0m")
	p.Setenv("TERM", "dumb")
	bt.Lacks(t, onTerminal(t, p, "exec", "Read it."), "\x1b")
}
