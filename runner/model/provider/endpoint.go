package provider

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// defaultIdle allows for models that think for minutes and send nothing.
	defaultIdle    = 5 * time.Minute
	maxIdle        = 24 * time.Hour
	defaultRetries = 6
)

func (v vendor) config(options Options) (transport.Config, error) {
	endpoint := options.Endpoints[v.name]
	config := transport.Config{
		Name: v.name, Realm: v.realm(), Env: options.Env, Pool: options.Pool, Header: http.Header{},
		KeyHint: cmp.Or(v.keys[0].variable, "api_key_env of [llm."+v.name+"]"), URLHint: v.urlVariable,
	}
	signer := v.signer(options)
	if endpoint.KeyVariable != "" && (signer == nil || signer == v.chain) {
		return config, model.NoKeyError("the variable that api_key_env of [llm." + v.name + "] names is not set; set it to the key")
	}
	if signer != nil {
		if err := signer.equip(&config, options); err != nil {
			return config, err
		}
	}
	for name, value := range endpoint.Headers {
		if value = strings.TrimSpace(value); !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return config, fmt.Errorf("the header %q of [llm.%s] cannot be sent; remove spaces from its name and line breaks from its value", name, v.name)
		}
		config.Header.Set(name, value)
	}
	written := strings.TrimSpace(options.Env.Get(v.urlVariable))
	if endpoint.FixedURL || written == "" && endpoint.BaseURL != "" {
		written = strings.TrimSpace(endpoint.BaseURL)
		config.URLHint = "base_url of [llm." + v.name + "]"
	}
	if config.Base = v.baseURL(cmp.Or(written, v.defaultURL)); config.Base == nil {
		return config, fmt.Errorf("%s is not an http:// or https:// URL; write one such as %s", config.URLHint, cmp.Or(v.defaultURL, "https://gateway.example"))
	}
	if v.isOfficial(config) && signer == nil && len(config.Header) == 0 {
		return config, model.NoKeyError(v.name + " needs a key; set " + config.KeyHint)
	}
	if endpoint.Retries != nil && *endpoint.Retries < 0 {
		return config, fmt.Errorf("retries of [llm.%s] is negative; write 0 for none", v.name)
	}
	var err error
	config.Idle, config.Retries, err = patience(options.Env, endpoint)
	return config, err
}

// baseURL returns the URL that an adapter's path follows, or nil. People write
// it with and without the version, and sometimes with the adapter's path.
func (v vendor) baseURL(written string) *url.URL {
	if v.name == "ollama" && written == "ollama.com" { // as Ollama's own client reads it
		written = "https://" + written
	}
	bareHost := v.name == "ollama" && !strings.Contains(written, "://")
	if bareHost {
		written = "http://" + written
	}
	base, err := url.Parse(written)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil
	}
	if bareHost {
		base.Host = net.JoinHostPort(cmp.Or(base.Hostname(), "127.0.0.1"), cmp.Or(base.Port(), "11434"))
	}
	base.Path = strings.TrimRight(base.Path, "/")
	for _, own := range []string{"/messages", "/chat/completions", "/responses"} {
		base.Path = strings.TrimSuffix(base.Path, own)
	}
	if strings.Contains(v.version, "/") { // One resource in a cloud has several APIs.
		for _, mount := range []string{"/v1", "/openai", "/anthropic"} {
			base.Path = strings.TrimSuffix(base.Path, mount)
		}
	}
	if v.version != "" && !strings.HasPrefix(path.Base(base.Path), "v1") {
		base.Path += "/" + v.version
	}
	return base
}

func patience(list env.List, endpoint Endpoint) (idle time.Duration, retries int, err error) {
	idle = min(cmp.Or(endpoint.Idle, defaultIdle), maxIdle)
	retries = *cmp.Or(endpoint.Retries, new(defaultRetries))
	if written := list.Get("BLITZ_IDLE_TIMEOUT"); written != "" {
		if (*streamio.Duration)(&idle).UnmarshalText([]byte(written)) != nil || idle == 0 || idle > maxIdle {
			return 0, 0, fmt.Errorf("BLITZ_IDLE_TIMEOUT is %q; write a length of time up to 24h, such as 90s or 10m", written)
		}
	}
	if written := list.Get("BLITZ_MAX_RETRIES"); written != "" {
		if retries, err = strconv.Atoi(strings.TrimSpace(written)); err != nil || retries < 0 {
			return 0, 0, fmt.Errorf("BLITZ_MAX_RETRIES is %q; write a whole number, or 0 for none", written)
		}
	}
	return idle, retries, nil
}
