package chat

import (
	"bytes"
	"net/url"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// The bodies are only built, never sent.
func TestAKnownHostGetsItsOwnFieldsAndNoOtherDoes(t *testing.T) {
	const (
		marker, session, most = `"cache_control":{"type":"ephemeral"}`, `"session_id":"k"`, `"reasoning_effort":"max"`
		key, limit, blank     = `"prompt_cache_key":"k"`, `"max_completion_tokens":99`, `"reasoning_content":" "`
	)
	for _, test := range []struct{ host, id, want string }{
		{"openrouter.ai", "anthropic/claude-sonnet-5.5", marker + session + most},
		{"openrouter.ai", "qwen/qwen3", session + most},
		{"api.openai.com", "gpt-4.1", key + limit},
		{"eu.api.openai.com", "gpt-4.1", key + limit},
		{"api.deepseek.com", "deepseek-v4", blank},
		{"gateway.example", "anthropic/claude-sonnet-5.5", marker + marker},
		{"gateway.example", "qwen/qwen3", ""},
	} {
		reply := &model.Message{Role: model.Assistant, Blocks: []model.Block{{Text: "Hello."}}}
		req := &model.Request{Messages: []*model.Message{model.UserText("Hi."), reply, model.UserText("More.")}, MaxTokens: 99, Effort: "max", CacheKey: "k"}
		body := string(bytes.Join(New(transport.New(transport.Config{Base: &url.URL{Host: test.host}}), test.id).body(req), nil))
		for _, field := range []string{marker, session, most, key, limit, blank} {
			if got, want := strings.Count(body, field), strings.Count(test.want, field); got != want {
				t.Errorf("%s at %s has %s %d times, want %d: %s", test.id, test.host, field, got, want, body)
			}
		}
	}
}
