// Package modeltest has fake servers for the four wire formats, all driven by
// one kind of script.
//
// A fake refuses what the real API refuses, and such a refusal fails the test.
// It counts four bytes as a token, keeps to the request's limit on tokens,
// caches prompts as its API does, and keeps a ledger of what it would bill. It
// shares no code with the adapters that it checks.
package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// Key is the only key that the fakes accept.
const Key = "fake-model-key-0123456789abcdef"

// API names a wire format.
type API string

// The wire formats.
const (
	Anthropic API = "anthropic"
	Responses API = "responses"
	Chat      API = "chat"
	Gemini    API = "gemini"
)

// APIs lists the wire formats.
func APIs() []API { return []API{Anthropic, Responses, Chat, Gemini} }

// Each runs a parallel subtest for each wire format.
func Each(t *testing.T, test func(t *testing.T, api API)) { each(t, APIs(), test) }

func each(t *testing.T, apis []API, test func(t *testing.T, api API)) {
	for _, api := range apis {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}

// A format is one API's way of saying things.
type format interface {
	// decode reads and checks a request. Its error is a *refusal, or means a 400.
	decode(r *http.Request, into *Request) error
	stream(out *output) []frame
	errorBody(r *refusal) any
	errorFrame(message string) frame
	tooLong(tokens, window int64) *refusal
}

type refusal struct {
	status        int
	code, message string
}

func (r *refusal) Error() string { return r.message }

// Server is a fake API. Set its fields before the first request.
//
// Asked whether its task is done, it stands by its answer. That call is billed,
// but takes no reply and is not among the requests.
type Server struct {
	URL string
	// ExpectRefusals keeps an invalid request from failing the test.
	ExpectRefusals bool
	// Described is the one model whose limits the server tells.
	Described Description

	t testing.TB
	// host is the API that was asked for, and api its format.
	host, api  API
	googleFile string
	format     format
	answer     func(*Request) Reply
	closed     chan struct{}

	mu          sync.Mutex
	requests    []*Request
	ledger      streamio.Tokens
	flexLedger  streamio.Tokens
	cache       map[digest]time.Time // when each prefix was last used
	connections int
	window      atomic.Int64
}

// SetWindow sets the most input tokens that a request may have. A longer one is
// refused, which takes no reply and does not fail the test.
func (s *Server) SetWindow(tokens int64) { s.window.Store(tokens) }

// New starts a server that gives the replies in order, one to each valid
// request. A request after the last reply fails the test.
func New(t testing.TB, api API, replies ...Reply) *Server {
	var mu sync.Mutex
	return Serve(t, api, func(req *Request) Reply {
		mu.Lock()
		defer mu.Unlock()
		if len(replies) == 0 {
			t.Errorf("the fake %s API has no reply left for: %.300s", api, req.Newest())
			return Reply{Status: http.StatusBadRequest, Error: "the test's script has ended"}
		}
		reply := replies[0]
		replies = replies[1:]
		return reply
	})
}

// Serve starts a server that asks answer for the reply to each valid request.
// Concurrent requests call it concurrently, and it may block to hold one back.
func Serve(t testing.TB, api API, answer func(*Request) Reply) *Server {
	formats := map[API]format{Anthropic: anthropicFormat{}, Responses: responsesFormat{}, Chat: chatFormat{}, Gemini: geminiFormat{}}
	s := &Server{t: t, host: api, api: api.Format(), format: formats[api.Format()], answer: answer, closed: make(chan struct{}), cache: map[digest]time.Time{}}
	if api == Vertex {
		s.googleFile = federate(t)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.handle))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.locked(func() { s.connections++ })
		}
	}
	server.Start()
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closed)
		server.Close()
	})
	return s
}

// Model is a name for --model that reaches this server and, but on Azure, has a known price.
func (s *Server) Model() string {
	return map[API]string{
		Anthropic: "anthropic/claude-sonnet-5-5", Responses: "openai/gpt-6.1-sol", Chat: "openai/gpt-5.5", Gemini: "gemini/gemini-3.8-flash",
		Bedrock: "bedrock/global.anthropic.claude-sonnet-5-5", Vertex: "vertex-anthropic/claude-sonnet-5-5",
		AzureOpenAI: "azure/gpt-6.1-sol", AzureClaude: "azure/claude-sonnet-5-5",
	}[s.host]
}

// Env returns the entries that give Blitz this server's URL and key.
func (s *Server) Env() []string {
	switch s.host {
	case Bedrock, Vertex, AzureOpenAI, AzureClaude:
		return s.cloudEnv()
	case Anthropic:
		return []string{"ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + Key}
	case Gemini:
		return []string{"GOOGLE_GEMINI_BASE_URL=" + s.URL, "GEMINI_API_KEY=" + Key}
	default:
		return []string{"OPENAI_BASE_URL=" + s.URL + "/v1", "OPENAI_API_KEY=" + Key, "BLITZ_OPENAI_API=" + string(s.api)}
	}
}

// Requests returns every request so far, refused ones too.
func (s *Server) Requests() (requests []*Request) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return requests
}

// Ledger is all that the server has billed, whether or not it reported it.
func (s *Server) Ledger() (ledger streamio.Tokens) {
	s.locked(func() { ledger = s.ledger })
	return ledger
}

// FlexLedger is the part of the ledger that the flex tier served.
func (s *Server) FlexLedger() (ledger streamio.Tokens) {
	s.locked(func() { ledger = s.flexLedger })
	return ledger
}

func (s *Server) bill(tokens streamio.Tokens, flex bool) {
	add := func(ledger *streamio.Tokens) {
		ledger.Input += tokens.Input
		ledger.CachedInput += tokens.CachedInput
		ledger.CacheWrite += tokens.CacheWrite
		ledger.Output += tokens.Output
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	add(&s.ledger)
	if flex {
		add(&s.flexLedger)
	}
}

// Connections counts the connections that the server has accepted.
func (s *Server) Connections() (n int) {
	s.locked(func() { n = s.connections })
	return n
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/models") {
		s.describe(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	req := &Request{Header: r.Header, Body: body}
	refused := s.check(r, req)
	if refused != nil {
		req.Refusal = refused.message
	} else if answer, asked := req.answerToConfirm(); asked {
		s.respond(w, r, req, Say(answer))
		return
	}
	s.locked(func() {
		req.Index = len(s.requests)
		s.requests = append(s.requests, req)
	})
	if refused != nil {
		s.refuse(w, refused)
		return
	}
	if req.Refresh {
		s.refresh(w, req)
		return
	}
	reply := s.answer(req)
	if reply.Status != 0 {
		if reply.RetryAfter != "" {
			w.Header().Set("Retry-After", reply.RetryAfter)
		}
		s.refuse(w, &refusal{status: reply.Status, message: cmp.Or(reply.Error, http.StatusText(reply.Status), "Overloaded")})
		return
	}
	s.respond(w, r, req, reply)
}

func (s *Server) check(r *http.Request, req *Request) *refusal {
	r, err := s.unwrap(r, req)
	if err == nil {
		err = s.format.decode(r, req)
	}
	if err == nil && r.ContentLength < 0 {
		err = &refusal{status: http.StatusLengthRequired, message: "a Content-Length is required"}
	}
	if err == nil {
		err = req.check(s.api)
	}
	if err == nil {
		if window := s.window.Load(); window > 0 && req.Tokens() > window {
			return s.format.tooLong(req.Tokens(), window)
		}
		return nil
	}
	if !s.ExpectRefusals {
		s.t.Errorf("the fake %s API refused a request: %v\n%.3000s", s.api, err, req.Body)
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	return &refusal{status: http.StatusBadRequest, message: err.Error()}
}

func (s *Server) refuse(w http.ResponseWriter, r *refusal) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_, _ = w.Write(marshal(s.format.errorBody(r)))
}

// admit checks a request's path, and its key in any of the headers.
func admit(r *http.Request, path string, headers ...string) error {
	if r.Method != http.MethodPost || r.URL.Path != path {
		return &refusal{status: http.StatusNotFound, message: fmt.Sprintf("no such endpoint: %s %s", r.Method, r.URL.Path)}
	}
	for _, name := range headers {
		value, prefixed := strings.CutPrefix(r.Header.Get(name), "Bearer ")
		if value == Key && prefixed == (name == "Authorization") {
			return nil
		}
	}
	return &refusal{http.StatusUnauthorized, "invalid_api_key", "invalid API key"}
}
