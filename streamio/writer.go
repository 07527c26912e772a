package streamio

import (
	"bytes"
	"io"
	"sync"

	"github.com/goccy/go-json"
)

// A Writer numbers events and writes each as one line. It is a [Sink], and is
// safe for concurrent use.
type Writer struct {
	mu      sync.Mutex
	out     io.Writer
	line    bytes.Buffer
	encoder *json.Encoder
	stamper Stamper
	err     error
}

// NewWriter returns a writer of lines to out, which gets one Write a line.
// Put an [Outlet] in between to batch them.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out}
	w.encoder = json.NewEncoder(&w.line)
	w.encoder.SetEscapeHTML(false)
	return w
}

// Send writes an event.
func (w *Writer) Send(event Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	w.stamper.Stamp(event)
	w.line.Reset()
	if w.err = w.encoder.Encode(event); w.err == nil {
		_, w.err = w.out.Write(w.line.Bytes())
	}
	return w.err
}
