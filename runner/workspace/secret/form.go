package secret

import (
	"slices"
	"strings"
)

const (
	// LookBehind is how much of the text before a value may decide what it is.
	LookBehind = 96
	// These bound the work at one place of a text: for an issuer's token, and for any other value.
	maxTokenBytes = 4 << 10
	maxValueBytes = 256
	// shortestRandom is the length from which a generated password can be told from a word.
	shortestRandom = 12
)

// A Match says what a text starts with.
type Match struct {
	// Kind names the credential, or is empty if there is none.
	Kind   string
	Length int
	// Open says that more text could change this.
	Open bool
}

// At recognises a credential at the start of a text, which must not be empty, by
// its own form or by what stands before it. Hashes, ids and placeholders are none.
func At(before, text string) Match {
	token := tokenAt(text)
	if token.Kind != "" {
		return token
	}
	var match Match
	if user, inURL := urlUser(before); inURL {
		match = passwordAt(user, text)
	} else {
		match = namedAt(before, text)
	}
	match.Open = match.Open || token.Open
	return match
}

// urlUser returns the name from a text that ends in "://name:".
func urlUser(before string) (user string, ok bool) {
	rest, ok := strings.CutSuffix(before, ":")
	if !ok {
		return "", false
	}
	start := len(rest)
	for start > 0 && (IsAlnum(rest[start-1]) || strings.IndexByte("-_.%+~$@{}", rest[start-1]) >= 0) {
		start--
	}
	return rest[start:], strings.HasSuffix(rest[:start], "://")
}

// passwordAt takes a URL's password up to the last @, since people leave it unescaped.
func passwordAt(user, text string) Match {
	length, open := Span(text, "-_.~%!+=*&^,;$#@", maxValueBytes)
	password := text[:max(strings.LastIndexByte(text[:length], '@'), 0)]
	if len(password) < shortest || password == user || password[0] == '$' || password[0] == '%' || isStandIn(password) {
		return Match{Open: open}
	}
	lower := strings.ToLower(password)
	if !hasDigit(password) && (strings.Contains(lower, "pass") || strings.Contains(lower, "secret") || strings.Contains(lower, "token")) {
		return Match{Open: open} // It says what belongs there.
	}
	return Match{Kind: "password", Length: len(password), Open: open}
}

// namedAt recognises a random value after a name such as api_key.
func namedAt(before, text string) Match {
	lead := trimPadding(before)
	if lead == "" || isPadding(text[0]) {
		return Match{}
	}
	assigned := strings.IndexByte(":=>", lead[len(lead)-1]) >= 0
	if !assigned && (len(lead) == len(before) || !introducesValue(lead)) {
		return Match{}
	}
	// Outside quotes, the other symbols end a value, or make it an expression.
	symbols := "/+=_-.~!@#$%^*"
	last := before[len(before)-1]
	quoted := last == '"' || last == '\''
	if quoted {
		symbols = "/+=_-.~!@#$%^*&()[]{}<>?|:;,"
	}
	length, open := Span(text, symbols, maxValueBytes)
	value := strings.TrimRight(text[:length], ".*")
	// Code puts a space after NAME=, and a .env does not.
	isLiteral := quoted || last == '=' && len(before) > 1 && classOf(before[len(before)-2]) == capital
	isCalled := !open && (text[length] == '(' || text[length] == '[')
	isSecret := (looksRandom(value) || isLiteral && mixesCases(value)) && !isCalled && !isReference(value)
	switch {
	case !isSecret && !open:
		return Match{}
	case assigned && !namesCredential(lead[:len(lead)-1]):
		return Match{}
	case !isSecret:
		return Match{Open: true}
	}
	return Match{Kind: "credential", Length: len(value), Open: open}
}

// introducesValue recognises the words that a credential follows after a mere space.
func introducesValue(lead string) bool {
	for _, word := range [...]string{"Bearer", "bearer", "Basic", " password", "\tpassword", "-password", "-token", "-api-key", ": token"} {
		if strings.HasSuffix(lead, word) {
			return true
		}
	}
	return false
}

// isReference recognises a variable, a template, a mask, an address or a path, which only lead to a credential.
func isReference(value string) bool {
	return strings.Contains(value, "${") || strings.Contains(value, "{{") || strings.Contains(value, "://") || strings.Contains(value, maskOpening) ||
		strings.HasPrefix(value, "arn:") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "0x") ||
		value[0] == '$' && strings.ToUpper(value) == value
}

// namesCredential reports whether the name that a text ends with is a credential's.
func namesCredential(text string) bool {
	text = trimPadding(strings.TrimRight(trimPadding(text), ":=]"))
	name := text[strings.LastIndexFunc(text, isNotInName)+1:]
	switch strings.ToLower(name) {
	case "value", "default": // Kubernetes and Terraform give the name just before.
		return slices.ContainsFunc(strings.FieldsFunc(text, isNotInName), isCredentialName)
	case "result": // In Terraform's state, this is the attribute before a generated password.
		return strings.Contains(text, `"override_special"`)
	}
	return isCredentialName(name)
}

func isNotInName(r rune) bool {
	return r > 'z' || !IsAlnum(byte(r)) && r != '_' && r != '-' && r != '.'
}

// isCredentialName is stricter than [secretName], since source code is full of
// keys and tokens that are no secret: only the end of the name counts.
func isCredentialName(name string) bool {
	words := nameWords(splitCamelCase(name))
	for len(words) > 1 && slices.Contains(qualifiers(), words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	before := ""
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	switch last {
	case "KEY":
		isVariable := before != "" && name == strings.ToUpper(name)
		return secretKey(before, isVariable)
	case "TOKEN":
		return !slices.Contains([]string{"PAGE", "NEXT", "CONTINUATION", "PAGINATION", "IDEMPOTENCY", "CLIENT", "REQUEST", "KEY", "SYNC"}, before)
	case "AUTH", "PASS", "PWD", "PAT":
		return true
	}
	return secretWord(last)
}

// qualifiers may follow the word that makes a name a credential's, as in SECRET_KEY_BASE.
func qualifiers() []string {
	return []string{"BASE", "DATA", "VALUE", "STRING", "B", "V", "PROD", "PRODUCTION", "LIVE", "STAGING", "DEV"}
}

func splitCamelCase(name string) string {
	var split strings.Builder
	for i := range len(name) {
		if i > 0 && classOf(name[i-1]) == small && classOf(name[i]) == capital {
			split.WriteByte('_')
		}
		split.WriteByte(name[i])
	}
	return split.String()
}

// isPadding is true of what may stand between a name and its value.
func isPadding(c byte) bool {
	return c == ' ' || c == '\t' || c == '"' || c == '\'' || c == '`' || c == '\\' || c == '*'
}

func trimPadding(text string) string {
	for text != "" && isPadding(text[len(text)-1]) { // strings.TrimRight would build its set for every word
		text = text[:len(text)-1]
	}
	return text
}
