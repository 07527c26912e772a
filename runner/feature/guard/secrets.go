package guard

import (
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// secretsRail keeps out of answers the credentials that no masker knows, since
// they were never in Blitz's environment.
type secretsRail struct {
	off    bool
	action Action
	pii    bool
}

func (r secretsRail) String() string {
	if r.pii {
		return "credentials and personal data in answers"
	}
	return "credentials in answers"
}

func (r secretsRail) redacts() bool { return !r.off && r.action != Warn }

// check returns what may be shown of a text.
func (r secretsRail) check(text string) (Finding, string) {
	finding := Finding{Kind: "guardrail", Name: secretsName, Action: Pass}
	redactor := redactor{pii: r.pii}
	redacted := redactor.write(text, true)
	if len(redactor.kinds) > 0 {
		finding.Action = r.action
		finding.Reason = "the answer holds " + strings.Join(redactor.kinds, ", ")
	}
	if !r.redacts() {
		return finding, text
	}
	return finding, redacted
}

// A redactor replaces the secrets in one text, which may come in pieces.
// However it is split, what is returned adds up to the same.
type redactor struct {
	pii bool
	// before is the end of what has been dealt with, and held what has not.
	before, held string
	// recent ends with those two, and has room for the next pieces.
	recent strings.Builder
	// kinds are the sorts of secret that were found.
	kinds []string
}

// A match is a recogniser's word on the text at some place.
type match struct {
	// kind names the secret that starts there, if one does.
	kind   string
	length int
	// open says that more text could change this.
	open bool
}

func (r *redactor) write(delta string, last bool) string {
	text := r.extend(delta)
	var out strings.Builder
	at := len(r.before)
	copied := len(r.before)
	for at < len(text) {
		var m match
		if before := text[max(at-secret.LookBehind, 0):at]; secret.StartsWord(before) {
			if m = credentialAt(before, text[at:]); r.pii && m.kind == "" {
				open := m.open
				m = personalAt(before, text[at:])
				m.open = m.open || open
			}
		}
		if m.open && !last {
			break
		}
		if m.kind == "" {
			at = nextPlace(text, at)
			continue
		}
		// The mark needs no escaping, so JSON stays JSON.
		out.WriteString(text[copied:at] + "[redacted " + m.kind + "]")
		at, copied = at+m.length, at+m.length
		if !slices.Contains(r.kinds, m.kind) {
			r.kinds = append(r.kinds, m.kind)
		}
	}
	r.before = text[max(at-secret.LookBehind, 0):at]
	r.held = text[at:]
	if out.Len() == 0 {
		return text[copied:at]
	}
	return out.String() + text[copied:at]
}

// extend returns what is before, what is held and a delta, in one string.
func (r *redactor) extend(delta string) string {
	const room = 2 << 10
	size := len(r.before) + len(r.held) + len(delta)
	if r.recent.Cap()-r.recent.Len() < len(delta) {
		r.recent = strings.Builder{}
		r.recent.Grow(size + room)
		r.recent.WriteString(r.before)
		r.recent.WriteString(r.held)
	}
	r.recent.WriteString(delta)
	return r.recent.String()[r.recent.Len()-size:]
}

// nextPlace passes the rest of a word, in which no other can start.
func nextPlace(text string, at int) int {
	if at > 0 && text[at-1] == '\\' { // the letter of an escape
		return at + 1
	}
	for at+1 < len(text) && secret.IsAlnum(text[at]) {
		at++
	}
	return at + 1
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
