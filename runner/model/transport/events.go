package transport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	maxEventBytes  = 32 << 20
	maxStreamBytes = 256 << 20
	// drainTime is how long the end of a body is awaited after its last event,
	// for the sake of using the connection again.
	drainTime = 100 * time.Millisecond
)

var (
	errWebPage    = errors.New("the server sent a web page, not a model's reply")
	errLongEvent  = errors.New("an event is larger than 32 MiB")
	errLongStream = errors.New("the stream is larger than 256 MiB")
)

// events is a server-sent event stream that is being read.
type events struct {
	body    io.Reader
	watch   *watchdog
	onEvent func([]byte) error

	size int
	// searched is how much of an unfinished line is known to hold no line end.
	searched int
	afterCR  bool

	data []byte
	ping bool
	seen bool
	// stray is the start of the lines that are not part of an event.
	stray []byte
}

// readEvents passes each event's data to onEvent, until that fails or returns
// [io.EOF], or the body ends.
func readEvents(body io.Reader, watch *watchdog, onEvent func([]byte) error) error {
	e := &events{body: body, watch: watch, onEvent: onEvent}
	err := e.scan()
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		watch.timer.Reset(drainTime)
		_, _ = io.CopyN(io.Discard, body, bufferBytes)
		return nil
	}
	return err
}

func (e *events) Read(buffer []byte) (int, error) {
	n, err := e.watch.guard(func() (int, error) { return e.body.Read(buffer) })
	e.size += n
	if e.size > maxStreamBytes {
		return n, errLongStream
	}
	return n, err
}

func (e *events) scan() error {
	lines := bufio.NewScanner(e)
	lines.Buffer(make([]byte, 4<<10), maxEventBytes)
	lines.Split(e.splitLine)
	for first := true; lines.Scan(); first = false {
		line := lines.Bytes()
		if first {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		if err := e.line(line); err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return errLongEvent
	} else if err != nil {
		return err
	}
	if err := e.dispatch(); err != nil {
		return err
	}
	return e.strayError()
}

// splitLine ends a line at LF, CRLF or CR, and looks at each byte only once
// however the line arrives.
func (e *events) splitLine(data []byte, atEOF bool) (int, []byte, error) {
	start := 0
	if e.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, e.searched)
	end := len(data)
	for window := from; window < len(data) && end == len(data); window += 512 {
		part := data[window:min(window+512, len(data))]
		if i := bytes.IndexByte(part, '\n'); i >= 0 {
			part = part[:i]
			end = window + i
		}
		if i := bytes.IndexByte(part, '\r'); i >= 0 {
			end = window + i
		}
	}
	switch {
	case end < len(data):
		e.searched = 0
		e.afterCR = data[end] == '\r'
		return end + 1, data[start:end], nil
	case atEOF && start < len(data):
		e.searched = 0
		return len(data), data[start:], nil
	}
	e.searched = len(data)
	return 0, nil, nil
}

func (e *events) line(line []byte) error {
	if len(line) == 0 {
		return e.dispatch()
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "data":
		if len(e.data) > 0 {
			e.data = append(e.data, '\n')
		}
		if e.data = append(e.data, value...); len(e.data) > maxEventBytes {
			return errLongEvent
		}
	case "event":
		e.ping = string(value) == "ping" || string(value) == "keepalive"
	case "error": // llama.cpp's way
		return ParseError(value)
	case "", "id", "retry":
	default:
		e.stray = append(e.stray, line[:min(len(line), maxErrorBytes-len(e.stray))]...)
	}
	return nil
}

func (e *events) dispatch() error {
	data := e.data
	ping := e.ping
	e.data = e.data[:0]
	e.ping = false
	if ping || len(data) == 0 {
		return nil
	}
	e.seen = true
	e.watch.waited = 0
	return e.onEvent(data)
}

// strayError explains lines that belong to no event. Gemini ends a failed
// stream with a bare JSON error, and some gateways send nothing else.
func (e *events) strayError() error {
	body := bytes.TrimSpace(e.stray)
	switch {
	case bytes.Contains(body, []byte(`"error"`)) && body[0] != '<':
		return ParseError(body)
	case e.seen || len(body) == 0:
		return nil
	case body[0] == '<':
		return errWebPage
	}
	return fmt.Errorf("the server did not stream; it sent %s", ParseError(body).message)
}
