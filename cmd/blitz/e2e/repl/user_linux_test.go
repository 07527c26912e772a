// Package repl_test sits at a pseudo-terminal, in front of the real binary.
package repl_test

import (
	"bufio"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hinshun/vt10x"
	"golang.org/x/sys/unix"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

const (
	enter, esc, tab, shiftTab, up, down = "\r", "\x1b", "\t", "\x1b[Z", "\x1b[A", "\x1b[B"
	ctrlC, ctrlD, ctrlG, ctrlR, ctrlU   = "\x03", "\x04", "\a", "\x12", "\x15"
)

// A user types, and reads an emulated screen that is tall enough for a whole test.
type user struct {
	t testing.TB
	*bt.Live
	keyboard, terminal *os.File
	modes              unix.Termios
	screen             vt10x.Terminal

	mu  sync.Mutex
	raw strings.Builder
}

func project(t *testing.T, replies ...bt.Reply) *bt.Project {
	t.Parallel()
	p := bt.New(t, bt.Files{"a.txt": "old\n", "src/main.go": "package main\n"})
	p.Script(replies...)
	return p
}

func write(content string) bt.Reply {
	return bt.Call("write_file", bt.Args{"path": "new.txt", "content": content})
}

func sit(t testing.TB, p *bt.Project, columns, rows int, args ...string) *user {
	t.Helper()
	u := &user{t: t, screen: vt10x.New(vt10x.WithSize(columns, rows))}
	u.keyboard, u.terminal = bt.Terminal(t)
	unix.IoctlSetWinsize(int(u.terminal.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(columns), Row: uint16(rows)})
	u.modes = u.termios()
	cmd := p.Command(args...)
	cmd.Stdin = u.terminal
	cmd.Stdout = u.terminal
	cmd.Stderr = u.terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	u.Live = p.StartCommand(cmd)
	go func() {
		for shown := bufio.NewReader(io.TeeReader(u.keyboard, u)); u.screen.Parse(shown) == nil; {
		}
	}()
	return u
}

// open starts the REPL, and waits for its prompt.
func open(t *testing.T, p *bt.Project, args ...string) *user {
	t.Helper()
	u := sit(t, p, 100, 90, args...)
	u.sees("script/")
	return u
}

func (u *user) Write(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.raw.Write(p)
}

// written is all that the terminal was sent.
func (u *user) written() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.raw.String()
}

func (u *user) termios() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(u.keyboard.Fd()), unix.TCGETS)
	if err != nil {
		u.t.Fatal(err)
	}
	return *modes
}

func (u *user) text() string {
	var b strings.Builder
	for row := range strings.Lines(u.screen.String()) {
		b.WriteString(strings.TrimRight(row, " \n") + "\n")
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

func (u *user) until(what string, happened func() bool) {
	u.t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.t.Fatalf("waited in vain for %q on this screen:\n%s", what, u.text())
		}
	}
}

// sees waits until the screen holds these texts, in this order.
func (u *user) sees(texts ...string) {
	u.t.Helper()
	u.until(strings.Join(texts, " … "), func() (found bool) {
		rest := u.text()
		for _, text := range texts {
			if _, rest, found = strings.Cut(rest, text); !found {
				break
			}
		}
		return found
	})
}

// types presses keys, and then waits to see the texts.
func (u *user) types(keys string, texts ...string) {
	u.t.Helper()
	u.keyboard.WriteString(keys)
	if len(texts) > 0 {
		u.sees(texts...)
	}
}

// ends requires an exit code, and a terminal that is as it was found.
func (u *user) ends(code int) {
	u.t.Helper()
	if got := u.Wait().Code; got != code {
		u.t.Fatalf("the exit code is %d, not %d, on this screen:\n%s", got, code, u.text())
	}
	u.until("pastes to be unmarked", func() bool {
		u.screen.Lock()
		defer u.screen.Unlock()
		return strings.LastIndex(u.written(), "\x1b[?2004l") >= strings.LastIndex(u.written(), "\x1b[?2004h") && u.screen.CursorVisible()
	})
	if u.termios() != u.modes {
		u.t.Error("the terminal's modes were not restored")
	}
}

func (u *user) leaves() {
	u.t.Helper()
	u.types(ctrlD)
	u.ends(0)
}
