// Package editor edits the text at the prompt, with Emacs's keys or vi's.
//
// The editing is reeflective/readline's: motions, kills, undo, vi's operators
// and the walk through history. That library expects to own the terminal, and
// cannot share it with text that streams in. So it runs as a coroutine that is
// fed one command at a time, and what it draws is thrown away.
package editor

import (
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
)

// commandKey is bound to whichever command is to run next.
const commandKey = "\x00"

// An Editor is used by one goroutine.
type Editor struct {
	shell   *readline.Shell
	history *History
	void    *os.File
	step    func() (struct{}, bool)
	stop    func()
	vi      bool
	// held is the start of a vi command that needs more keys.
	held string
}

// New returns an empty editor. Call [Editor.Close] when done.
func New(history *History, vi bool) (*Editor, error) {
	void, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	e := &Editor{history: history, void: void, vi: vi}
	e.start()
	return e, nil
}

func (e *Editor) start() {
	e.shell = readline.NewShell()
	e.shell.History.Add("prompts", source{e.history})
	e.step, e.stop = iter.Pull(func(yield func(struct{}) bool) {
		open := true
		// The library asks for a hint just before it would wait for a key.
		e.shell.Hint.SetProvider(func([]rune, int) []rune {
			if e.shell.Keys.Empty() {
				if open = yield(struct{}{}); !open {
					e.queue("own", e.endLine)
				}
			}
			return nil
		})
		for open {
			e.shell.Keymap.SetMain(map[bool]string{false: "emacs", true: "vi-insert"}[e.vi])
			_, _ = e.shell.Readline() // It returns only through endLine.
		}
	})
	e.unseen(func() { e.step() })
}

// Close ends the coroutine.
func (e *Editor) Close() {
	e.unseen(e.stop)
	_ = e.void.Close()
}

// run lets the library work through its keys. Some of its commands panic at the
// edge of the text, which must cost the user neither the session nor the text.
func (e *Editor) run() {
	text := slices.Clone(*e.shell.Line())
	defer func() {
		if recover() != nil {
			e.start()
			e.shell.Line().Set(text...)
			e.shell.Cursor().Set(len(text))
		}
	}()
	e.unseen(func() { e.step() })
}

// unseen keeps the library from the terminal, which it finds in these variables.
func (e *Editor) unseen(use func()) {
	stdin := os.Stdin
	stdout := os.Stdout
	defer func() {
		os.Stdin = stdin
		os.Stdout = stdout
	}()
	os.Stdin = e.void
	os.Stdout = e.void
	use()
}

func (e *Editor) endLine() { e.shell.History.Accept(false, false, io.EOF) }

// queue makes a command the library's next: its own, or else the one given.
func (e *Editor) queue(name string, own func()) {
	if own != nil {
		e.shell.Keymap.Register(map[string]func(){name: own})
	}
	e.shell.Config.Binds[string(e.shell.Keymap.Main())][commandKey] = inputrc.Bind{Action: name}
	e.shell.Keys.Feed(false, 0)
	e.held = ""
}

// Do runs one of the commands that [Keys] names.
func (e *Editor) Do(command string) {
	before := e.Text()
	e.queue(command, nil)
	e.run()
	if strings.HasSuffix(command, "history") && e.Text() != before && !e.Commanding() {
		e.shell.Cursor().Set(e.shell.Line().Len())
	}
}

// Keys returns the editing keys, with readline's names for their commands.
func Keys() map[string]string {
	keys := map[string]string{}
	for command, names := range map[string]string{
		"backward-char": "left ctrl+b", "forward-char": "right ctrl+f",
		"backward-word": "alt+b alt+left ctrl+left", "forward-word": "alt+f alt+right ctrl+right",
		"beginning-of-line": "home ctrl+a", "end-of-line": "end ctrl+e",
		"up-line-or-history": "up ctrl+p", "down-line-or-history": "down ctrl+n",
		"backward-delete-char": "backspace", "delete-char": "delete", "transpose-chars": "ctrl+t",
		"kill-line": "ctrl+k", "unix-line-discard": "ctrl+u", "kill-word": "alt+d ctrl+delete",
		"unix-word-rubout": "ctrl+w", "backward-kill-word": "alt+backspace", "yank": "ctrl+y", "undo": "ctrl+_",
	} {
		for name := range strings.FieldsSeq(names) {
			keys[name] = command
		}
	}
	return keys
}

// Text is all that has been typed.
func (e *Editor) Text() string { return string(*e.shell.Line()) }

// Before is the text before the cursor.
func (e *Editor) Before() string { return string((*e.shell.Line())[:e.shell.Cursor().Pos()]) }

// Selection is the range of characters that vi's visual mode has marked.
func (e *Editor) Selection() (from, to int) {
	if selection := e.shell.Selection(); selection.Active() && selection.IsVisual() {
		return selection.Pos()
	}
	return 0, 0
}

// Commanding reports whether characters are vi's commands rather than text.
func (e *Editor) Commanding() bool { return e.vi && e.shell.Keymap.Main() != "vi-insert" }

// Replace puts text in place of the last count characters before the cursor.
func (e *Editor) Replace(count int, text string) {
	e.queue("own", func() {
		line := e.shell.Line()
		cursor := e.shell.Cursor()
		at := cursor.Pos() - count
		inserted := []rune(text)
		if len(inserted) == 1 && count == 0 {
			e.shell.History.SkipSave() // Undo takes back a run of typing, not a letter.
		}
		line.Set(slices.Concat((*line)[:at], inserted, (*line)[at+count:])...)
		cursor.Set(at + len(inserted))
	})
	e.run()
}

// Set starts afresh with a text.
func (e *Editor) Set(text string) {
	e.Escape()
	e.queue("own", e.endLine)
	e.run()
	e.Replace(0, text)
}

// Escape leaves vi's insert mode, or what else vi is in the middle of.
func (e *Editor) Escape() {
	if e.vi {
		e.Do("vi-movement-mode")
	}
}

// Type takes one typed character.
func (e *Editor) Type(character string) {
	if !e.Commanding() {
		e.Replace(0, character)
		return
	}
	keys := e.held + character
	e.held = ""
	switch bind, prefix := e.viBind(keys); {
	case bind.Macro || !supported(bind.Action):
	case prefix || takesCharacter(bind.Action):
		e.held = keys
	case bind.Action != "" || len(keys) > len(character) && keys[0] != 'g':
		e.shell.Keys.Feed(false, []rune(keys)...)
		e.run()
	}
}

// viBind finds what keys do, and whether a longer command starts with them.
func (e *Editor) viBind(keys string) (bind inputrc.Bind, prefix bool) {
	// The library's tables use the characters from 128 on for Alt and a key.
	if keys[0] >= 0x80 {
		return bind, false
	}
	for _, keymap := range []string{string(e.shell.Keymap.Local()), string(e.shell.Keymap.Main())} {
		for bound := range e.shell.Config.Binds[keymap] {
			prefix = prefix || len(bound) > len(keys) && strings.HasPrefix(bound, keys)
		}
		if bind = e.shell.Config.Binds[keymap][keys]; prefix || bind.Action != "" {
			break
		}
	}
	return bind, prefix
}

func takesCharacter(command string) bool {
	return strings.HasPrefix(command, "vi-find-") || command == "vi-change-char" || command == "vi-set-buffer"
}

// supported leaves out the commands that would read the terminal or need to draw on it.
func supported(command string) bool {
	return !slices.ContainsFunc([]string{"search", "macro", "surround", "edit", "accept", "comment", "vi-replace"}, func(word string) bool {
		return strings.Contains(command, word)
	})
}
