// Package secret knows which variables hold credentials, and keeps their
// values out of text.
//
// [Scrub] makes an environment fit for commands. [Find] recognises credentials
// by their form. A [Masker] replaces those, and the values that it knows, with
// masks such as [masked:GITHUB_TOKEN]. It is the second line of defence: it finds
// a value as it is, or escaped for JSON or a URL, but not one that a command has
// encoded on purpose.
package secret

import (
	"slices"
	"strings"
)

// IsKey reports whether a variable holds a model key or a forge token, which
// no flag lets through to a command.
func IsKey(name string) bool {
	// GitHub hands an action its inputs as INPUT_NAME.
	name = strings.TrimPrefix(strings.ReplaceAll(strings.ToUpper(name), "-", "_"), "INPUT_")
	switch name {
	case "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
		"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "CODEX_API_KEY", "OPENROUTER_API_KEY", "OLLAMA_API_KEY",
		"GEMINI_API_KEY", "GOOGLE_API_KEY", "AWS_BEARER_TOKEN_BEDROCK",
		"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY",
		"GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN",
		"ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
		"GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GITLAB_PRIVATE_TOKEN", "GL_TOKEN", "CI_JOB_TOKEN":
		return true
	}
	return strings.HasPrefix(name, "BLITZ_") && secretName(name)
}

// LooksSecret reports whether a variable seems to hold or lead to a
// credential, going by its name and by its value.
func LooksSecret(name, value string) bool {
	return IsKey(name) || secretName(name) || secretShape(value) || len(embedded(value)) > 0
}

// WithoutKeys is the environment for a program of the user's own: it lacks only
// the keys, and copies of them.
func WithoutKeys(env []string) []string {
	names := make([]string, len(env))
	for i, entry := range env {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	return Scrub(env, names)
}

// Scrub returns env without the variables that look secret, except those that
// pass names. A key is always removed, and so is a copy of it under any name.
func Scrub(env, pass []string) []string {
	var keys []string
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); IsKey(name) && longEnough(value) {
			keys = append(keys, strings.TrimSpace(value))
		}
	}
	// Never nil: os/exec reads a nil environment as "inherit everything".
	kept := make([]string, 0, len(env))
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		holdsKey := IsKey(name) || slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(value, key) })
		if !holdsKey && (slices.Contains(pass, name) || !LooksSecret(name, value)) {
			kept = append(kept, entry)
		} else if strings.HasPrefix(name, "GIT_CONFIG_VALUE_") { // Git does not start without each of its numbered settings.
			kept = append(kept, name+"=")
		} else if strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
			kept = append(kept, name+"=blitz.removed")
		}
	}
	return kept
}

// secretName goes by whole words, so that AUTHOR and TOKENIZERS are ordinary.
func secretName(name string) bool {
	words := nameWords(name)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	switch last {
	case "LIMIT", "COUNT", "LENGTH", "SIZE", "BUDGET", "TTL", "TIMEOUT", "EXPIRY", "EXPIRATION", "LIFETIME",
		"TYPE", "MODE", "METHOD", "ENABLED", "DISABLED", "REQUIRED", "NAME", "USER", "USERNAME",
		"HOST", "PORT", "ENDPOINT", "REGION", "BACKEND", "PROVIDER":
		return false // a setting about a credential
	case "AUTH", "PASS", "PAT", "JWT", "COOKIE", "DSN", "WEBHOOK":
		return true
	case "PWD":
		return len(words) > 1
	}
	for i, word := range words {
		before := ""
		if i > 0 {
			before = words[i-1]
		}
		switch {
		case word == "KEY" || word == "KEYS":
			if secretKey(before, i == len(words)-1) {
				return true
			}
		case before == "AUTH" && (word == "CONFIG" || word == "SOCK" || word == "HEADER"),
			before == "WEBHOOK" && word == "URL",
			before == "CONNECTION" && word == "STRING",
			word == "HEADERS" && (words[0] == "OTEL" || before == "CUSTOM"),
			secretWord(word):
			return true
		}
	}
	return false
}

func nameWords(name string) []string {
	return strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' })
}

// secretWord matches the end of a word, for PGPASSWORD and _authToken.
func secretWord(word string) bool {
	return slices.ContainsFunc([]string{
		"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "CREDS",
		"APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "AUTHORIZATION", "SSHPASS",
	}, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// secretKey tells STRIPE_KEY and API_KEY_PROD from CACHE_KEY and GIT_CONFIG_KEY_0.
func secretKey(before string, isLast bool) bool {
	switch before {
	case "API", "ACCESS", "PRIVATE", "SIGNING", "ENCRYPTION", "MASTER", "SSH", "DEPLOY",
		"SECRET", "ACCOUNT", "AUTH", "CLIENT", "LICENSE", "SUBSCRIPTION", "TLS":
		return true
	case "PUBLIC", "PUB", "PUBLISHABLE", "CACHE", "CONFIG", "SORT", "PARTITION", "FOREIGN", "PROJECT", "ISSUE", "ROUTING":
		return false
	}
	return isLast
}

// secretShape recognises the credentials whose issuers mark them.
func secretShape(value string) bool {
	if len(value) < 20 {
		return false
	}
	lower := strings.ToLower(value)
	return strings.Contains(value, "PRIVATE KEY-----") || strings.HasPrefix(lower, "authorization:") || hasIssuerPrefix(value)
}

// embedded returns the passwords in a value's URLs and connection strings.
// It does not use net/url, which refuses the unescaped ones that people write.
func embedded(value string) []string {
	var found []string
	for _, rest := range strings.Split(value, "://")[1:] {
		if end := strings.IndexAny(rest, "/ \t\r\n"); end >= 0 {
			rest = rest[:end]
		}
		at := strings.LastIndexByte(rest, '@')
		if at < 0 {
			continue
		}
		user, password, _ := strings.Cut(rest[:at], ":")
		if password != "" {
			found = append(found, password)
		}
		if len(user) >= 20 { // a token in place of a name
			found = append(found, user)
		}
	}
	if !strings.Contains(value, "=") {
		return found
	}
	for field := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune("?&;, \t\r\n", r) }) {
		name, password, _ := strings.Cut(field, "=")
		if words := nameWords(name); password != "" && len(words) > 0 {
			if last := words[len(words)-1]; secretWord(last) || last == "KEY" && secretName(name) && len(words) > 1 {
				found = append(found, password)
			}
		}
	}
	return found
}

// namesPlace reports whether a variable says where a credential is. Commands
// do not get it, but its value is an ordinary path and needs no mask.
func namesPlace(name, value string) bool {
	words := nameWords(name)
	return len(words) > 0 && slices.Contains([]string{"FILE", "PATH", "DIR", "SOCK"}, words[len(words)-1]) ||
		strings.HasPrefix(value, "/") && strings.HasSuffix(value, ".json")
}
