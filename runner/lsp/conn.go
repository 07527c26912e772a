package lsp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/goccy/go-json"
)

const maxMessage = 32 << 20

// A message is any of JSON-RPC's three kinds.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string { return "the server answered: " + e.Message }

// A conn speaks JSON-RPC in the protocol's framing. Sending never blocks, so a
// server that has stopped reading holds up nothing but its own answers.
type conn struct {
	// handle gets the server's notifications and requests, in order.
	handle func(method string, params []byte) (result any, known bool)
	// done is closed, with err set, when the server can no longer be heard.
	done chan struct{}
	err  error
	wake chan struct{}

	mu      sync.Mutex
	unsent  []byte
	lastID  int
	waiting map[string]chan *message
}

func connect(r io.Reader, w io.Writer, handle func(string, []byte) (any, bool)) *conn {
	c := &conn{handle: handle, done: make(chan struct{}), wake: make(chan struct{}, 1), waiting: map[string]chan *message{}}
	go func() {
		defer close(c.done)
		for reader := bufio.NewReader(r); c.err == nil; {
			c.err = c.receive(reader)
		}
	}()
	go func() {
		for {
			select {
			case <-c.done:
				return
			case <-c.wake:
			}
			c.mu.Lock()
			data := c.unsent
			c.unsent = nil
			c.mu.Unlock()
			_, _ = w.Write(data) // the reader learns that the server is gone
		}
	}()
	return c
}

func (c *conn) receive(r *bufio.Reader) error {
	size := -1
	for {
		line, err := r.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) { // No header is that long.
			continue
		} else if err != nil {
			return err
		}
		if len(line) <= len("\r\n") && size >= 0 {
			break
		}
		// Other lines are skipped: a wrapper script may have printed them.
		if name, value, _ := strings.Cut(string(line), ":"); strings.EqualFold(name, "Content-Length") {
			if size, err = strconv.Atoi(strings.TrimSpace(value)); err != nil || size < 0 || size > maxMessage {
				return fmt.Errorf("it announced a message of %.30q bytes, and the limit is %d MiB", strings.TrimSpace(value), maxMessage>>20)
			}
		}
	}
	body, m := make([]byte, size), new(message)
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	if json.Unmarshal(body, m) != nil {
		return errors.New("it sent something that is not JSON-RPC")
	}
	if m.Method == "" {
		c.mu.Lock()
		defer c.mu.Unlock()
		if answer := c.waiting[string(m.ID)]; answer != nil {
			answer <- m
			delete(c.waiting, string(m.ID))
		}
	} else if result, known := c.handle(m.Method, m.Params); m.ID != nil && known {
		c.send(message{ID: m.ID, Result: encode(result)})
	} else if m.ID != nil {
		c.send(message{ID: m.ID, Error: &rpcError{-32601, "not supported"}})
	}
	return nil
}

// encode is for this package's own values, all of which can be encoded.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

func (c *conn) send(m message) {
	m.Version = "2.0"
	body := encode(m)
	c.mu.Lock()
	c.unsent = fmt.Appendf(c.unsent, "Content-Length: %d\r\n\r\n%s", len(body), body)
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *conn) notify(method string, params any) {
	c.send(message{Method: method, Params: encode(params)})
}

var errGone = errors.New("the server has ended")

func (c *conn) call(ctx context.Context, method string, params, result any) error {
	answer := make(chan *message, 1)
	c.mu.Lock()
	c.lastID++
	id := json.RawMessage(strconv.Itoa(c.lastID))
	c.waiting[string(id)] = answer
	c.mu.Unlock()
	c.send(message{ID: id, Method: method, Params: encode(params)})
	select {
	case m := <-answer:
		if m.Error != nil {
			return m.Error
		} else if m.Result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	case <-c.done:
		return errGone
	case <-ctx.Done():
		c.notify("$/cancelRequest", object{"id": id})
		return context.Cause(ctx)
	}
}
