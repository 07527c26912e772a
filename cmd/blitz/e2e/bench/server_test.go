//go:build linux

package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// A server speaks just enough of Anthropic's API, and never parses a request,
// so that a long conversation costs it next to nothing.
type server struct {
	url string

	mu        sync.Mutex
	replies   []string
	exchanges []exchange
	// onLast is called while the run waits for its last reply.
	onLast func()
}

type exchange struct {
	arrived, answered time.Time
	bytes             int64
}

func newServer(b *testing.B, replies []string) *server {
	s := &server{replies: replies}
	listener := httptest.NewServer(s)
	b.Cleanup(listener.Close)
	s.url = listener.URL
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	size, _ := io.Copy(io.Discard, r.Body)
	arrived := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	step := len(s.exchanges)
	if step == len(s.replies) {
		http.Error(w, "no reply is left", http.StatusBadRequest)
		return
	}
	if step == len(s.replies)-1 {
		s.onLast()
	}
	s.exchanges = append(s.exchanges, exchange{arrived, time.Now(), size})
	w.Header().Set("Content-Type", "text/event-stream")
	io.WriteString(w, s.replies[step])
}

func event(kind, fields string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fields)
}

func reply(block, delta string, deltas int, stop string) string {
	return event("message_start", `,"message":{"id":"msg_1","role":"assistant","usage":{"input_tokens":10,"output_tokens":1}}`) +
		event("content_block_start", `,"index":0,"content_block":`+block) +
		strings.Repeat(event("content_block_delta", `,"index":0,"delta":`+delta), deltas) +
		event("content_block_stop", `,"index":0`) +
		event("message_delta", `,"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":10}`) +
		event("message_stop", "")
}

func text(deltas int) string {
	return reply(`{"type":"text","text":""}`, `{"type":"text_delta","text":"word "}`, deltas, "end_turn")
}

// steps returns replies that each call a tool, with their number for the %d in
// args so that the agent does not look stuck, and then an answer.
func steps(count int, tool, args string) []string {
	var replies []string
	for i := 1; i <= count; i++ {
		replies = append(replies, reply(
			fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, i, tool),
			fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, fmt.Sprintf(args, i)), 1, "tool_use"))
	}
	return append(replies, text(1))
}
