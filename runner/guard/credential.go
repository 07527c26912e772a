package guard

import (
	"slices"
	"strings"
)

const (
	maxTokenBytes = 4 << 10
	maxKeyBytes   = 16 << 10
	// maxValueBytes bounds a value that only its name marks as a secret.
	maxValueBytes = 256
)

// An issuer marks its credentials with a prefix.
type issuer struct {
	prefix, kind string
	// others are the bytes of the rest, beside letters and digits.
	others string
	least  int
}

// issuers are listed by their prefix's first byte.
var issuers = [256][]issuer{
	'A': {{"AKIA", "AWS key", "", 16}, {"ASIA", "AWS key", "", 16}, {"AIza", "Google key", "_-", 30}},
	'g': {
		{"ghp_", "GitHub token", "", 30}, {"gho_", "GitHub token", "", 30}, {"ghs_", "GitHub token", "", 30}, {"ghu_", "GitHub token", "", 30},
		{"ghr_", "GitHub token", "", 30}, {"github_pat_", "GitHub token", "_", 40}, {"glpat-", "GitLab token", "_-.", 20}, {"glcbt-", "GitLab token", "_-.", 20},
	},
	's': {{"sk-ant-", "API key", "_-", 20}, {"sk-proj-", "API key", "_-", 20}, {"sk-or-v1-", "API key", "", 20}, {"sk-", "API key", "", 32}, {"sk_live_", "Stripe key", "", 16}},
	'r': {{"rk_live_", "Stripe key", "", 16}},
	'x': {{"xoxb-", "Slack token", "-", 20}, {"xoxp-", "Slack token", "-", 20}, {"xapp-1-", "Slack token", "-", 20}},
	'n': {{"npm_", "npm token", "", 36}},
	'p': {{"pypi-AgE", "PyPI token", "_-", 40}},
	'h': {{"hf_", "Hugging Face token", "", 34}},
	'e': {{"eyJhbGci", "JSON web token", "_-.", 50}, {"eyJ0eXAi", "JSON web token", "_-.", 50}},
}

// credentialAt recognises a credential by its own form, or by the name before it.
// Hashes, ids and placeholders are none.
func credentialAt(before, text string) match {
	if text[0] == '-' {
		if m := privateKeyAt(text); m.open || m.kind != "" {
			return m
		}
	}
	open := false
	for _, by := range issuers[text[0]] {
		rest, ok := strings.CutPrefix(text, by.prefix)
		if !ok {
			open = open || strings.HasPrefix(by.prefix, text)
			continue
		}
		length, goesOn := span(rest, by.others, maxTokenBytes)
		if length, open = len(strings.TrimRight(rest[:length], ".")), open || goesOn; length >= by.least {
			return match{by.kind, len(by.prefix) + length, open}
		}
	}
	m := namedAt(before, text)
	m.open = m.open || open
	return m
}

// privateKeyAt takes a key to its end line or, if it has none, as far as it goes.
func privateKeyAt(text string) match {
	const begin, label, leastBody = "-----BEGIN ", "PRIVATE KEY", 32
	rest, ok := strings.CutPrefix(text, begin)
	if !ok {
		return match{open: strings.HasPrefix(begin, text)}
	}
	length, open := span(rest, " ", 40)
	if open || !strings.Contains(rest[:length], label) {
		return match{open: open}
	}
	start := len(begin) + length
	length, open = span(text[start:], "+/=-:, \t\r\n\\>", maxKeyBytes)
	block := text[start : start+length]
	end := 0
	if before, after, found := strings.Cut(block, "-----END "); found {
		if name, _, closed := strings.Cut(after, "-----"); closed {
			end, open = len(before)+len("-----END -----")+len(name), false
			block = before
		}
	}
	// A sentence that names the first line is no key.
	body := 0
	for at := 0; at < len(block); at++ {
		length, _ := span(block[at:], "+/=", maxKeyBytes)
		if at += length; length >= leastBody || length > 0 && body > 0 && at-length-body <= 4 && !strings.Contains(block[body:at], " ") {
			body = at
		}
	}
	if body == 0 && end == 0 || end > 0 && len(strings.Trim(block, "- \t\r\n\\n")) < leastBody/2 {
		return match{open: open}
	}
	return match{"private key", start + max(end, body), open}
}

// namedAt recognises the password in a URL, and a random value after a name
// such as api_key.
func namedAt(before, text string) match {
	lead := before
	for len(lead) > 0 && isPadding(lead[len(lead)-1]) { // strings.TrimRight would build its set for every word
		lead = lead[:len(lead)-1]
	}
	if len(lead) == 0 || strings.IndexByte(":=r", lead[len(lead)-1]) < 0 || !isAlnum(text[0]) && text[0] != '/' && text[0] != '+' {
		return match{}
	}
	if at := strings.LastIndex(before, "://"); at >= 0 && strings.HasSuffix(before, ":") && !strings.ContainsAny(before[at+3:], "/ \t\n\"@") {
		length, open := span(text, "-_.~%!+=*&^,;", maxValueBytes)
		if password := text[:length]; strings.HasPrefix(text[length:], "@") && length >= 8 && strings.ContainsAny(password, "0123456789") {
			return match{"password", length, false}
		}
		return match{open: open}
	}
	const longestName = 16
	name := strings.TrimRight(lead, ":= \t\"'`\\*")
	name = strings.ToLower(name[max(len(name)-longestName, 0):])
	if lead[len(lead)-1] == 'r' && (len(lead) == len(before) || !strings.HasSuffix(name, "bearer")) {
		return match{}
	}
	name = strings.ReplaceAll(strings.ReplaceAll(name, "-", "_"), " ", "_")
	if !slices.ContainsFunc([]string{
		"bearer", "password", "passwd", "secret", "api_key", "apikey", "access_key", "accesskey", "secret_key", "secretkey",
		"access_token", "accesstoken", "auth_token", "authtoken", "api_token", "refresh_token", "session_token",
	}, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
		return match{}
	}
	length, open := span(text, "/+=_-", maxValueBytes)
	if !looksRandom(text[:length]) {
		return match{open: open}
	}
	return match{"credential", length, open}
}

// isPadding is true of what may stand between a name and its value.
func isPadding(c byte) bool {
	return c == ' ' || c == '\t' || c == '"' || c == '\'' || c == '`' || c == '\\' || c == '*'
}

// looksRandom tells a generated value from an identifier or a path, by how often
// it changes between digits, capitals and small letters.
func looksRandom(value string) bool {
	class := func(c byte) int {
		switch {
		case isDigit(c):
			return 1
		case isLetter(c):
			return 2 + int(c&0x20)
		}
		return 0
	}
	changes := 0
	for i := 1; i < len(value); i++ {
		// A capital before a small letter is how any word starts.
		if was, now := class(value[i-1]), class(value[i]); was != now && was != 0 && now != 0 && (was != 2 || now == 1) {
			changes++
		}
	}
	return len(value) >= 16 && changes*4 >= len(value) && strings.ContainsAny(value, "0123456789")
}
