package transport

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
)

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func config(base string) Config {
	parsed, _ := url.Parse(base)
	return Config{
		Name: "vendor", Base: parsed, KeyHint: "VENDOR_KEY", URLHint: "VENDOR_URL", Idle: time.Minute,
		Authorize: func(r *http.Request) error { r.Header.Set("X-Api-Key", "dummy"); return nil },
	}
}

// post returns a request's events and notices.
func post(t *testing.T, c Config) (heard []string, err error) {
	err = New(c).Stream(t.Context(), &Request{
		Path: "ask", Query: "alt=sse", Body: [][]byte{[]byte(`{"a":`), nil, []byte(`1}`)},
		OnNotice: func(_, text string) { heard = append(heard, text) },
		OnEvent:  func(data []byte) error { heard = append(heard, string(data)); return nil },
	})
	return heard, err
}

func wantFault(t *testing.T, err error, fault model.Fault, words string) {
	t.Helper()
	if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Fault != fault || !strings.Contains(err.Error(), words) {
		t.Errorf("got %#v (%v), want fault %d and %q", failure, err, fault, words)
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "data: %s %s %d %s\n\n", r.RequestURI, r.Header.Get("X-Api-Key"), r.ContentLength, body)
}

func wantEcho(t *testing.T, c Config, uri string) {
	t.Helper()
	if heard, err := post(t, c); err != nil || !slices.Equal(heard, []string{uri + ` dummy 7 {"a":1}`}) {
		t.Errorf("got %q, %v", heard, err)
	}
}

func TestTheBaseURLKeepsItsPathAndQuery(t *testing.T) {
	wantEcho(t, config(serve(t, echo)+"/gateway?version=2"), "/gateway/ask?version=2&alt=sse")
}

func TestARedirectIsFollowedOnlyWholeAndWithinTheOrigin(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the key went to another server") })
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away/ask":
			http.Redirect(w, r, other+"/ask?token=hidden", http.StatusTemporaryRedirect)
		case "/get/ask":
			http.Redirect(w, r, "/ask", http.StatusFound)
		case "/loop/ask":
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		case "/moved/ask":
			http.Redirect(w, r, "/ask", http.StatusPermanentRedirect)
		default:
			echo(w, r)
		}
	})
	wantEcho(t, config(base+"/moved"), "/ask")
	for path, words := range map[string]string{"/away": other + `/ask", where`, "/get": "302", "/loop": "set VENDOR_URL"} {
		_, err := post(t, config(base+path))
		wantFault(t, err, model.Rejected, words)
	}
}

func TestTheProxyComesFromTheGivenEnvironment(t *testing.T) {
	c := config("http://api.invalid")
	c.Env = []string{"http_proxy=" + serve(t, echo)}
	wantEcho(t, c, "http://api.invalid/ask?alt=sse")
}

func TestEachAttemptIsAuthorizedAnew(t *testing.T) {
	c := config(serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After-Ms", "1")
		http.Error(w, r.Header.Get("X-Signed"), http.StatusServiceUnavailable)
	}))
	attempt := 0
	c.Retries = 5
	c.Authorize = func(r *http.Request) error {
		attempt++
		if attempt == 3 {
			return errors.New("the token has expired")
		}
		body, _ := r.GetBody()
		signed, _ := io.ReadAll(body)
		r.Header.Set("X-Signed", fmt.Sprint(attempt, string(signed)))
		return nil
	}
	heard, err := post(t, c)
	wantFault(t, err, model.Rejected, "expired; check VENDOR_KEY")
	if len(heard) != 2 || !strings.Contains(heard[1], `2{"a":1}; retry 2 of 5 in 1ms`) {
		t.Errorf("got %q", heard)
	}
}

func TestARefusedConnectionIsRetriedAndFree(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	c := config(closed.URL + "?key=hidden")
	c.Retries = 1
	heard, err := post(t, c)
	wantFault(t, err, model.Unavailable, "a server is running at VENDOR_URL")
	if len(heard) != 1 || !strings.Contains(heard[0], "refused") || strings.Contains(heard[0]+err.Error(), "hidden") {
		t.Errorf("got %q, %v", heard, err)
	}
}

func TestADeliveredRequestIsNeverSentAgain(t *testing.T) {
	var requests atomic.Int32
	c := config(serve(t, func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		io.Copy(io.Discard, r.Body)
		panic(http.ErrAbortHandler)
	}))
	c.Retries = 3
	_, err := post(t, c)
	wantFault(t, err, model.Broken, "broke off")
	if requests.Load() != 1 {
		t.Errorf("it was sent %d times", requests.Load())
	}
}

func TestAKeptConnectionThatWasClosedIsReplacedUnlessWorkHadBegun(t *testing.T) {
	t.Parallel()
	for _, work := range []time.Duration{0, staleWithin} {
		var used sync.Map
		client := New(config(serve(t, func(w http.ResponseWriter, r *http.Request) {
			if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
				time.Sleep(work)
				panic(http.ErrAbortHandler)
			}
			echo(w, r)
		})))
		ask := &Request{OnEvent: func([]byte) error { return nil }, OnNotice: func(_, text string) { t.Error(text) }}
		err := errors.Join(client.Stream(t.Context(), ask), client.Stream(t.Context(), ask))
		if work > 0 {
			wantFault(t, err, model.Broken, "broke off")
		} else if err != nil {
			t.Error(err)
		}
	}
}

func TestATLSMistakeFailsAtOnce(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := post(t, config(server.URL))
	wantFault(t, err, model.Rejected, "SSL_CERT_FILE")
	_, err = post(t, config(strings.Replace(serve(t, echo), "http", "https", 1)))
	wantFault(t, err, model.Rejected, "write http:// in VENDOR_URL")
}

func TestABodyThatStaysOpenAfterTheLastEventIsNotAwaited(t *testing.T) {
	c := config(serve(t, func(w http.ResponseWriter, r *http.Request) {
		echo(w, r)
		http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	c.Idle = time.Hour
	if err := New(c).Stream(t.Context(), &Request{OnEvent: func([]byte) error { return io.EOF }}); err != nil {
		t.Error(err)
	}
}

func TestErrorsInEachServersShape(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		fault  model.Fault
		words  string
	}{
		{429, `{"error":{"message":"You exceeded your quota.","type":"insufficient_quota"}}`, model.Rejected, "quota; add credit"},
		{429, `{"error":{"message":"Too many tokens for this context window tier"}}`, model.Unavailable, "tier"},
		{400, `{"error":{"code":400,"message":"API key not valid.","details":[{"reason":"API_KEY_INVALID"}]}}`, model.Rejected, "not valid; check VENDOR_KEY"},
		{429, `[{"error":{"message":"Quota","details":[{"retryDelay":"3600s"}]}}]`, model.Unavailable, "Quota (it asks for a wait of 1h0m0s)"},
		{400, `{"object":"error","message":"This model's maximum context length is 4096 tokens.","code":400}`, model.TooLong, "4096"},
		{500, `{"error":{"message":"too big","type":"exceed_context_size_error"}}`, model.TooLong, "too big"},
		{400, `{"message":"Too many input tokens. Max input tokens: 8192"}`, model.TooLong, "8192"},
		{400, `{"message":"Please reduce the length of the messages. Current length is 9000 while limit is 8192"}`, model.TooLong, "8192"},
		{422, "{\"error\":\"`inputs` tokens + `max_new_tokens` must be <= 4096\"}", model.TooLong, "4096"},
		{400, `{"error":{"message":"Request payload size exceeds the limit: 20971520 bytes."}}`, model.TooLong, "20971520"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"error_type":"context_length_exceeded"}}}`, model.TooLong, "Provider"},
		{400, `{"error":{"message":"Too much media: 0 document pages + 107 images > 100"}}`, model.BadImage, "107"},
		{404, `{"error":{"message":"No endpoints found that support image input"}}`, model.BadImage, "a model that takes them"},
		{500, `{"error":{"message":"image input is not supported"}}`, model.BadImage, "not supported"},
		{404, `{"error":{"message":"models/flash-image is not found"}}`, model.Rejected, "--model"},
		{400, "{\"error\":{\"message\":\"Invalid `signature` in `thinking` block\"}}", model.StaleReasoning, "signature"},
		{400, `{"error":{"message":"It could not be verified.","code":"invalid_encrypted_content"}}`, model.StaleReasoning, "verified"},
		{400, `{"error":{"message":"Corrupted thought signature."}}`, model.StaleReasoning, "Corrupted"},
		{403, `{"message":"The request signature we calculated does not match"}`, model.Rejected, "may use this model"},
		{400, `{"error":{"message":"The response was filtered","code":"content_filter"}}`, model.Filtered, "reword the prompt"},
		{400, `{"error":{"message":"You have reached your specified API usage limits."}}`, model.Rejected, "raise its spending limit"},
		{400, `{"error":{"message":"Function tools with reasoning_effort are not supported. Please use /v1/responses instead."}}`, model.Rejected, "BLITZ_OPENAI_API=responses"},
		{429, `{"error":{"type":"rate_limit_error","message":"Limit reached","details":{"error_code":"enforced_spend_limit_reached"}}}`, model.Rejected, "raise its spending limit"},
		{429, `{"error":{"message":"Your project has exceeded its monthly spending cap."}}`, model.Rejected, "raise its spending limit"},
		{400, `{"error":{"message":"It failed","details":{"error_code":"media_processing_failed"}}}`, model.BadImage, "It failed"},
		{413, "<html>\n<h1>Too Large</h1>", model.TooLong, "<html> <h1>"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"no such tool"}}}`, model.Rejected, "no such tool"},
		{404, `{"error":"model 'x' not found"}`, model.Rejected, "model 'x' not found; check the name"},
		{422, `{"detail":"bad field"}`, model.Rejected, "bad field"},
		{403, strings.Repeat("é", 100_000), model.Rejected, "é…; check"},
		{204, "", model.Rejected, "no message"},
	} {
		c := config(serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(test.status)
			io.WriteString(w, test.body)
		}))
		if strings.Contains(test.body, "retryDelay") {
			c.Retries = 1
		}
		_, err := post(t, c)
		wantFault(t, err, test.fault, test.words)
	}
}

func TestTheWaitIsTheServersOrElseGrows(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	for written, want := range map[string]time.Duration{"120": 2 * time.Minute, inAnHour: time.Hour, "-1": 0, "NaN": 0, "soon": 0} {
		got, ok := retryAfter(http.Header{"Retry-After": {written}}, &APIError{})
		if ok != (want > 0) || got.Round(time.Minute) != want {
			t.Errorf("%s: got %s", written, got)
		}
	}
	for attempt, most := range map[int]time.Duration{1: firstBackoff, 4: 8 * firstBackoff, 1000: maxBackoff} {
		if got := backoff(attempt); got > most || got < most*3/4 {
			t.Errorf("attempt %d waits %s", attempt, got)
		}
	}
}
