package lsp

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
)

const maxMessage = 32 << 20

// A stream carries messages in the protocol's framing. It replaces jsonrpc2's own
// stream, which blocks on a server that has stopped reading, takes a message of
// any size, and fails on a line that a wrapper script has printed.
type stream struct {
	reader *bufio.Reader
	// err is why reading ended.
	err error

	// wake says that unsent has grown.
	wake   chan struct{}
	mu     sync.Mutex
	unsent []byte
}

func newStream(r io.Reader) *stream {
	return &stream{reader: bufio.NewReader(r), wake: make(chan struct{}, 1)}
}

// WriteObject queues a message for [stream.writeTo], and never blocks.
func (s *stream) WriteObject(message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent = fmt.Appendf(s.unsent, "Content-Length: %d\r\n\r\n%s", len(body), body)
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return nil
}

// writeTo writes what is queued, until done is closed.
func (s *stream) writeTo(w io.Writer, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-s.wake:
		}
		s.mu.Lock()
		data := s.unsent
		s.unsent = nil
		s.mu.Unlock()
		_, _ = w.Write(data) // The reader learns that the server is gone.
	}
}

// ReadObject reads the next message. It keeps its error, which jsonrpc2 only logs.
func (s *stream) ReadObject(message any) error {
	s.err = s.read(message)
	return s.err
}

func (s *stream) read(message any) error {
	size, err := s.readHeaders()
	if err != nil {
		return err
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(s.reader, body); err != nil {
		return err
	}
	if json.Unmarshal(body, message) != nil {
		return errors.New("it sent something that is not JSON-RPC")
	}
	return nil
}

// readHeaders returns the size of the body that follows. It skips every other line.
func (s *stream) readHeaders() (int, error) {
	size := -1
	for {
		line, err := s.reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) { // No header is that long.
			continue
		}
		if err != nil {
			return 0, err
		}
		if len(line) <= len("\r\n") && size >= 0 {
			return size, nil
		}
		name, value, _ := strings.Cut(string(line), ":")
		if !strings.EqualFold(name, "Content-Length") {
			continue
		}
		value = strings.TrimSpace(value)
		size, err = strconv.Atoi(value)
		if err != nil || size < 0 || size > maxMessage {
			return 0, fmt.Errorf("it announced a message of %.30q bytes, and the limit is %d MiB", value, maxMessage>>20)
		}
	}
}

// Close does nothing: the pipes belong to whoever started the server.
func (s *stream) Close() error { return nil }
