package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/blitz-runner/blitz/streamio"
)

const (
	// maxText bounds what is read from stdin or a file as one text.
	maxText = 256 << 20
	// maxSilence is how long a pipe may send nothing. CI systems often leave
	// stdin open, and a run must not hang on it, nor drop what comes late.
	maxSilence = 10 * time.Second
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func withoutDash(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "-" })
}

// readPrompt gathers the one prompt of a run without JSON input. It is nil for
// a resumed session that is only to go on.
func (c *execCmd) readPrompt(ctx context.Context, p *process) (*streamio.User, error) {
	// A dash among the words is part of the sentence.
	words := c.Words
	wait := false
	if n := len(words); n > 0 && words[n-1] == "-" {
		words = words[:n-1]
		wait = true
	} else if n > 0 && words[0] == "-" {
		words = words[1:]
		wait = true
	}
	typed := strings.TrimSpace(c.Prompt + " " + strings.Join(words, " "))
	text, err := withStdin(ctx, typed+"\n\n", p.stdin, wait)
	if err != nil {
		return nil, err
	}
	prompt := &streamio.User{Text: strings.TrimSpace(text)}
	for _, name := range c.Image {
		data, err := awaitInput(ctx, "--image", func() ([]byte, error) { return readImage(p.path(name)) })
		if err != nil {
			return nil, err
		}
		prompt.Images = append(prompt.Images, streamio.Image{Path: name, Data: data})
	}
	switch {
	case prompt.Text != "" || len(prompt.Images) > 0:
		return prompt, nil
	case c.typed().Resume != "" || c.typed().Continue:
		return nil, nil
	}
	return nil, usageError(`there is no prompt; give one as an argument, as in blitz exec "Fix the build.", or on stdin`)
}

// readImage reads no more than a line could hold. The session refuses far less.
func readImage(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, streamio.MaxLine))
}

// withStdin returns start, followed by the text of a file or a pipe on stdin. A
// terminal is read only when the user asked to wait for it.
func withStdin(ctx context.Context, start string, stdin *os.File, wait bool) (string, error) {
	if stat, err := stdin.Stat(); err != nil || (stat.Mode()&fs.ModeCharDevice != 0 && !wait) {
		return start, nil
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var source io.Reader = stdin
	if !wait {
		silence := time.AfterFunc(maxSilence, func() {
			stop(usageError("stdin is a pipe that has been silent for %v; add a - argument to wait for it, or </dev/null if it has nothing to send", maxSilence))
		})
		defer silence.Stop()
		source = io.TeeReader(stdin, keepAlive{silence})
	}
	return awaitInput(ctx, "stdin", func() (string, error) { return appendText(start, source) })
}

// awaitInput gives up on a read when ctx ends. Any name may be a pipe's or a
// terminal's, and since signals are caught, nothing else would end the wait.
func awaitInput[T any](ctx context.Context, what string, read func() (T, error)) (none T, _ error) {
	var content T
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return none, usageError("%s: %w", what, err)
		}
		return content, nil
	}
}

// keepAlive restarts its timer whenever bytes arrive.
type keepAlive struct{ timer *time.Timer }

func (k keepAlive) Write(p []byte) (int, error) {
	k.timer.Reset(maxSilence)
	return len(p), nil
}

// readText reads UTF-8, or the UTF-16 that a BOM announces.
func readText(source io.Reader) (string, error) { return appendText("", source) }

// appendText joins the pieces once, at the end: a buffer that grew to 100 MB would
// leave several times as much behind.
func appendText(start string, source io.Reader) (string, error) {
	text := pieces{start}
	decoded := transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	size, err := io.Copy(&text, io.LimitReader(decoded, maxText+1))
	if size > maxText {
		return "", fmt.Errorf("it is larger than %d MiB; put it in the workspace and name the file in the prompt", maxText>>20)
	}
	return strings.Join(text, ""), err
}

type pieces []string

func (p *pieces) Write(data []byte) (int, error) {
	*p = append(*p, string(data))
	return len(data), nil
}
