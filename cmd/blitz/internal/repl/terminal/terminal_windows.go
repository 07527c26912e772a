package terminal

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// watchSize has no signal to wait for; the next key or event finds the new size.
func watchSize(chan<- os.Signal) {}

func obeyEscapes(out *os.File) {
	var mode uint32
	if console := windows.Handle(out.Fd()); windows.GetConsoleMode(console, &mode) == nil {
		_ = windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	}
}

// Suspend needs job control.
func (t *Terminal) Suspend() error { return errors.New("a program cannot be suspended on Windows") }
