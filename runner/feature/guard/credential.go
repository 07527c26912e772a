package guard

import (
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const maxKeyBytes = 16 << 10

// credentialAt recognises a credential in a text that may go on.
func credentialAt(before, text string) match {
	if text[0] == '-' {
		if m := privateKeyAt(text); m.open || m.kind != "" {
			return m
		}
	}
	m := secret.At(before, text)
	return match{m.Kind, m.Length, m.Open}
}

// privateKeyAt takes a key to its end line or, if it has none, as far as it goes.
func privateKeyAt(text string) match {
	const begin, label, leastBody = "-----BEGIN ", "PRIVATE KEY", 32
	rest, ok := strings.CutPrefix(text, begin)
	if !ok {
		return match{open: strings.HasPrefix(begin, text)}
	}
	length, open := secret.Span(rest, " ", 40)
	if open || !strings.Contains(rest[:length], label) {
		return match{open: open}
	}
	start := len(begin) + length
	length, open = secret.Span(text[start:], "+/=-:, \t\r\n\\>", maxKeyBytes)
	block := text[start : start+length]
	end := 0
	if before, after, found := strings.Cut(block, "-----END "); found {
		if name, _, closed := strings.Cut(after, "-----"); closed {
			end = len(before) + len("-----END -----") + len(name)
			open = false
			block = before
		}
	}
	// A sentence that names the first line is no key.
	body := 0
	for at := 0; at < len(block); at++ {
		length, _ := secret.Span(block[at:], "+/=", maxKeyBytes)
		at += length
		if length >= leastBody || length > 0 && body > 0 && at-length-body <= 4 && !strings.Contains(block[body:at], " ") {
			body = at
		}
	}
	if body == 0 && end == 0 || end > 0 && len(strings.Trim(block, "- \t\r\n\\n")) < leastBody/2 {
		return match{open: open}
	}
	return match{"private key", start + max(end, body), open}
}
