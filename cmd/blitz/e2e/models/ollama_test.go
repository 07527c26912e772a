package models_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// An ollama lists its model only once a request has loaded it, and refuses no request for its length.
type ollama struct {
	window int
	// replies are streams; the last one repeats.
	replies []string

	mu sync.Mutex
	// sizes are those of the requests, in tokens of four bytes.
	sizes []int
}

func (s *ollama) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.URL.Path == "/v1/chat/completions":
		io.WriteString(w, s.replies[min(len(s.sizes), len(s.replies)-1)])
		s.sizes = append(s.sizes, len(body)/4)
	case r.URL.Path != "/api/ps":
		http.NotFound(w, r)
	case len(s.sizes) == 0:
		io.WriteString(w, `{"models":[{"name":"other:latest","context_length":512}]}`)
	default:
		fmt.Fprintf(w, `{"models":[{"name":"other:latest","context_length":512},{"name":"small:latest","context_length":%d}]}`, s.window)
	}
}

func (s *ollama) exec(t *testing.T) *blitztest.Output {
	server := httptest.NewServer(s)
	defer server.Close()
	p := blitztest.New(t, blitztest.Files{"long.txt": strings.Repeat("One more line about the fruits in the basket.\n", 600)})
	p.Setenv("OLLAMA_HOST", server.URL)
	return p.Exec("--model", "ollama/small", "Which fruits?")
}

func TestOllamaIsSentNoRequestThatItWouldCut(t *testing.T) {
	t.Parallel()
	for window, wantShortened := range map[int]bool{8192: true, 32768: false} {
		server := &ollama{window: window, replies: []string{whole(reading("call_1", "long.txt")), whole(delta(fruits))}}
		out := server.exec(t)
		out.Want(streamio.Success)
		blitztest.Equal(t, "the conversation was shortened", len(notices(out, "compacted")) > 0, wantShortened)
		for _, size := range server.sizes {
			if size > window {
				t.Errorf("a request of %d tokens went to a window of %d", size, window)
			}
		}
	}
}

func TestOllamasAnswerToARequestThatItCutIsNoSuccess(t *testing.T) {
	t.Parallel()
	server := &ollama{window: 1024, replies: []string{whole(delta(fruits))}}
	result := server.exec(t).Want(streamio.Failed)
	blitztest.Contains(t, result.Error, "1024 tokens", "OLLAMA_CONTEXT_LENGTH")
	blitztest.Equal(t, "the answer", result.Result, "")
}
