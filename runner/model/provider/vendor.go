package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/anthropic"
	"github.com/blitz-runner/blitz/runner/model/chat"
	"github.com/blitz-runner/blitz/runner/model/gemini"
	"github.com/blitz-runner/blitz/runner/model/responses"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/model/wire"
)

// A vendor is a provider that is reached over HTTP.
type vendor struct {
	name string
	// families are how the names of its own models begin.
	families []string
	// standard and small are its default models.
	standard, small string
	free            bool

	// keys are where a key may be, in order of preference.
	keys        []keySource
	urlVariable string
	defaultURL  string
	// version is the path between the base URL and the adapter's own.
	version string
	adapter func(target) (model.Provider, error)
}

// A keySource is a variable, and the header that its value is sent in.
type keySource struct{ variable, header string }

// A target is what an adapter is made from.
type target struct {
	client *transport.Client
	id     string
	// official says that the server is the vendor's own.
	official bool
	env      env.List
}

const bearer = "Authorization"

// vendors are in the order in which their keys choose the default model.
func vendors() []vendor {
	return []vendor{{
		name: "anthropic", families: []string{"claude-"}, standard: "claude-sonnet-5-5", small: "claude-haiku-5-5",
		keys:        []keySource{{"ANTHROPIC_API_KEY", "X-Api-Key"}, {"ANTHROPIC_AUTH_TOKEN", bearer}},
		urlVariable: "ANTHROPIC_BASE_URL", defaultURL: "https://api.anthropic.com", version: "v1",
		adapter: func(t target) (model.Provider, error) { return anthropic.New(t.client, t.id), nil },
	}, {
		name: "openai", families: []string{"gpt-", "o1", "o3", "o4", "codex-"}, standard: "gpt-6.1-sol", small: "gpt-6-luna",
		keys:        []keySource{{"OPENAI_API_KEY", bearer}},
		urlVariable: "OPENAI_BASE_URL", defaultURL: "https://api.openai.com/v1",
		adapter: openAI,
	}, {
		name: "gemini", families: []string{"gemini-"}, standard: "gemini-3.8-flash", small: "gemini-3.5-flash-lite",
		keys:        []keySource{{"GEMINI_API_KEY", "X-Goog-Api-Key"}},
		urlVariable: "GOOGLE_GEMINI_BASE_URL", defaultURL: "https://generativelanguage.googleapis.com", version: "v1beta",
		adapter: func(t target) (model.Provider, error) { return gemini.New(t.client, t.id), nil },
	}, {
		name: "ollama", free: true,
		keys:        []keySource{{"OLLAMA_API_KEY", bearer}},
		urlVariable: "OLLAMA_HOST", defaultURL: "http://127.0.0.1:11434", version: "v1",
		adapter: func(t target) (model.Provider, error) { return chat.New(t.client, t.id), nil },
	}}
}

// openAI prefers Chat Completions on other servers, since all of them have it.
func openAI(t target) (model.Provider, error) {
	api := strings.ToLower(strings.TrimSpace(t.env.Get("BLITZ_OPENAI_API")))
	switch {
	case api == "responses" || api == "" && (t.official || needsResponses(t.id)):
		return responses.New(t.client, t.id), nil
	case api == "chat" || api == "":
		return chat.New(t.client, t.id), nil
	}
	return nil, fmt.Errorf("BLITZ_OPENAI_API is %q; set it to responses or chat", api)
}

// needsResponses reports whether a model has no tools in Chat Completions. A
// name with a gateway's prefix does not count, as such a gateway translates.
func needsResponses(id string) bool {
	version := wire.GPTVersion(id)
	return !strings.Contains(id, "/") && (version >= 6 || strings.Contains(id, "codex") ||
		strings.Contains(id, "-pro") && (version >= 5 || strings.HasPrefix(id, "o1") || strings.HasPrefix(id, "o3")))
}

func (v vendor) makes(id string) bool {
	openWeights := strings.HasPrefix(id, "gpt-oss")
	return !openWeights && slices.ContainsFunc(v.families, func(family string) bool { return strings.HasPrefix(id, family) })
}

func (v vendor) open(id string, options Options) (*Model, error) {
	if id == "" {
		return nil, fmt.Errorf("%s has no default model; write --model %[1]s/MODEL", v.name)
	}
	config, err := v.config(options)
	if err != nil {
		return nil, err
	}
	official := strings.HasPrefix(v.defaultURL+"/", "https://"+config.Base.Host+"/")
	if official && config.Authorize == nil && len(config.Header) == 0 {
		return nil, fmt.Errorf("%s/%s needs a key; set %s", v.name, id, config.KeyHint)
	}
	if v.name == "gemini" { // as the API lists it
		id = strings.TrimPrefix(id, "models/")
	}
	m := &Model{Name: v.name + "/" + id, ID: id, Free: v.free, ApplyPatch: trainedOnPatches(id)}
	m.Small = m.Name
	if official { // a gateway may serve only the model that was named
		m.Small = v.name + "/" + cmp.Or(v.small, id)
	}
	m.Provider, err = v.adapter(target{transport.New(config), id, official, options.Env})
	return m, err
}

func trainedOnPatches(id string) bool {
	return wire.GPTVersion(id) >= 4.1 || strings.Contains(id, "codex")
}
