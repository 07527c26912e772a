package provider

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/blitz-runner/blitz/runner/internal/credential"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

const defaultKeyLifetime = 5 * time.Minute

// A signer is one way to prove who asks: a fixed key, or a source of grants.
type signer struct {
	// from tells the user where the credential comes from.
	from   string
	key    string
	source credential.Source
	sign   func(*http.Request, credential.Grant) error
	// variables hold secrets that the source may use.
	variables []string
}

// signer returns the first way that is set up, or nil.
func (v vendor) signer(options Options) *signer {
	endpoint := options.Endpoints[v.name]
	sources := v.keys
	sign := inHeader(sources[0].header)
	if endpoint.KeyVariable != "" {
		sources = []keySource{{endpoint.KeyVariable, sources[0].header}}
	}
	for _, source := range sources {
		if key := options.variable(source.variable); key != "" && source.variable != "" {
			return &signer{from: source.variable, key: key, sign: inHeader(source.header)}
		}
	}
	if key := strings.TrimSpace(endpoint.Key); key != "" {
		return &signer{from: "the key of [llm." + v.name + "]", key: key, sign: sign}
	}
	if endpoint.KeyCommand != "" {
		source := credential.Command(endpoint.KeyCommand, cmp.Or(endpoint.KeyLifetime, defaultKeyLifetime), options.guarded())
		return &signer{from: "api_key_command of [llm." + v.name + "]", source: source, sign: sign}
	}
	return v.chain
}

func inHeader(name string) func(*http.Request, credential.Grant) error {
	return func(request *http.Request, grant credential.Grant) error {
		if name == bearer {
			grant.Key = "Bearer " + grant.Key
		}
		request.Header.Set(name, grant.Key)
		return nil
	}
}

// equip makes a client's requests carry the credential.
func (s *signer) equip(config *transport.Config, options Options) error {
	config.KeyHint = s.from
	if !httpguts.ValidHeaderFieldValue(s.key) {
		return fmt.Errorf("%s holds a line break or a control character; set it to the key alone", s.from)
	}
	if s.source == nil {
		config.Authorize = func(request *http.Request) error { return s.sign(request, credential.Grant{Key: s.key}) }
		return nil
	}
	for _, name := range s.variables {
		if slices.Contains(options.Passed, name) && options.variable(name) != "" {
			return fmt.Errorf("--pass-env %s: commands never get the model's credentials; give %s a key of its own, or them one under another name", name, config.Name)
		}
	}
	slot := cmp.Or(options.Ring, &credential.Ring{}).Slot(config.Name+" "+s.from, s.source)
	var masked atomic.Pointer[credential.Grant]
	config.Refused = slot.Refused
	config.Authorize = func(request *http.Request) error {
		grant, err := slot.Get(request.Context())
		if err != nil {
			return err
		}
		if known := masked.Load(); options.Masker != nil && (known == nil || *known != grant) {
			options.Masker.Add("MODEL_KEY", grant.Key)
			options.Masker.Add("MODEL_KEY", grant.SessionToken)
			masked.Store(&grant)
		}
		return s.sign(request, grant)
	}
	return nil
}
