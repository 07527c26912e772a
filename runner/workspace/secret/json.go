package secret

import (
	"bytes"
	"strings"

	"github.com/goccy/go-json"
)

// MaskJSON masks the strings, keys and numbers of valid JSON, however they are
// escaped, and returns valid JSON. What it does not mask keeps its bytes.
func (m *Masker) MaskJSON(raw []byte) []byte {
	if m.load() == nil {
		return raw
	}
	text := string(raw)
	var out []byte
	copied := 0
	for start := 0; start < len(text); {
		value, end := scalarAt(text, start)
		if len(value) >= shortest {
			if masked := m.Mask(value); masked != value {
				out = append(append(out, text[copied:start]...), quote(masked)...)
				copied = end
			}
		}
		start = end
	}
	if copied == 0 {
		return raw
	}
	return append(out, text[copied:]...)
}

// scalarAt returns the text of the string or number at start, and its end.
// Anything else is skipped a byte at a time.
func scalarAt(text string, start int) (value string, end int) {
	if text[start] != '"' {
		rest := strings.TrimLeft(text[start:], "0123456789+-.eE")
		end = len(text) - len(rest)
		return text[start:end], max(end, start+1)
	}
	escaped := false
	for end = start + 1; end < len(text) && text[end] != '"'; end++ {
		if text[end] == '\\' {
			escaped = true
			end++
		}
	}
	if end >= len(text) {
		return text[start+1:], len(text)
	}
	if escaped {
		var plain string
		if json.Unmarshal([]byte(text[start:end+1]), &plain) == nil {
			return plain, end + 1
		}
	}
	return text[start+1 : end], end + 1
}

func quote(text string) []byte {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))
}
