package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/internal/wire/anthropic"
	"github.com/blitz-runner/blitz/runner/internal/wire/chat"
	"github.com/blitz-runner/blitz/runner/internal/wire/gemini"
	"github.com/blitz-runner/blitz/runner/internal/wire/responses"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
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

	// locate fills in a cloud's other fields, for one model and account.
	locate func(v *vendor, id string, options Options) error
	// chain is how a cloud is asked when no key is set.
	chain  *signer
	resale *resale
}

// A resale is a listed model in a cloud, at a percentage of its price, or 0 if
// that is unknown.
type resale struct {
	listed  string
	percent int64
}

// A keySource is a variable, and the header that its value is sent in.
type keySource struct{ variable, header string }

// A target is what an adapter is made from.
type target struct {
	client *transport.Client
	id     string
	// official says that the server is the vendor's own.
	official bool
	// api is the one that the user chose, if any.
	api string
}

const bearer = "Authorization"

// vendors lists the makers, the clouds and the providers that the settings name.
func (o Options) vendors() []vendor {
	all := append(makers(), clouds()...)
	for _, name := range slices.Sorted(maps.Keys(o.Endpoints)) {
		if slices.Contains(names(all), name) {
			continue
		}
		named := vendor{name: name, keys: []keySource{{"", bearer}}, adapter: openAI}
		if o.Endpoints[name].API == "messages" {
			named.keys = []keySource{{"", "X-Api-Key"}}
			named.version = "v1"
			named.adapter = messages
		}
		all = append(all, named)
	}
	return all
}

func names(vendors []vendor) (names []string) {
	for _, v := range vendors {
		names = append(names, v.name)
	}
	return names
}

// Builtin names the providers that need no base URL in the settings.
func Builtin() []string { return names(Options{}.vendors()) }

// makers are in the order in which their keys choose the default model.
func makers() []vendor {
	return []vendor{{
		name: "anthropic", families: []string{"claude-"}, standard: "claude-sonnet-5-6", small: "claude-haiku-5-5",
		keys:        []keySource{{"ANTHROPIC_API_KEY", "X-Api-Key"}, {"ANTHROPIC_AUTH_TOKEN", bearer}},
		urlVariable: "ANTHROPIC_BASE_URL", defaultURL: "https://api.anthropic.com", version: "v1",
		adapter: messages,
	}, {
		name: "openai", families: []string{"gpt-", "o1", "o3", "o4", "codex-"}, standard: "gpt-6.2-sol", small: "gpt-6-luna",
		keys:        []keySource{{"OPENAI_API_KEY", bearer}},
		urlVariable: "OPENAI_BASE_URL", defaultURL: "https://api.openai.com/v1",
		adapter: openAI,
	}, {
		name: "gemini", families: []string{"gemini-"}, standard: "gemini-3.8-flash", small: "gemini-3.5-flash-lite",
		keys:        []keySource{{"GEMINI_API_KEY", "X-Goog-Api-Key"}, {"GOOGLE_API_KEY", "X-Goog-Api-Key"}},
		urlVariable: "GOOGLE_GEMINI_BASE_URL", defaultURL: "https://generativelanguage.googleapis.com", version: "v1beta",
		adapter: func(t target) (model.Provider, error) { return gemini.New(t.client, t.id), nil },
	}, {
		name: "ollama", free: true,
		keys:        []keySource{{"OLLAMA_API_KEY", bearer}},
		urlVariable: "OLLAMA_HOST", defaultURL: "http://127.0.0.1:11434", version: "v1",
		adapter: func(t target) (model.Provider, error) { return chat.New(t.client, t.id), nil },
	}}
}

func messages(t target) (model.Provider, error) { return anthropic.New(t.client, t.id), nil }

// openAI prefers Chat Completions on other servers, since all of them have it.
func openAI(t target) (model.Provider, error) {
	switch api := t.api; {
	case api == "responses" || api == "" && (t.official || needsResponses(t.id)):
		return responses.New(t.client, t.id), nil
	case api == "chat" || api == "":
		return chat.New(t.client, t.id), nil
	}
	return nil, fmt.Errorf("the API cannot be %q; set BLITZ_OPENAI_API, or api in the settings, to responses or chat", t.api)
}

// needsResponses reports whether a model has no tools in Chat Completions. A
// name with a gateway's prefix does not count, as such a gateway translates.
func needsResponses(id string) bool {
	version := wire.GPTVersion(id)
	return !strings.Contains(id, "/") && (version >= 5.6 || strings.Contains(id, "codex") ||
		strings.Contains(id, "-pro") && (version >= 5 || strings.HasPrefix(id, "o1") || strings.HasPrefix(id, "o3")))
}

func (v vendor) makes(id string) bool {
	openWeights := strings.HasPrefix(id, "gpt-oss")
	return !openWeights && slices.ContainsFunc(v.families, func(family string) bool { return strings.HasPrefix(id, family) })
}

// describe returns a model that cannot be asked yet.
func (v *vendor) describe(id string, options Options) (*Model, error) {
	if id == "" {
		return nil, fmt.Errorf("%s has no default model; write --model %[1]s/MODEL", v.name)
	}
	if v.locate != nil {
		if err := v.locate(v, id, options); err != nil {
			return nil, err
		}
	}
	if v.name == "gemini" { // as the API lists it
		id = strings.TrimPrefix(id, "models/")
	}
	name := v.name + "/" + id
	return &Model{Name: name, ID: id, Free: v.free, ApplyPatch: trainedOnPatches(id), Flex: v.hasFlex(id), Small: name, resale: v.resale}, nil
}

func (v vendor) open(id string, options Options) (*Model, error) {
	m, err := v.describe(id, options)
	if err != nil {
		return nil, err
	}
	config, err := v.config(options)
	if err != nil {
		return nil, err
	}
	t := target{transport.New(config), m.ID, v.isOfficial(config), options.Endpoints[v.name].API}
	if t.official && v.small != "" { // a gateway may serve only the model that was named
		m.Small = v.name + "/" + v.small
	}
	// Anyone can have a resource at Azure, and serve any model there under any name.
	if own := v.baseURL(v.defaultURL); v.name == "azure" || !t.official && (own == nil || own.String() != config.Base.String()) {
		m.MovedBy = config.URLHint
	}
	// OpenAI's hosts for a region, such as eu.api.openai.com, charge more for its newer models.
	if host := config.Base.Hostname(); wire.AtOpenAI(host) && host != "api.openai.com" && host != "mtls.api.openai.com" && wire.GPTVersion(m.ID) >= 5.4 {
		m.resale = &resale{m.ID, regionalPrice}
	}
	if v.name == "openai" {
		t.api = cmp.Or(strings.ToLower(options.variable("BLITZ_OPENAI_API")), t.api)
	}
	m.Provider, err = v.adapter(t)
	m.Limits = func(context.Context) model.Limits { return orLikely(model.Limits{}, m.ID) }
	if v.name == "ollama" {
		m.CutsAt = ollamaWindow(t.client, m.ID)
	}
	// The clouds, Ollama and OpenAI itself describe no limits.
	if v.locate == nil && v.name != "ollama" && !wire.AtOpenAI(config.Base.Host) {
		m.Limits = limitsOf(t.client, m)
	}
	return m, err
}

func (v vendor) isOfficial(config transport.Config) bool {
	return strings.HasPrefix(v.defaultURL+"/", "https://"+config.Base.Host+"/") || v.name == "openai" && wire.AtOpenAI(config.Base.Host)
}

func (v vendor) realm() string {
	if slices.Contains(names(makers()), v.name) {
		return ""
	}
	return v.name
}

// hasFlex leaves out the other models that a compatible server may have, which
// know no tiers.
func (v vendor) hasFlex(id string) bool {
	reasons := wire.GPTVersion(id) >= 5 || strings.HasPrefix(id, "o3") || strings.HasPrefix(id, "o4")
	return v.makes(id) && (v.name == "gemini" || v.name == "openai" && reasons)
}

func trainedOnPatches(id string) bool {
	return wire.GPTVersion(id) >= 4.1 || strings.Contains(id, "codex")
}
