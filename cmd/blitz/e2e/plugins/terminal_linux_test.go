package plugins

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestATerminalIsAsked(t *testing.T) {
	w := inParallel(t, nil)
	answer := func(text string) *blitztest.Output {
		keyboard, terminal := blitztest.Terminal(t)
		keyboard.WriteString(text)
		cmd := w.Command("plugin", "install", w.folder("kit", kit("1", nil)))
		cmd.Stdin = terminal
		return w.StartCommand(cmd).Wait()
	}
	contains(t, answer("\n").WantCode(2).Stderr, "Install it? [y/N]")
	w.doesNotGreet()
	answer("y\n").WantCode(0)
	w.greets("1")
}
