package config

import (
	"errors"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"strings"
)

// Web sets up web_fetch and web_search, and the hosts that the browser may visit.
type Web struct {
	// AllowPrivate opens this machine and private networks to the web tools.
	AllowPrivate bool `toml:"allow_private" policy:"ceiling"`
	// AllowDomains and DenyDomains stand for web rules on a name and all below it.
	AllowDomains []string `toml:"allow_domains" project:"trust" check:"domain" policy:"beside"`
	DenyDomains  []string `toml:"deny_domains" project:"free" check:"domain"`

	SearchProvider string `toml:"search_provider" oneof:"brave tavily searxng"`
	SearchURL      string `toml:"search_url" check:"url"`
	SearchAPIKey   string `toml:"search_api_key" secret:"true" env:"BLITZ_SEARCH_API_KEY"`
}

// domain drops what people write to say "and all below it".
func domain(text string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "*"), ".")
}

func checkDomain(text string) error {
	if name := domain(text); name == "" || !spelling.IsLower(name, "-_.") {
		return errors.New("give a name alone, in ASCII, with no scheme, port or path, as in example.com")
	}
	return nil
}
