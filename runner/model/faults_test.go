package model_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestALastingErrorFailsAtOnceWithTheProvidersWordsAndARemedy(t *testing.T) {
	remedies := map[int]string{400: "check that the model supports", 401: "; check ", 402: "add credit", 403: "may use this model", 404: "--model"}
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		for status, remedy := range remedies {
			c := converse(t, fake.New(t, api, fake.Reply{Status: status, Error: "Its own words."}))
			c.fail(t.Context(), model.Rejected, "Its own words; ", remedy)
			equal(t, "notices", c.notices, nil)
		}
	})
}

func TestAPassingErrorIsRetriedWithNotices(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		var replies []fake.Reply
		for _, status := range []int{408, 429, 500, 502, 503, 529} {
			replies = append(replies, fake.Reply{Status: status, Error: "Busy", RetryAfter: "0"})
		}
		server := fake.New(t, api, append(replies, fake.Say("At last."))...)
		c := converse(t, server)
		equal(t, "text", c.step().Message.Text(), "At last.")
		equal(t, "notices", len(c.notices), 6)
		equal(t, "notice", strings.HasSuffix(c.notices[1], "answered 429 Too Many Requests: Busy; retry 2 of 6 in 0s"), true)
		equal(t, "resent body", string(last(server).Body), string(server.Requests()[0].Body))
		equal(t, "connections", server.Connections(), 1)
	})
}

func TestRetriesEndAtTheirNumberAndBeforeTheDeadline(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		busy := fake.Reply{Status: 503, Error: "Busy", RetryAfter: "0"}
		c := converse(t, fake.New(t, api, busy, busy, fake.Reply{Status: 429, RetryAfter: "120"}, fake.Reply{Status: 429, RetryAfter: "86400"}), "BLITZ_MAX_RETRIES=1")
		c.fail(t.Context(), model.Unavailable, "Busy (attempt 2 of 2)", "--fallback-model")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		c.fail(ctx, model.Unavailable, "a retry in 2m0s would be past the deadline")
		c.fail(t.Context(), model.Unavailable, "a wait of 24h")
	})
}

func TestCancellingKeepsItsCauseAndSaysWhetherItMayHaveCost(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		cause := errors.New("interrupted")
		c := converse(t, fake.New(t, api, fake.Reply{Status: 429, RetryAfter: "200"}, fake.Reply{Text: "A reply that stalls.", Fault: fake.Stall}))
		for _, fault := range []model.Fault{model.Unavailable, model.Broken} {
			ctx, cancel := context.WithCancelCause(t.Context())
			c.OnNotice = func(_, _ string) { cancel(cause) }
			c.OnText = func(string) { cancel(cause) }
			equal(t, "cause", errors.Is(c.fail(ctx, fault), cause), true)
			equal(t, "cause, when cancelled beforehand", errors.Is(c.fail(ctx, model.Unavailable), cause), true)
		}
	})
}

func TestSilenceTripsTheIdleTimer(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		for _, fault := range []fake.Fault{fake.Silence, fake.SilenceAfterHeaders, fake.Stall} {
			c := converse(t, fake.New(t, api, fake.Reply{Text: "A reply that stalls.", Fault: fault}), "BLITZ_IDLE_TIMEOUT=300ms")
			c.fail(t.Context(), model.Broken, "sent nothing for 300ms", "BLITZ_IDLE_TIMEOUT")
		}
	})
}

func TestABrokenStreamIsNeverAReply(t *testing.T) {
	words := map[fake.Fault]string{fake.Cut: "unexpected EOF", fake.EarlyEnd: "before the model had finished", fake.ErrorEvent: "Its own words"}
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		for fault, word := range words {
			c := converse(t, fake.New(t, api, fake.Reply{Text: "Reading.", Calls: reads("first", "second"), Fault: fault, Error: "Its own words"}))
			failure := c.fail(t.Context(), model.Broken, word)
			equal(t, "received at least the text and first call", failure.Received >= len(`Reading.{"path":"first"}`), true)
			equal(t, "has the usage from the start", failure.Tokens != nil, api.Format() == fake.Anthropic)
		}
	})
}

func TestA200ThatIsNoStreamIsAnError(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		for _, test := range []struct {
			body  string
			fault model.Fault
			words string
		}{
			{"<!doctype html>\n<title>Sign in</title>", model.Rejected, "a web page"},
			{"{\n \"error\": {\n  \"message\": \"No credit\", \"code\": 402\n }\n}", model.Rejected, "No credit; add credit"},
			{`{"error":"upstream failed"}`, model.Broken, "upstream failed"},
			{`{"choices":[]}`, model.Broken, "did not stream"},
			{"data: {\"type\":\n\n", model.Broken, "unreadable"},
			{"data: {\"error\":{\"code\":\"context_length_exceeded\",\"message\":\"Too much\"}}\n\n", model.TooLong, "Too much"},
			{"data: {\"error\":{\"code\":\"image_parse_error\",\"message\":\"Unreadable\"}}\n\n", model.BadImage, "Unreadable"},
			{"data: {\"error\":{\"code\":\"data_residency_mismatch\",\"message\":\"Wrong region\"}}\n\n", model.Rejected, "Wrong region"},
			{"data: {\"error\":{\"type\":\"not_found_error\",\"message\":\"model: x\"}}\n\n", model.Rejected, "--model"},
			{"\n", model.Broken, "before the model had finished"},
		} {
			converse(t, fake.New(t, api, fake.Reply{Raw: test.body})).fail(t.Context(), test.fault, test.words)
		}
	})
}

func TestARequestPastTheWindowIsTooLong(t *testing.T) {
	fake.Everywhere(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api)
		server.SetWindow(10)
		converse(t, server).fail(t.Context(), model.TooLong, "10", "larger context window")
	})
}

func TestAnyErrorAfterOutputMayHaveBeenBilled(t *testing.T) {
	reply := raw(`{"choices":[{"delta":{"content":"Some text"}}]}`, `{"error":{"type":"invalid_request_error","message":"Output blocked"}}`)
	converse(t, fake.New(t, fake.Chat, reply)).fail(t.Context(), model.Broken, "Output blocked")
}

func TestAnOversizedReplyIsGivenUp(t *testing.T) {
	text := `{"choices":[{"delta":{"content":"` + strings.Repeat("x", 17<<20) + `"},"finish_reason":"stop"}]}`
	calls := strings.Repeat(`{"function":{"name":"x","arguments":"{}"}},`, 5000) + "{}"
	for _, reply := range []fake.Reply{raw(text), chatCalls("stop", calls)} {
		converse(t, fake.New(t, fake.Chat, reply)).fail(t.Context(), model.Broken, "larger than")
	}
}
