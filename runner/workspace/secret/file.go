package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Learn makes the values in exposed files known. It reads .env, INI, TOML, YAML
// and XML lines, JSON, .netrc, .pgpass, PEM blocks, and a file that is just a token.
func (m *Masker) Learn(contents ...[]byte) {
	const largestBinary = 1 << 20 // a key store, but not a database
	var found []known
	for _, content := range contents {
		if len(content) > largestBinary && !IsText(content) {
			continue
		}
		for _, field := range fields(decode(content)) {
			found = append(found, forms(field.name, field.value)...)
		}
	}
	m.add(found)
}

// IsText reports whether a file starts like one that has values to learn.
func IsText(content []byte) bool {
	return !strings.Contains(decode(content[:min(len(content), 8<<10)]), "\x00")
}

// SetsCredential reports whether a file of NAME=value lines spells out a credential.
func SetsCredential(content []byte) bool {
	return slices.ContainsFunc(fields(decode(content)), func(f field) bool { return f.name != "" && len(f.credentials()) > 0 })
}

// SetsKeyInJSON reports whether a JSON file spells out the value of a variable for which [IsKey] holds.
func SetsKeyInJSON(content []byte) bool {
	pairs := regexp.MustCompile(`"(\w+)"\s*:\s*"[^"$]`).FindAllStringSubmatch(decode(content), -1)
	return slices.ContainsFunc(pairs, func(pair []string) bool { return IsKey(pair[1]) })
}

// Variables returns the names to which a file of NAME=value lines gives a value.
func Variables(content []byte) (names []string) {
	for line := range strings.Lines(decode(content)) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		name = strings.TrimSpace(name)
		if length, _ := Span(name, "_", len(name)); name != "" && length == len(name) && strings.Trim(value, `"' `) != "" {
			names = append(names, name)
		}
	}
	return names
}

// credentials returns what is secret of a field's value: all of it, the passwords in it, or nothing.
func (f field) credentials() []string {
	switch {
	case f.value == "" || strings.ContainsAny(f.value[:1], "$`<") || strings.HasPrefix(f.value, "op://"):
		return nil // It says where the value comes from.
	case isStandIn(f.value):
		return nil
	case secretShape(f.value) || isRandom(f.value) || f.name == "" && looksRandom(f.value):
		return []string{f.value}
	case IsKey(f.name) || secretName(f.name):
		if namesPlace(f.name, f.value) {
			return nil
		}
		return []string{f.value}
	}
	return slices.DeleteFunc(embedded(f.value), func(password string) bool { return password[0] == '$' || isStandIn(password) })
}

// isStandIn recognises a switch, and the passwords that examples and test databases have.
func isStandIn(value string) bool {
	const words = "true false yes no 0 1 none null password pass secret postgres mysql root admin guest user test dev local dummy example changeme change_me change-me"
	value = strings.ToLower(value)
	return slices.Contains(strings.Fields(words), value) || strings.HasPrefix(value, "your") || strings.Trim(value, "x*.") == ""
}

// isRandom recognises a token by its mix of characters. A commit or a digest has no capitals.
func isRandom(value string) bool {
	const digits, lower, upper = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return !strings.ContainsRune(digits+lower+upper, r) }) {
		if len(word) >= 20 && strings.ContainsAny(word, digits) && strings.ContainsAny(word, lower) && strings.ContainsAny(word, upper) {
			return true
		}
	}
	return false
}

func decode(content []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // bad input is replaced, not refused
	return string(text)
}

type field struct{ name, value string }

// fields returns what may be secret in a text. Where a line can be read in two
// ways, it returns both.
func fields(text string) []field {
	found, isJSON := appendJSON(nil, strings.TrimSpace(text))
	if isJSON {
		return found
	}
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "export ")
		if found, isJSON = appendJSON(found, line); isJSON {
			continue
		}
		line = strings.TrimPrefix(line, "- ")
		uncommented := strings.TrimLeft(line, "#; \t")
		name, value, isPair := cutPair(uncommented)
		switch words := strings.Fields(uncommented); {
		case strings.HasPrefix(line, "<") && strings.Contains(line, "</"):
			found = appendElements(found, line)
		case isPair:
			found = appendValue(found, name, value)
			found, _ = appendJSON(found, strings.Trim(value, "'"))
		case uncommented != line, strings.HasPrefix(line, "["), strings.HasSuffix(line, ":"):
			// Prose or a heading.
		case len(words) == 1:
			found = appendValue(found, "", strings.TrimRight(line, `"'`))
			if parts := strings.SplitN(line, ":", 5); len(parts) == 5 { // .pgpass
				found = appendValue(found, "password", parts[4])
			}
		default:
			for i := 1; i < len(words); i++ {
				if words[i-1] == "password" {
					found = appendValue(found, "password", words[i])
				}
			}
		}
	}
	return found
}

// cutPair splits "name=value" and "name: value", but not a URL or padded base64.
func cutPair(line string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(line, "=")
	if before, after, colon := strings.Cut(line, ": "); colon && len(before) < len(name) {
		name = before
		value = after
		ok = true
	}
	name = strings.Trim(name, "\"'- \t")
	padding := strings.Trim(value, `="'`) == "" && !strings.Contains(name, "_") && name != strings.ToUpper(name)
	return name, strings.TrimSpace(value), ok && !padding && !strings.Contains(name, " ") && !strings.Contains(name, "://")
}

func appendValue(found []field, name, value string) []field {
	readings := []string{value}
	if value != "" && strings.ContainsRune("\"'`", rune(value[0])) {
		inside, _, _ := strings.Cut(value[1:], value[:1])
		if end := strings.LastIndexByte(value, value[0]); end > 0 && strings.HasSuffix(inside, `\`) {
			inside = value[1:end]
		}
		readings = []string{inside, strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`).Replace(inside)}
	} else if before, _, commented := strings.Cut(value, " #"); commented {
		readings = []string{strings.TrimSpace(before)}
	}
	if strings.Contains(value, `\n`) {
		readings = append(readings, strings.Split(readings[0], `\n`)...)
	}
	for _, reading := range readings {
		if !public(reading) {
			found = append(found, field{name, reading})
		}
	}
	return found
}

// appendElements takes the text of each <name>text</name>.
func appendElements(found []field, line string) []field {
	for piece := range strings.SplitSeq(line, "<") {
		if tag, text, _ := strings.Cut(piece, ">"); strings.TrimSpace(text) != "" {
			name, _, _ := strings.Cut(tag, " ")
			found = appendValue(found, name, text)
		}
	}
	return found
}

func appendJSON(found []field, text string) (_ []field, isJSON bool) {
	var document any
	if text == "" || text[0] != '{' && text[0] != '[' || json.Unmarshal([]byte(text), &document) != nil {
		return found, false
	}
	return jsonFields(found, "", document), true
}

func jsonFields(found []field, name string, value any) []field {
	switch value := value.(type) {
	case string:
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); !public(line) {
				found = append(found, field{name, line})
			}
		}
	case []any:
		for _, item := range value {
			found = jsonFields(found, name, item)
		}
	case map[string]any:
		for key, item := range value {
			found = jsonFields(found, key, item)
		}
	}
	return found
}

// public recognises PEM armour and a server's bare address, which source code
// holds too.
func public(value string) bool {
	address, err := url.Parse(value)
	return strings.HasPrefix(value, "-----") && !strings.Contains(value, `\n`) && len(value) < 48 ||
		err == nil && address.Host != "" && address.User == nil && len(address.Path) < shortest && address.RawQuery == ""
}
