package acp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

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
	// authRequired is the protocol's own. Editors answer it by showing the ways to log in.
	authRequired = -32000
)

func invalid(format string, args ...any) error {
	return sdk.NewRequestError(invalidParams, fmt.Sprintf(format, args...), nil)
}

// failure puts the cause in the message, which is what editors show.
func failure(err error) error {
	if err == nil {
		return nil
	}
	code := internalError
	if _, noKey := errors.AsType[*NoKeyError](err); noKey {
		code = authRequired
	}
	return sdk.NewRequestError(code, err.Error(), map[string]any{"status": streamio.NewResult(err).Status})
}

// maxCancels is well below the 1,024 waiting notifications at which the SDK hangs up.
const maxCancels = 256

// A wire stands between the SDK and the streams. It answers the lines that the
// SDK would drop or hang up on, and the requests for which there is no room.
type wire struct {
	lines *streamio.Reader
	// ready is closed once requests can be served, and rest is what is left of a line.
	ready chan struct{}
	rest  []byte
	// cancels has an item for each that the SDK has yet to serve.
	cancels chan struct{}

	out     io.Writer
	mu      sync.Mutex
	waiting map[string]func()
	// owed has the sizes of the client's requests that have no response yet, by id.
	owed  map[string][]int
	quota streamio.Quota
}

func newWire(in io.Reader, out io.Writer) *wire {
	return &wire{
		lines: streamio.NewReader(in), ready: make(chan struct{}), cancels: make(chan struct{}, maxCancels),
		out: out, waiting: map[string]func(){}, owed: map[string][]int{},
	}
}

// An envelope is read as the SDK reads it, with the standard decoder, so that
// the two agree on what is a request.
type envelope struct {
	JSONRPC, Method string
	ID              *json.RawMessage
	Params          json.RawMessage
	Error           *sdk.RequestError
}

// id is spelt as in the SDK's response. It is "null" if there is none.
func (e *envelope) id() string {
	text, _ := json.Marshal(e.ID) // It was read as JSON.
	return string(text)
}

func (w *wire) Read(p []byte) (int, error) {
	<-w.ready
	for len(w.rest) == 0 {
		line, err := w.lines.Line()
		if _, tooLong := errors.AsType[*streamio.LineError](err); err != nil && !tooLong {
			return 0, err
		}
		var message envelope
		unreadable := err == nil && json.Unmarshal(line, &message) != nil
		switch {
		case unreadable:
			w.refuse(message.id(), parseError, "the line is not a JSON-RPC message; write one object a line, in UTF-8")
		case err != nil || len(line) > maxMessage:
			w.refuse(message.id(), invalidRequest, "the message is larger than 10 MiB; attach less, or link to the file")
		case w.admits(&message, len(line)):
			w.rest = append(line, '\n')
		}
	}
	n := copy(p, w.rest)
	w.rest = w.rest[n:]
	return n, nil
}

// admits reports whether a message goes on to the SDK.
func (w *wire) admits(message *envelope, size int) bool {
	switch {
	case message.Method == "":
		return true
	case message.ID != nil:
		if err := strayRestriction(message); err != nil {
			w.refuse(message.id(), invalidRequest, err.Error())
			return false
		}
		refusal := w.owe(message.id(), size)
		if refusal != nil {
			w.refuse(message.id(), internalError, refusal.Message)
		}
		return refusal == nil
	case message.Method == sdk.AgentMethodSessionCancel && json.Unmarshal(message.Params, new(sdk.CancelNotification)) == nil:
		w.cancels <- struct{}{}
		return true
	}
	return message.Method == "$/cancel_request" // Blitz has no use for other notifications.
}

// strayRestriction finds a cap, a rule or a check in a request that opens a session
// or starts a turn. The protocol has none, so the SDK would pass over it.
func strayRestriction(message *envelope) error {
	if !slices.Contains([]string{"session/new", "session/load", "session/resume", "session/prompt"}, message.Method) {
		return nil
	}
	return streamio.RefuseRestrictions(message.Params)
}

func (w *wire) cancelServed() {
	select {
	case <-w.cancels:
	default: // It came as a request.
	}
}

func (w *wire) owe(id string, size int) *streamio.Error {
	w.mu.Lock()
	defer w.mu.Unlock()
	refusal := w.quota.Refusal(size, "requests")
	if refusal == nil {
		w.quota.Hold(size)
		w.owed[id] = append(w.owed[id], size)
	}
	return refusal
}

// settle is called with mu held.
func (w *wire) settle(id string) {
	sizes := w.owed[id]
	if len(sizes) > 0 {
		w.quota.Free(sizes[0])
	}
	delete(w.owed, id)
	if len(sizes) > 1 {
		w.owed[id] = sizes[1:]
	}
}

func (w *wire) owes() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.owed) > 0
}

func (w *wire) refuse(id string, code int, reason string) {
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
	var head envelope
	isResponse := !bytes.HasPrefix(message, []byte(`{"jsonrpc":"2.0","method":`)) && json.Unmarshal(message, &head) == nil && head.Method == ""
	w.mu.Lock()
	defer w.mu.Unlock()
	if isResponse {
		w.settle(head.id())
	}
	maps.DeleteFunc(w.waiting, func(text string, then func()) bool {
		due := bytes.Contains(message, []byte(text))
		if due {
			go then()
		}
		return due
	})
	return n, err
}
