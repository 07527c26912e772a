// Package terminal reads keys from a terminal and draws on it.
//
// The screen has two parts. What has been printed belongs to the terminal's own
// scrollback and is never touched again. Below it, a few live rows are replaced
// by each [Terminal.Draw]. Closing a terminal erases those and restores its modes.
package terminal

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

const (
	// enter asks for pastes to be marked, and leave takes all requests back.
	enter = "\x1b[?2004h"
	leave = "\x1b[?2004l\x1b[?25h\x1b[0m"
	// A frame is shown whole, where the terminal can do that.
	beginFrame = "\x1b[?2026h\x1b[?25l"
	endFrame   = "\x1b[?25h\x1b[?2026l"
)

// A Terminal is used by one goroutine.
type Terminal struct {
	in, out *os.File
	cooked  *term.State
	// Resized tells of a change of size.
	Resized chan os.Signal

	input   chan []byte
	reading bool

	printed strings.Builder
	// shown is the live part as it was last written. above has the width of each
	// of its rows above the cursor, and column is the cursor's.
	shown  string
	above  []int
	column int
}

// Open takes a terminal over. Call [Terminal.Close] to give it back.
func Open(in, out *os.File) (*Terminal, error) {
	t := &Terminal{in: in, out: out, input: make(chan []byte, 1), Resized: make(chan os.Signal, 1)}
	watchSize(t.Resized)
	return t, t.take()
}

func (t *Terminal) take() (err error) {
	if t.cooked, err = term.MakeRaw(int(t.in.Fd())); err != nil {
		return fmt.Errorf("the terminal cannot be set up: %w", err)
	}
	obeyEscapes(t.out)
	t.Signal(enter)
	return nil
}

// Close writes what is still to be printed, and restores the terminal.
func (t *Terminal) Close() {
	t.Draw(nil, 0, 0)
	t.Signal(leave)
	if t.cooked != nil {
		_ = term.Restore(int(t.in.Fd()), t.cooked) // Only a terminal that is gone refuses.
	}
}

// Lend gives the terminal to another program while use runs. Call it only in
// answer to a key: at other times a read is under way, which would take one of
// that program's.
func (t *Terminal) Lend(use func(in, out *os.File) error) error {
	t.Close()
	return cmp.Or(use(t.in, t.out), t.take())
}

// Size is the number of columns that a row may fill, and of rows. The last
// column stays empty, since terminals disagree on where the cursor is after it.
func (t *Terminal) Size() (width, height int) {
	width, height, err := term.GetSize(int(t.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		width = 80
		height = 24
	}
	return max(width-1, 8), max(height, 6)
}

// Input returns the channel of the next bytes that are typed, which is closed
// when the terminal is gone. After receiving from it, call [Terminal.Received].
func (t *Terminal) Input() <-chan []byte {
	if !t.reading {
		t.reading = true
		go func() {
			buffer := make([]byte, 4096)
			if n, _ := t.in.Read(buffer); n > 0 {
				t.input <- buffer[:n]
			} else {
				close(t.input)
			}
		}()
	}
	return t.input
}

// Received lets the next [Terminal.Input] read on.
func (t *Terminal) Received() { t.reading = false }

// Signal writes a control sequence that shows nothing, such as a bell.
func (t *Terminal) Signal(sequence string) {
	_, _ = t.out.WriteString(sequence) // A terminal that is gone ends the input too.
}

// Print adds lines to the scrollback, at the next Draw.
func (t *Terminal) Print(lines ...string) {
	for _, line := range lines {
		t.printed.WriteString(strings.ReplaceAll(line, "\n", "\r\n") + "\r\n")
	}
}

// Clear empties the screen.
func (t *Terminal) Clear() {
	t.Signal("\x1b[H\x1b[2J")
	t.shown = ""
	t.above = nil
	t.column = 0
}

// Draw replaces the live rows, and puts the cursor in one of them. Rows that do
// not fit are cut, since what has scrolled away could not be erased.
func (t *Terminal) Draw(rows []string, row, column int) {
	width, height := t.Size()
	if extra := len(rows) - (height - 1); extra > 0 {
		first := min(extra, row)
		rows = rows[first : first+height-1]
		row -= first
	}
	var live strings.Builder
	var above []int
	for i, text := range rows {
		if i > 0 {
			live.WriteString("\r\n")
		}
		text = Clip(text, width)
		live.WriteString(text)
		if i < row {
			above = append(above, Width(text))
		}
	}
	column = min(column, width)
	live.WriteString("\r" + move(len(rows)-1-row, 'A') + move(column, 'C'))
	if t.printed.Len() == 0 && live.String() == t.shown {
		return
	}
	// A terminal that has become narrower has wrapped the old rows.
	up := t.column / (width + 1)
	for _, cells := range t.above {
		up += 1 + max(cells-1, 0)/(width+1)
	}
	// Erasing from the top left corner would make tmux keep the old rows as history.
	t.Signal(beginFrame + "\r" + move(up, 'A') + " \x1b[J\r" + t.printed.String() + live.String() + endFrame)
	t.printed.Reset()
	t.shown = live.String()
	t.above = above
	t.column = column
}

func move(cells int, direction byte) string {
	if cells <= 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", cells, direction)
}
