package repl

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner/kit/child"
	"github.com/blitz-runner/blitz/streamio"
)

// helperTime bounds the status line's command, the clipboard's and the notifier.
const helperTime = 2 * time.Second

// program prepares one of the user's own programs. It is not sandboxed, so it is
// never one that the agent has put in the workspace.
func (r *repl) program(ctx context.Context, name string, args ...string) *exec.Cmd {
	environ := r.Env.Guarded(r.status.Cwd)
	cmd := exec.CommandContext(ctx, environ.Find(name), args...)
	cmd.Env = environ
	if cmd.Path == "" {
		cmd.Err = fmt.Errorf("%s is not on the PATH, outside the workspace", name)
	}
	return cmd
}

// openEditor lets the user write the prompt in their editor, and sends what they save.
func (r *repl) openEditor() {
	before := r.expand(r.input.Text())
	after, err := r.edit(before)
	r.report(err)
	if err != nil || after == strings.TrimSpace(before) {
		return
	}
	r.input.Set("")
	r.paste(after)
	r.submit()
}

func (r *repl) edit(text string) (string, error) {
	file, err := os.CreateTemp("", "blitz-prompt-*.md")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	if _, err := file.WriteString(text); errors.Join(err, file.Close()) != nil {
		return "", fmt.Errorf("%s cannot be written", file.Name())
	}
	editor := cmp.Or(r.Env.Get("VISUAL"), r.Env.Get("EDITOR"), "vi")
	err = r.term.Lend(func(in, out *os.File) error {
		// The variable may have arguments, as in "code --wait".
		cmd := r.program(r.ctx, "sh", "-c", "exec "+editor+` "$1"`, "sh", file.Name())
		cmd.Stdin = in
		cmd.Stdout = out
		cmd.Stderr = out
		return cmd.Run()
	})
	if err != nil {
		return "", fmt.Errorf("the editor %s failed (%w), so nothing was sent; $VISUAL or $EDITOR names it", editor, err)
	}
	saved, err := os.ReadFile(file.Name())
	return strings.TrimSpace(strings.TrimPrefix(strings.ReplaceAll(string(saved), "\r\n", "\n"), "\ufeff")), err
}

// copyText puts text on the clipboard, and says how. Without a program for that,
// as over SSH, it asks the terminal.
func (r *repl) copyText(text string) string {
	ctx, cancel := context.WithTimeout(r.ctx, helperTime)
	defer cancel()
	// A copy may be pasted into a terminal.
	text = textout.Inert(text)
	for _, words := range [][]string{{"pbcopy"}, {"wl-copy"}, {"xclip", "-selection", "clipboard"}, {"xsel", "-ib"}} {
		cmd := r.program(ctx, words[0], words[1:]...)
		cmd.Stdin = strings.NewReader(text)
		if r.Env.Get("SSH_TTY") == "" && child.Run(cmd) == nil {
			return "Copied."
		}
	}
	r.term.Signal("\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(text)) + "\a")
	return "Asked the terminal to copy it."
}

// notify calls the user back, unless the event is from a background run's past.
func (r *repl) notify(event streamio.Event, message string) {
	if r.Notify == "off" || r.Attached && time.Since(timeOf(event)) > time.Second {
		return
	}
	r.term.Signal("\a")
	if r.Notify != "desktop" {
		return
	}
	message = terminal.Clip(textout.Line(message), 200)
	// The message is an argument, so nothing in it is a script or markup.
	words := []string{"notify-send", "--app-name=Blitz", "Blitz: " + message}
	if runtime.GOOS == "darwin" {
		words = []string{"osascript", "-e", "on run argv", "-e", `display notification (item 1 of argv) with title "Blitz"`, "-e", "end run", message}
	}
	ctx, cancel := context.WithTimeout(r.ctx, helperTime)
	if cmd := r.program(ctx, words[0], words[1:]...); r.Env.Get("SSH_TTY") == "" && cmd.Start() == nil {
		r.notifiers.Go(func() {
			defer cancel()
			_ = cmd.Wait() // The bell has rung anyway.
		})
		return
	}
	cancel()
	// Terminals know one or the other.
	message = strings.ReplaceAll(message, ";", ",")
	r.term.Signal("\x1b]9;Blitz: " + message + "\x1b\\\x1b]777;notify;Blitz;" + message + "\x1b\\")
}

// runStatusLine has the user's command describe the status, in the background.
func (r *repl) runStatusLine() {
	if r.StatusLine == "" {
		return
	}
	l := r.link
	asked := r.status
	theme := r.theme
	ctx, cancel := context.WithTimeout(r.ctx, helperTime)
	cmd := r.program(ctx, "sh", "-c", r.StatusLine)
	go func() {
		defer cancel()
		input, _ := json.Marshal(asked) // It came from JSON.
		cmd.Dir = asked.Cwd
		cmd.Stdin = bytes.NewReader(input)
		var output strings.Builder
		cmd.Stdout = &output
		err := child.Run(cmd)
		line, _, _ := strings.Cut(output.String(), "\n")
		line = strings.TrimSpace(line)
		if theme.plain {
			line = terminal.WithoutColours(line)
		}
		if line = terminal.KeepColours(line, textout.Inert); strings.Contains(line, "\x1b") {
			line += "\x1b[0m"
		}
		if err != nil {
			line = theme.bad("ui.status_line failed: " + textout.Line(cmp.Or(ctx.Err(), err).Error()))
		}
		r.later <- func() {
			if l.status == asked { // Otherwise a newer one is on its way.
				l.statusLine = line
			}
		}
	}()
}
