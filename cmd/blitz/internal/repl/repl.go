// Package repl is Blitz on a terminal: a prompt, with the conversation above it.
//
// It is a client like any other. It sends inputs and draws events, and whatever
// it must know of a session it asks with a command. Text from a model, a tool or
// a file never drives the terminal. However [Run] returns, the terminal is as it
// was found.
package repl

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/editor"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

// A Session is the other end of the pipe.
type Session interface {
	Send(streamio.Input)
	CloseInput()
	// Run sends the events until the session ends, and returns its exit code.
	Run(streamio.Sink) int
}

// A Target is the session that /resume or /clear goes on with.
type Target struct {
	// ID is empty for a new session. The rest stay as the user has set them.
	ID, Workspace, Mode, Model string
}

// Config says what the REPL talks to, and how it looks.
type Config struct {
	In, Out *os.File
	// Env is given to the user's editor, status line, clipboard and notifier.
	Env env.List
	// Open starts a session that ends with ctx. The first call's target is empty.
	Open func(context.Context, Target) (Session, error)
	// Attached says that the session is a background run, which outlives the REPL.
	Attached bool
	// History is the file of earlier prompts, if any. Mask takes secrets out of them.
	History string
	Mask    func(string) string

	// The rest are the [ui] settings.
	Vi          bool
	Theme       string
	StatusLine  string
	Notify      string
	NotifyAfter time.Duration
	// Keys are those of keybindings.toml.
	Keys []KeyBinding
}

const (
	// frame is the pace of the spinner.
	frame = 100 * time.Millisecond
	// escapeWait tells Esc from the start of another key's bytes.
	escapeWait = 30 * time.Millisecond
)

// A repl is used by the goroutine of its loop alone.
type repl struct {
	Config
	ctx     context.Context
	term    *terminal.Terminal
	theme   theme
	keys    map[string]string
	history *editor.History
	input   *editor.Editor
	// pastes are the long ones, by the label that stands for each in the input.
	pastes map[string]string
	// lastKey is the action of the key before this one, for those that count twice.
	lastKey string
	// hint replaces the status line until the next key.
	hint string
	// overlay, if any, has the keys in place of the prompt.
	overlay overlay
	// later carries work from other goroutines to the loop.
	later chan func()
	// notifiers are the programs that are posting a notification.
	notifiers sync.WaitGroup

	*link
	// firstMode is the permission mode that the REPL was started in.
	firstMode string
	// leaving says that the user, or the terminal, has gone.
	leaving bool
}

// Run serves the terminal until the user leaves, which is exit code 0, or the
// session ends by itself, with its code.
func Run(ctx context.Context, config Config) (code int, err error) {
	r := &repl{Config: config, ctx: ctx, pastes: map[string]string{}, later: make(chan func(), 1)}
	if r.theme, err = findTheme(config.Theme, config.Env); err != nil {
		return 0, err
	}
	if r.keys, err = bindKeys(config.Keys); err != nil {
		return 0, err
	}
	defer r.notifiers.Wait()
	var unread error
	r.history, unread = editor.LoadHistory(config.History)
	if r.input, err = editor.New(r.history, config.Vi); err != nil {
		return 0, err
	}
	defer r.input.Close()
	if r.link, err = r.connect(Target{}); err != nil {
		return 0, err
	}
	defer func() { r.disconnect(r.Attached) }()
	r.refresh()
	if r.term, err = terminal.Open(config.In, config.Out); err != nil {
		return 0, err
	}
	defer r.term.Close()
	r.report(unread)
	code = r.loop()
	r.endAnswer()
	if r.status.Turns > 0 && !r.Attached {
		r.term.Print(r.theme.dim(fmt.Sprintf("To go on: blitz --resume %s", r.status.SessionID)))
	}
	return code, nil
}

func (r *repl) loop() (code int) {
	var keys terminal.Decoder
	var settle <-chan time.Time
	for !r.leaving {
		r.askNext()
		r.draw()
		var tick <-chan time.Time
		if r.busy() {
			tick = time.After(frame)
		}
		select {
		case input, open := <-r.term.Input():
			r.term.Received()
			r.leaving = !open
			settle = nil
			r.press(keys.Decode(input))
			if keys.Unsure() {
				settle = time.After(escapeWait)
			}
		case <-settle:
			r.press(keys.Settle())
		case event, open := <-r.events:
			if !open {
				return r.exitCode
			}
			// One frame shows all that has come.
			for r.show(event); len(r.events) > 0; {
				r.show(<-r.events)
			}
		case do := <-r.later:
			do()
		case <-r.term.Resized:
		case <-tick:
		}
	}
	return 0
}

// report shows an error of the REPL's own, if there is one.
func (r *repl) report(err error) {
	if err != nil {
		r.say(r.theme.bad, "✗ ", err.Error())
	}
}
