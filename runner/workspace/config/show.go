package config

import (
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/config/tomldoc"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

const hidden = "(hidden)"

// A Value is a key's value, or one item of its list, fit to be shown.
type Value struct {
	Key   string `json:"key"`
	Value any    `json:"value"`
	// Source is a file and line, a variable, or "default".
	Source string `json:"source"`
	// Bound marks what a policy allows at most, as against a value in force.
	Bound bool `json:"bound,omitempty"`
}

// String writes the value as a line of TOML, in which control characters are escaped.
func (v Value) String() string { return v.Key + " = " + tomldoc.Format(v.Value) }

// Origin is the source, for people.
func (v Value) Origin() string {
	if v.Bound {
		return "a bound, from " + v.Source
	}
	return v.Source
}

func plain(value reflect.Value) any {
	value = reflect.Indirect(value)
	if duration, ok := value.Interface().(streamio.Duration); ok {
		return time.Duration(duration).String()
	}
	if value.Kind() == reflect.String {
		return value.String()
	}
	return value.Interface()
}

func (s setting) shown() Value {
	shown := Value{Key: s.String(), Value: plain(s.value), Source: s.source}
	if s.tag.Get("secret") != "" {
		shown.Value = hidden
	} else if server, ok := s.value.Interface().(MCPServer); ok {
		shown.Value = server.Shown(server.OfProject())
	} else if s.value.Kind() == reflect.Struct {
		shown.Value = shownRecord(s.value)
	} else if s.tag.Get("check") == "url" {
		shown.Value = shownURL(s.value.String())
	}
	return shown
}

// Values lists what is in force at or below a dotted key, or everything for "", and the policies' bounds on it.
func (l *Loaded) Values(dotted string) ([]Value, error) {
	under := topKey(l.options.Declared)
	if dotted != "" {
		var err error
		if under, err = l.options.lookup(dotted); err != nil {
			return nil, &streamio.Failure{Status: streamio.UsageError, Err: err}
		}
	}
	settings := slices.Clone(l.applied)
	unset := withDeclared(defaults(), l.options.Declared)
	for _, k := range topKey(l.options.Declared).declared() {
		isSet := slices.ContainsFunc(l.applied, func(s setting) bool { return slices.Equal(s.path, k.path) })
		if value := k.in(unset); !k.isTable() && !isSet && !value.IsZero() {
			settings = append(settings, setting{k, value, "default"})
		}
	}
	values := []Value{}
	for _, s := range settings {
		if len(s.path) >= len(under.path) && slices.Equal(s.path[:len(under.path)], under.path) {
			values = append(values, s.shown())
		}
	}
	for _, value := range l.Bounds.Values() {
		inForce := slices.ContainsFunc(values, func(v Value) bool { return !v.Bound && v.Key == value.Key && v.Source == value.Source })
		if value.Bound && !inForce && (dotted == "" || strings.HasPrefix(value.Key+".", under.String()+".")) {
			values = append(values, value)
		}
	}
	slices.SortStableFunc(values, byKey)
	return values, nil
}

func byKey(a, b Value) int { return strings.Compare(a.Key, b.Key) }

// IsTable reports whether a dotted key holds other keys.
func (o Options) IsTable(dotted string) bool {
	k, err := o.lookup(dotted)
	return err == nil && k.isTable()
}

// Secrets lists the credentials in the settings, for the masker.
func (l *Loaded) Secrets() []string {
	secrets := append(endpointSecrets(l.Web.SearchURL, nil), l.Web.SearchAPIKey, l.Workers.NotifyURL)
	for _, set := range l.applied {
		if _, declared := l.declared[set.path[0]]; declared && set.tag.Get("secret") != "" {
			secrets = append(secrets, set.value.String())
		}
	}
	for _, provider := range l.LLM {
		secrets = append(append(secrets, provider.APIKey), endpointSecrets(provider.BaseURL, provider.Headers)...)
	}
	for _, hooks := range l.Hooks {
		for _, hook := range hooks {
			secrets = append(secrets, endpointSecrets(hook.URL, hook.Headers)...)
		}
	}
	return slices.DeleteFunc(secrets, func(value string) bool { return value == "" })
}

func endpointSecrets(address string, headers map[string]string) (secrets []string) {
	for name, value := range headers {
		value = strings.TrimPrefix(value, "Bearer ")
		if !strings.HasPrefix(value, "$") && secret.LooksSecret(strings.ReplaceAll(name, "-", "_"), value) {
			secrets = append(secrets, value)
		}
	}
	if parsed, err := url.Parse(address); err == nil {
		password, _ := parsed.User.Password()
		secrets = append(secrets, password)
	}
	return secrets
}
