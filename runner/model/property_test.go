package model_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/model"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	_ = flag.Set("rapid.checks", "40")
	os.Exit(m.Run())
}

// drawing lets a conversation fail one case of a property.
type drawing struct {
	testing.TB
	draw *rapid.T
}

func (d drawing) Fatal(args ...any)                 { d.draw.Fatal(args...) }
func (d drawing) Errorf(format string, args ...any) { d.draw.Errorf(format, args...) }

func TestAnyConversationIsReadWholeAndAcceptedBack(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		var next atomic.Pointer[fake.Reply]
		server := fake.Serve(t, api, func(*fake.Request) fake.Reply { return *next.Load() })
		server.ExpectRefusals = true
		rapid.Check(t, func(draw *rapid.T) {
			c := converse(drawing{t, draw}, server)
			for step := range rapid.IntRange(1, 4).Draw(draw, "steps") {
				paths := rapid.SliceOfN(rapid.String(), 0, 3).Draw(draw, "paths")
				next.Store(&fake.Reply{
					Reasoning: rapid.String().Draw(draw, "reasoning"), Text: rapid.String().Draw(draw, "text"),
					Calls: reads(paths...), DeltaBytes: rapid.IntRange(1, 40).Draw(draw, "delta"),
				})
				reply := c.step()
				equal(c.t, "text and deltas", [2]string{reply.Message.Text(), c.deltas.String()}, [2]string{next.Load().Text, next.Load().Text})
				got := []string{}
				for _, call := range reply.Message.Calls() {
					var args struct{ Path string }
					equal(c.t, "arguments", json.Unmarshal(call.Args, &args), nil)
					got = append(got, args.Path)
				}
				equal(c.t, "paths", got, append([]string{}, paths...))
				if requests := server.Requests(); step > 0 {
					equal(c.t, "extends", last(server).Extends(requests[len(requests)-2]), true)
				}
				if rapid.Bool().Draw(draw, "reload") {
					c.reload()
				}
			}
		})
	})
}

// A replayer answers every request with the same bytes, and keeps the last
// request if it is asked to.
type replayer struct {
	stream, request atomic.Pointer[[]byte]
	keep            bool
}

func (r *replayer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if r.keep {
		body, _ := io.ReadAll(req.Body)
		r.request.Store(&body)
	}
	_, _ = io.Copy(io.Discard, req.Body)
	_, _ = w.Write(*r.stream.Load())
}

// replay returns a conversation with a replayer, which holds the fake's stream
// for a reply.
func replay(t testing.TB, api fake.API, reply fake.Reply) (*conversation, *replayer) {
	origin := fake.New(t, api, fake.Say("ok"), reply)
	converse(t, origin).step()
	path := map[fake.API]string{fake.Anthropic: "/v1/messages", fake.Responses: "/v1/responses", fake.Chat: "/v1/chat/completions"}[api]
	if api == fake.Gemini {
		path = "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse"
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, origin.URL+path, bytes.NewReader(last(origin).Body))
	request.Header = last(origin).Header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	stream, _ := io.ReadAll(response.Body)

	r := &replayer{}
	r.stream.Store(&stream)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	return converseWith(t, origin.Model(), strings.Fields(strings.ReplaceAll(strings.Join(origin.Env(), " "), origin.URL, server.URL))...), r
}

func sample() fake.Reply {
	return fake.Reply{Reasoning: "Thinking.", Text: "Reading é.", Calls: reads("a.go", "b.go"), DeltaBytes: 12}
}

func TestAStreamCutAtAnyByteIsWholeOrBroken(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		c, server := replay(t, api, sample())
		stream := *server.stream.Load()
		whole := c.step()
		for end := 0; end < len(stream); end += 7 {
			server.stream.Store(new(stream[:end]))
			reply, err := c.model.Provider.Generate(t.Context(), &c.Request)
			if failure, ok := errors.AsType[*model.Error](err); ok {
				equal(t, "fault", failure.Fault, model.Broken)
			} else {
				equal(t, "blocks", reply.Message.Blocks, whole.Message.Blocks)
			}
		}
	})
}

func FuzzAnthropic(f *testing.F) { fuzzDecoder(f, fake.Anthropic) }
func FuzzResponses(f *testing.F) { fuzzDecoder(f, fake.Responses) }
func FuzzChat(f *testing.F)      { fuzzDecoder(f, fake.Chat) }
func FuzzGemini(f *testing.F)    { fuzzDecoder(f, fake.Gemini) }

// fuzzDecoder holds that any stream is an error, or a reply that can be saved
// and sent back.
func fuzzDecoder(f *testing.F, api fake.API) {
	shared, server := replay(f, api, sample())
	server.keep = true
	f.Add(*server.stream.Load())
	f.Fuzz(func(t *testing.T, stream []byte) {
		server.stream.Store(&stream)
		c := &conversation{t: t, model: shared.model, Request: model.Request{Messages: shared.Messages[:1:1], MaxTokens: 100}}
		reply, err := c.model.Provider.Generate(t.Context(), &c.Request)
		if errors.As(err, new(*model.Error)) {
			return
		}
		if u := reply.Tokens; u != nil && min(u.Input, u.CachedInput, u.CacheWrite, u.Output) < 0 {
			t.Errorf("negative usage: %+v", u)
		}
		c.add(reply.Message)
		c.reload()
		c.step()
		if request := *server.request.Load(); !json.Valid(request) {
			t.Errorf("the next request is not JSON: %s", request)
		}
	})
}
