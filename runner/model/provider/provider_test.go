package provider

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	allKeys = "ANTHROPIC_API_KEY=a OPENAI_API_KEY=o GEMINI_API_KEY=g"
	gateway = "OPENAI_BASE_URL=http://127.0.0.1:8080/v1"
)

func TestANameAndTheEnvironmentChooseTheModelAndItsAPI(t *testing.T) {
	dir := t.TempDir()
	os.WriteFile(filepath.Join(dir, "My.jsonl"), []byte("{}"), 0o600)
	for _, test := range []struct{ name, env, want string }{
		{"", allKeys, "anthropic/claude-sonnet-5-6 by anthropic, small anthropic/claude-haiku-5-5"},
		{"", "ANTHROPIC_AUTH_TOKEN=t", "anthropic/claude-sonnet-5-6 by anthropic"},
		{"", "ANTHROPIC_API_KEY= OPENAI_API_KEY=o GEMINI_API_KEY=g", "openai/gpt-6.2-sol by responses, small openai/gpt-6-luna, patch"},
		{"", "GEMINI_API_KEY=g", "gemini/gemini-3.8-flash by gemini, small gemini/gemini-3.5-flash-lite"},
		{"", allKeys + " BLITZ_MODEL=ollama/qwen3:8b", "ollama/qwen3:8b by chat, small ollama/qwen3:8b, free"},
		{" Claude-Opus-5-5 ", allKeys, "anthropic/claude-opus-5-5 by"},
		{"OpenAI", allKeys, "openai/gpt-6.2-sol by"},
		{"gpt-4o", allKeys, "openai/gpt-4o by responses"},
		{"Gemini/models/gemini-4-argon", allKeys, "gemini/gemini-4-argon by"},
		{"openai/Qwen/Qwen3-32B", gateway, "openai/Qwen/Qwen3-32B by chat, small openai/Qwen/Qwen3-32B"},
		{"openai/gpt-5.5", gateway, "openai/gpt-5.5 by chat"},
		{"openai/gpt-5.6-terra", gateway, "openai/gpt-5.6-terra by responses"},
		{"openai/gpt-5.5", allKeys + " OPENAI_BASE_URL=https://eu.api.openai.com/v1", "openai/gpt-5.5 by responses, small openai/gpt-6-luna"},
		{"openai/gpt-6.1-sol", gateway, "openai/gpt-6.1-sol by responses"},
		{"openai/gpt-5-codex", gateway, "openai/gpt-5-codex by responses"},
		{"openai/openai/gpt-6.1-sol", gateway, "openai/openai/gpt-6.1-sol by chat"},
		{"openai/local", gateway + " BLITZ_OPENAI_API=Responses", "openai/local by responses"},
		{"openai/gpt-5.5", allKeys + " BLITZ_OPENAI_API=chat", "openai/gpt-5.5 by chat"},
		{"script/My.jsonl", "", "script/My.jsonl by script, small script/My.jsonl, free"},
		{"script/" + filepath.Join(dir, "My.jsonl"), "", "script/" + dir},
	} {
		m, err := Resolve(test.name, Options{Env: strings.Fields(test.env), Dir: dir})
		if err != nil {
			t.Errorf("%q: %v", test.name, err)
			continue
		}
		adapter, _, _ := strings.Cut(fmt.Sprintf("%T", m.Provider)[1:], ".")
		got := fmt.Sprint(m.Name, " by ", adapter, ", small ", m.Small, map[bool]string{true: ", patch"}[m.ApplyPatch], map[bool]string{true: ", free"}[m.Free])
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%q with %s: got %s, want %s", test.name, test.env, got, test.want)
		}
	}
}

func TestAMistakeIsAUsageErrorThatNamesTheRemedy(t *testing.T) {
	for _, test := range []struct{ name, env, words string }{
		{"", "", "set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY"},
		{"gemini-3.8-flash", "OPENAI_API_KEY=o", "needs a key; set GEMINI_API_KEY"},
		{"openai/gpt-5.5", "OPENAI_BASE_URL=https://api.openai.com/v1/", "set OPENAI_API_KEY"},
		{"antropic/claude-opus-5", allKeys, `did you mean anthropic/claude-opus-5?`},
		{"llama3", allKeys, "write openai/llama3"},
		{"gpt-oss:20b", allKeys, "names no known provider"},
		{"ollama/", "", "ollama/MODEL"},
		{"script/", "", "script/FILE"},
		{"script/missing.jsonl", "", "missing.jsonl"},
		{"", "OPENAI_API_KEY=hidden\x01", "OPENAI_API_KEY holds a line break or a control character"},
		{"openai/x", "OPENAI_BASE_URL=user:hidden@host/v1", "OPENAI_BASE_URL is not an http"},
		{"openai/x", gateway + " BLITZ_OPENAI_API=completions", "responses or chat"},
		{"", allKeys + " BLITZ_IDLE_TIMEOUT=0", "BLITZ_IDLE_TIMEOUT"},
		{"", allKeys + " BLITZ_MAX_RETRIES=many", "BLITZ_MAX_RETRIES"},
	} {
		_, err := Resolve(test.name, Options{Env: strings.Fields(test.env), Dir: t.TempDir()})
		failure, ok := errors.AsType[*streamio.Failure](err)
		if !ok || failure.Status != streamio.UsageError || !strings.Contains(err.Error(), test.words) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%q with %s: got %v, want %q", test.name, test.env, err, test.words)
		}
	}
}

func TestBaseURLsAsPeopleWriteThem(t *testing.T) {
	for _, test := range []struct{ vendor, written, want string }{
		{"anthropic", "https://g.example/claude/", "https://g.example/claude/v1"},
		{"anthropic", "https://g.example/v1/", "https://g.example/v1"},
		{"anthropic", "https://g.example/v1/messages", "https://g.example/v1"},
		{"openai", "HTTP://g.example/v1/chat/completions?v=2", "http://g.example/v1?v=2"},
		{"gemini", "https://g.example", "https://g.example/v1beta"},
		{"ollama", "0.0.0.0", "http://0.0.0.0:11434/v1"},
		{"ollama", ":8000", "http://127.0.0.1:8000/v1"},
		{"ollama", "ollama.com", "https://ollama.com/v1"},
		{"ollama", "[::1]", "http://[::1]:11434/v1"},
		{"ollama", "https://o.example/v1", "https://o.example/v1"},
	} {
		for _, v := range makers() {
			if got := v.baseURL(test.written); v.name == test.vendor && got.String() != test.want {
				t.Errorf("%s: got %s, want %s", test.written, got, test.want)
			}
		}
	}
}

func TestSettingsApplyAndTheEnvironmentBeatsThem(t *testing.T) {
	server := modeltest.New(t, modeltest.Anthropic, modeltest.Say("a"), modeltest.Say("b"))
	headers := map[string]string{"x-team": "infra"}
	for i, options := range []Options{
		{Endpoints: map[string]Endpoint{"anthropic": {BaseURL: server.URL, Headers: headers, Key: modeltest.Key}}},
		{
			Endpoints: map[string]Endpoint{"anthropic": {BaseURL: server.URL + "/wrong", Headers: headers, Key: "wrong"}},
			Env:       []string{"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_AUTH_TOKEN=" + modeltest.Key + "\r\n"},
		},
	} {
		m, err := Resolve("", options)
		if err == nil {
			_, err = m.Provider.Generate(t.Context(), &model.Request{Messages: []*model.Message{model.UserText("Hi.")}, MaxTokens: 10})
		}
		if err != nil {
			t.Fatal(err)
		}
		if header := server.Requests()[i].Header; header.Get("X-Team") != "infra" || (header.Get("X-Api-Key") == "") != (i == 1) {
			t.Errorf("request %d had %v", i, header)
		}
	}
}

func TestARegionCostsATenthMore(t *testing.T) {
	for _, test := range []struct {
		name, env string
		dollars   float64 // for 100,000 tokens of input
	}{
		{"openai/gpt-6.1-sol", "", 0.2},
		{"openai/gpt-6.1-sol", "OPENAI_BASE_URL=https://mtls.api.openai.com/v1", 0.2},
		{"openai/gpt-6.1-sol", "OPENAI_BASE_URL=https://eu.api.openai.com/v1", 0.22},
		{"openai/gpt-5.3-codex", "OPENAI_BASE_URL=https://us.api.openai.com/v1", 0.175},
		{"bedrock/ca.anthropic.claude-sonnet-5-5", "AWS_REGION=ca-central-1", 0.22},
	} {
		m, err := Resolve(test.name, Options{Env: strings.Fields(allKeys + " " + test.env)})
		if err != nil {
			t.Fatal(err)
		}
		spec, err := m.Spec(nil, "")
		if err != nil || spec.Price == nil || spec.Price.Cost(streamio.Tokens{Input: 100_000}) != limits.USD(test.dollars) {
			t.Errorf("%s with %s: got %+v, %v", test.name, test.env, spec.Price, err)
		}
	}
}
