//go:build unix

package terminal

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

func watchSize(changes chan<- os.Signal) { signal.Notify(changes, syscall.SIGWINCH) }

func obeyEscapes(*os.File) {}

// Suspend does what Ctrl+Z does outside raw mode.
func (t *Terminal) Suspend() error {
	return t.Lend(func(_, _ *os.File) error {
		continued := make(chan os.Signal, 1)
		signal.Notify(continued, syscall.SIGCONT)
		defer signal.Stop(continued)
		err := syscall.Kill(0, syscall.SIGTSTP)
		select {
		case <-continued:
		case <-time.After(time.Second): // With no shell to return to, the signal is dropped.
		}
		return err
	})
}
