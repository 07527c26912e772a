package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// Provider says how to reach one provider's API.
type Provider struct {
	BaseURL       string            `toml:"base_url" check:"url"`
	API           string            `toml:"api" oneof:"chat responses messages"`
	Headers       map[string]string `toml:"headers" secret:"true"`
	APIKey        string            `toml:"api_key" secret:"true"`
	APIKeyEnv     string            `toml:"api_key_env"`
	APIKeyCommand string            `toml:"api_key_command" secret:"true"`
	APIKeyTTL     streamio.Duration `toml:"api_key_ttl" check:"positive"`
	Region        string            `toml:"region"`
	Project       string            `toml:"project"`
	Profile       string            `toml:"profile"`
	IdleTimeout   streamio.Duration `toml:"idle_timeout" check:"positive"`
	// Retries is nil when not set, since 0 turns them off.
	Retries       *int  `toml:"retries"`
	ContextWindow int64 `toml:"context_window" check:"positive"`
}

// Network applies to the connections that Blitz itself makes.
type Network struct {
	CAFile string `toml:"ca_file" env:"BLITZ_CA_FILE"`
}

// Endpoints returns the [llm] tables as the providers take them.
func (l *Loaded) Endpoints() map[string]provider.Endpoint {
	endpoints := map[string]provider.Endpoint{}
	for name, llm := range l.LLM {
		endpoints[name] = provider.Endpoint{
			BaseURL: llm.BaseURL, API: llm.API, Headers: llm.Headers, Idle: time.Duration(llm.IdleTimeout), Retries: llm.Retries,
			Key: llm.APIKey, KeyVariable: llm.APIKeyEnv, KeyCommand: llm.APIKeyCommand, KeyLifetime: time.Duration(llm.APIKeyTTL),
			Region: llm.Region, Project: llm.Project, Profile: llm.Profile, FixedURL: l.Bounds.setsURL(0, name),
		}
	}
	return endpoints
}

// checkProviders tells a provider of the user's own from a misspelt one.
func (l *Loaded) checkProviders() error {
	for _, s := range l.applied {
		if s.path[0] != "llm" || slices.Contains(provider.Builtin(), s.path[1]) {
			continue
		}
		switch name := s.path[1]; {
		case l.LLM[name].BaseURL == "":
			unknown := spelling.Unknown("table", "llm."+name, prefixed("llm.", provider.Builtin()))
			return fmt.Errorf("%s: %w A provider of your own needs a base_url", s.source, unknown)
		case name == "" || name == "script" || name == "adk" || !spelling.IsLower(name, "-_"):
			return fmt.Errorf("%s: a provider cannot be named %q; use small letters, digits, - and _, and neither script nor adk", s.source, name)
		}
	}
	return nil
}

// Environ is the environment with what the settings add to it: the ca_file, for
// every HTTP client, and a copy of each api_key_env under a name that marks it
// as a model's key, so that no program is given either.
func (l *Loaded) Environ() (env.List, error) {
	environ := l.options.Env
	for name, llm := range l.LLM {
		if key := environ.Get(llm.APIKeyEnv); llm.APIKeyEnv != "" && key != "" {
			environ = environ.With("BLITZ_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"_API_KEY", key)
		}
	}
	file := l.Network.CAFile
	if file == "" {
		return environ, nil
	}
	if file = environ.ExpandHome(file); !filepath.IsAbs(file) { // It would be a file of whichever project Blitz ran in.
		return nil, streamio.Fail(streamio.UsageError, "the ca_file %q is a relative path; write it from / or ~/", file)
	}
	environ = environ.With(transport.CAVariable, file)
	if err := transport.CheckCA(environ); err != nil {
		return nil, &streamio.Failure{Status: streamio.UsageError, Err: err}
	}
	return environ, nil
}

// credentialFiles are patterns for the files in which the environment says that
// a cloud's credentials are. CI jobs often put them in the workspace.
func (l *Loaded) credentialFiles() (patterns []string) {
	for _, variable := range []string{
		"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
		"GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH",
	} {
		if file := l.options.Env.Get(variable); file != "" && !strings.HasPrefix(file, "/dev/") {
			absolute, _ := filepath.Abs(file) // as the cloud's library will open it
			patterns = append(patterns, pathpolicy.Escape(cmp.Or(absolute, file)))
		}
	}
	return patterns
}
