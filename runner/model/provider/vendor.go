package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/env"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/anthropic"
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
	}}
}

func (v vendor) makes(id string) bool {
	return slices.ContainsFunc(v.families, func(family string) bool { return strings.HasPrefix(id, family) })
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
	m := &Model{Name: v.name + "/" + id, ID: id, Free: v.free, ApplyPatch: trainedOnPatches(id)}
	m.Small = m.Name
	if official { // a gateway may serve only the model that was named
		m.Small = v.name + "/" + cmp.Or(v.small, id)
	}
	m.Provider, err = v.adapter(target{transport.New(config), id, official, options.Env})
	return m, err
}

func trainedOnPatches(id string) bool {
	return model.GPTVersion(id) >= 4.1 || strings.Contains(id, "codex")
}
