// Package provider turns a model's name into something that can be asked.
//
// It reads keys and base URLs from the environment that it is given, which beats
// the settings. [Resolve] makes no request and runs no command, and each of its
// errors is a usage error that names the remedy.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/internal/credential"
	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/script"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// Options is all that [Resolve] reads.
type Options struct {
	Env env.List
	// Dir is what the path of a script is relative to.
	Dir string
	// Endpoints holds the [llm.NAME] settings. A name that is not built in is a
	// provider of its own.
	Endpoints map[string]Endpoint
	Pool      *transport.Pool
	// Ring, if set, keeps fetched credentials for other models too.
	Ring *credential.Ring
	// Masker, if set, learns each of them before it is sent.
	Masker *secret.Masker
	// Passed names the variables that commands get although they look secret.
	Passed []string
	// Writable are the folders that they can change.
	Writable []string
}

// Endpoint is a provider's settings. Any of it may be empty.
type Endpoint struct {
	BaseURL string
	// FixedURL says that BaseURL beats the provider's variable.
	FixedURL bool
	Headers  map[string]string
	Key      string
	// KeyVariable names a variable that holds the key. KeyCommand prints one, which
	// is kept for KeyLifetime.
	KeyVariable, KeyCommand string
	KeyLifetime             time.Duration
	// API is "chat", "responses" or "messages".
	API string
	// Region, Project and Profile place an account in a cloud.
	Region, Project, Profile string
	// Idle is the longest silence to bear, and Retries how often a request that
	// was turned away is sent again.
	Idle    time.Duration
	Retries *int
}

// Model is a resolved model.
type Model struct {
	// Name is the full name, PROVIDER/MODEL. ID is its second part, which is
	// what the API and the price table call the model.
	Name, ID string
	// Free says that the model costs nothing.
	Free     bool
	Provider model.Provider
	// ApplyPatch says that the model was trained to edit with apply_patch.
	ApplyPatch bool
	// Flex says that the model can be asked for on a half-price tier.
	Flex bool
	// Small names the model for light work such as judging. It is Name itself
	// when no cheaper one is known to be there.
	Small string
	// MovedBy, if the server is not the provider's own, names the variable or setting that chose it.
	MovedBy string
	// Limits, if set, asks the provider for the model's limits.
	Limits func(context.Context) model.Limits
	// CutsAt is set for a server that cuts a long request where others refuse it.
	// It gives that server's window, or 0 while that is unknown.
	CutsAt func(context.Context) int64

	resale *resale
}

// Spec returns the model's price and window; see [limits.Pricing.Lookup].
func (m *Model) Spec(pricing limits.Pricing, priceAs string) (limits.Spec, error) {
	if m.resale == nil || priceAs != "" {
		return pricing.Lookup(m.Name, priceAs)
	}
	return pricing.Resold(m.Name, m.resale.listed, m.resale.percent)
}

// MinTokens is the least MaxTokens that the model's API accepts at an effort.
func (m *Model) MinTokens(effort string) int {
	if limited, ok := m.Provider.(interface{ MinTokens(string) int }); ok {
		return limited.MinTokens(effort)
	}
	return 1
}

// ThinksAtLength reports whether the model may think for long when it is given no effort.
func (m *Model) ThinksAtLength() bool { return wire.ClaudeVersion(m.ID) >= 5 }

// Resolve returns the model with a name, in which the provider may be left out
// if the rest gives it away. With no name, it takes BLITZ_MODEL, or else the
// default model of the first provider whose key is set.
func Resolve(name string, options Options) (*Model, error) {
	m, err := resolve(strings.TrimSpace(cmp.Or(name, options.Env.Get("BLITZ_MODEL"))), options)
	if err != nil {
		return nil, &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	return m, nil
}

func resolve(name string, options Options) (*Model, error) {
	prefix, id, _ := strings.Cut(name, "/")
	prefix = strings.ToLower(prefix)
	if prefix == "script" {
		return loadScript(id, options.Dir)
	}
	for _, v := range options.vendors() {
		switch {
		case name == "" && v.standard != "" && v.locate == nil && v.signer(options) != nil:
			return v.open(v.standard, options)
		case prefix == v.name:
			return v.open(cmp.Or(id, v.standard), options)
		case !strings.Contains(name, "/") && v.makes(prefix):
			return v.open(prefix, options)
		}
	}
	if name == "" {
		return nil, model.NoKeyError("no model key is set; set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, " +
			"or use a model that needs none: --model ollama/MODEL or --model script/FILE")
	}
	return nil, unknownProvider(name, prefix, id, append(names(options.vendors()), "script"))
}

func unknownProvider(name, prefix, id string, prefixes []string) error {
	guess := ""
	if nearest := spelling.Nearest(prefix, prefixes); id != "" && strings.HasPrefix(prefix, nearest[:1]) {
		guess = fmt.Sprintf("did you mean %s/%s? Or, ", nearest, id)
	}
	return fmt.Errorf("the model %q names no known provider (%s); %sfor an OpenAI-compatible server, set OPENAI_BASE_URL and write openai/%[1]s",
		name, strings.Join(prefixes, ", "), guess)
}

func loadScript(path, dir string) (*Model, error) {
	if path == "" {
		return nil, errors.New("a script needs a file: --model script/FILE")
	}
	name := "script/" + path
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	replies, err := script.Load(path)
	if err != nil {
		return nil, err
	}
	return &Model{Name: name, ID: "script", Free: true, Provider: replies, Small: name}, nil
}
