package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const (
	maxMessageBytes = 16 << 20
	// exitGrace is how long a program has to end by itself once its input has.
	exitGrace = 250 * time.Millisecond
)

// A program is a server on the other end of two pipes. The SDK's own connection
// would give up at the first line that is not a message, which many servers print.
type program struct {
	process *sandbox.Process
	lines   *bufio.Scanner
	writing sync.Mutex
	printed tail
	// drained is closed when its stderr has ended.
	drained chan struct{}
	close   func()
}

func startProgram(box *sandbox.Sandbox, command sandbox.Command) (*program, error) {
	process, err := box.Start(command)
	if err != nil {
		if strings.Contains(command.Args[0], " ") {
			err = fmt.Errorf("%w; a program's arguments belong in args", err)
		} else if filepath.Base(command.Args[0]) == command.Args[0] {
			err = fmt.Errorf("%w; one in a folder that the agent can write to must be named by its path", err)
		}
		return nil, err
	}
	p := &program{process: process, lines: bufio.NewScanner(process.Stdout), drained: make(chan struct{})}
	p.lines.Buffer(make([]byte, 16<<10), maxMessageBytes)
	p.close = sync.OnceFunc(func() {
		_ = process.Stdin.Close()
		await(process.Done(), exitGrace)
		process.Kill()
		await(p.drained, exitGrace)
		_ = process.Stdout.Close()
		_ = process.Stderr.Close()
	})
	go func() {
		defer close(p.drained)
		_, _ = io.Copy(&p.printed, process.Stderr)
	}()
	go func() {
		<-process.Done()
		process.Kill() // A child that held the pipes would hide the server's end.
	}()
	return p, nil
}

// await reports whether done was closed in time.
func await(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *program) Connect(context.Context) (sdk.Connection, error) { return p, nil }

func (p *program) SessionID() string { return "" }

func (p *program) Close() error {
	p.close()
	return nil
}

func (p *program) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		line := p.lines.Bytes()
		// A message may follow something that was printed with no newline.
		if start := bytes.IndexByte(line, '{'); start >= 0 {
			if message, err := jsonrpc.DecodeMessage(markNumbers(line[start:])); err == nil {
				return message, nil
			} else if bytes.Contains(line, []byte(`"jsonrpc"`)) && wire.TooDeep(line[start:]) {
				// Taken for chatter, it would leave its call to wait for the timeout.
				return nil, fmt.Errorf("it sent a message that cannot be read: %w", err)
			}
		}
		_, _ = fmt.Fprintf(&p.printed, "%s\n", line)
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("it sent a message of over %d MiB", maxMessageBytes>>20)
	}
	return nil, p.ended()
}

func (p *program) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// A program that has stopped reading would hold this write for ever.
	defer context.AfterFunc(ctx, p.close)()
	if _, err := p.process.Stdin.Write(append(line, '\n')); err != nil {
		return p.ended()
	}
	return nil
}

// ended says why the pipes no longer work.
func (p *program) ended() error {
	if !await(p.process.Done(), 2*exitGrace) {
		return errors.New("it closed its input or output")
	}
	code, err := p.process.Wait()
	return cmp.Or(err, fmt.Errorf("it exited with status %d", code))
}

// A tail keeps the end of what a program has printed.
type tail struct {
	mu   sync.Mutex
	text []byte
}

const (
	shownBytes = 2000
	// keptBytes is so much more that a secret which the cut goes through is not shown.
	keptBytes = 16 << 10
)

func (t *tail) Write(more []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, more[max(len(more)-keptBytes, 0):]...)
	if len(t.text) > 2*keptBytes {
		t.text = append(t.text[:0], t.text[len(t.text)-keptBytes:]...)
	}
	return len(more), nil
}

func (t *tail) masked(masker *secret.Masker) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(masker.Mask(string(t.text)))
	if len(text) > shownBytes {
		text = "…" + text[len(text)-shownBytes:]
	}
	return strings.ToValidUTF8(text, "")
}
