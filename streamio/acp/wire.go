package acp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// maxMessage is the size of the largest message that is read. At a larger one
// the SDK would hang up.
const maxMessage = 10<<20 - 2

// The codes of JSON-RPC's errors.
const (
	parseError     = -32700
	invalidRequest = -32600
	invalidParams  = -32602
	internalError  = -32603
)

func invalid(format string, args ...any) error {
	return sdk.NewRequestError(invalidParams, fmt.Sprintf(format, args...), nil)
}

// failure puts the cause in the message, which is what editors show.
func failure(err error) error {
	if err == nil {
		return nil
	}
	return sdk.NewRequestError(internalError, err.Error(), map[string]any{"status": streamio.NewResult(err).Status})
}

// A wire stands between the SDK and the streams. It answers the lines that the
// SDK would drop or hang up on.
type wire struct {
	lines *streamio.Reader
	// ready is closed once requests can be served, and rest is what is left of a line.
	ready chan struct{}
	rest  []byte
	// owed counts the client's requests that have no response yet.
	owed atomic.Int64

	out     io.Writer
	mu      sync.Mutex
	waiting map[string]func()
}

func newWire(in io.Reader, out io.Writer) *wire {
	return &wire{lines: streamio.NewReader(in), ready: make(chan struct{}), out: out, waiting: map[string]func(){}}
}

func (w *wire) Read(p []byte) (int, error) {
	<-w.ready
	for len(w.rest) == 0 {
		line, err := w.lines.Line()
		if _, tooLong := errors.AsType[*streamio.LineError](err); err != nil && !tooLong {
			return 0, err
		}
		var message struct {
			ID     json.RawMessage
			Method string
		}
		unreadable := err == nil && json.Unmarshal(line, &message) != nil
		switch {
		case unreadable:
			w.refuse(nil, parseError, "the line is not a JSON-RPC message; write one object a line, in UTF-8")
		case err != nil || len(line) > maxMessage:
			w.refuse(message.ID, invalidRequest, "the message is larger than 10 MiB; attach less, or link to the file")
		default:
			if w.rest = append(line, '\n'); message.ID != nil && message.Method != "" {
				w.owed.Add(1)
			}
		}
	}
	n := copy(p, w.rest)
	w.rest = w.rest[n:]
	return n, nil
}

func (w *wire) refuse(id json.RawMessage, code int, reason string) {
	if id == nil {
		id = []byte("null")
	}
	_, _ = fmt.Fprintf(w.out, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`+"\n", id, code, reason) // A reader that is gone ends the run.
}

// after calls then once a message that holds text has been written.
func (w *wire) after(text string, then func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting[text] = then
}

func (w *wire) Write(message []byte) (int, error) {
	n, err := w.out.Write(message)
	var head struct{ Method string }
	if !bytes.HasPrefix(message, []byte(`{"jsonrpc":"2.0","method":`)) && json.Unmarshal(message, &head) == nil && head.Method == "" {
		w.owed.Add(-1)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.waiting, func(text string, then func()) bool {
		due := bytes.Contains(message, []byte(text))
		if due {
			go then()
		}
		return due
	})
	return n, err
}
