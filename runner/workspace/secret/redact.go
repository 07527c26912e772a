package secret

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// tagLength is the number of hex digits that tell the masks of two values apart.
const tagLength = 4

// Redact is [Masker.MaskCut] for text that comes from a file, a command or a
// server. It also masks what [Masker.Hidden] finds, with masks such as
// [masked:GitHub_token#3fa9]. The model's own words do not pass it, so that a
// token which it makes up for a test is written as it is.
func (m *Masker) Redact(text string) string {
	text = m.MaskCut(text)
	found := m.Hidden(text)
	if len(found) == 0 {
		return text
	}
	var out strings.Builder
	copied := 0
	for _, f := range found {
		out.WriteString(text[copied:f.Start])
		out.WriteString(TaggedMask(f.Kind, text[f.Start:f.End]))
		copied = f.End
	}
	out.WriteString(text[copied:])
	return out.String()
}

// Hidden adds the lines that may be a private key's to what [Masker.Find] finds.
func (m *Masker) Hidden(text string) []Found {
	return merge(append(m.Find(text), withoutPublicLines(looseKeyLines(text), text)...))
}

// Find is the function [Find], and also finds the values given to [Masker.Watch].
func (m *Masker) Find(text string) []Found {
	found := Find(text)
	if m == nil {
		return found
	}
	return merge(m.watched.Load().appendFound(found, text))
}

// Known finds the values that [Masker.Mask] replaces. Their kind is the name in their mask.
func (m *Masker) Known(text string) []Found { return merge(m.load().appendFound(nil, text)) }

func (x *index) appendFound(found []Found, text string) []Found {
	if x == nil {
		return found
	}
	for at := x.next(text, 0); at < len(text); at = x.next(text, at+1) {
		if secret, _ := x.match(text[at:]); secret.text != "" {
			name := secret.mask[len(maskOpening) : len(secret.mask)-1]
			found = append(found, Found{Kind: name, Start: at, End: at + len(secret.text)})
		}
	}
	return found
}

// Watch has [Masker.Redact] mask the credentials in these files, wherever they
// turn up. Unlike [Masker.Learn] it passes over settings, such as a region,
// which ordinary code holds too.
func (m *Masker) Watch(contents ...[]byte) {
	var values []known
	for _, content := range contents {
		for _, f := range fields(decode(content)) {
			values = append(values, forms(f.name, f.credentials()...)...)
		}
	}
	m.addTo(&m.watched, values)
}

// TaggedMask is the mask of one value. Its tag is the same in every session, and
// lets [Masker.Restore] find the value again. A short value could be guessed
// with the help of its hash, so there the tag stands only for the length.
func TaggedMask(kind, value string) string {
	return strings.TrimSuffix(maskFor(kind), "]") + "#" + tagOf(value) + "]"
}

func tagOf(value string) string {
	if len(value) < 16 {
		return fmt.Sprintf("%0*x", tagLength, len(value))
	}
	sum := sha256.Sum256([]byte(value))
	return fmt.Sprintf("%x", sum[:tagLength/2])
}

// nextTaggedMask returns the bounds of the first such mask, or -1.
func nextTaggedMask(text string) (start, end int) {
	for from := 0; ; {
		at := strings.Index(text[from:], maskOpening)
		if at < 0 {
			return -1, -1
		}
		start = from + at
		from = start + len(maskOpening)
		name, _ := Span(text[from:], "_", 64)
		end = from + name + len("#") + tagLength + len("]")
		if end <= len(text) && text[from+name] == '#' && text[end-1] == ']' {
			return start, end
		}
	}
}

// HoldsTaggedMask reports whether a text has a mask that [Masker.Redact] made of a find.
func HoldsTaggedMask(text string) bool {
	start, _ := nextTaggedMask(text)
	return start >= 0
}

// Restore puts back the values that the tagged masks in JSON arguments stand
// for. It takes them from the source, which is the content of the files that the
// call changes. A mask that is the source's own text stays as it is.
func (m *Masker) Restore(args []byte, source string) ([]byte, error) {
	values := map[string]string{}
	ambiguous := map[string]bool{}
	// A part of a certificate, shown alone, was masked too.
	for _, f := range merge(append(m.Find(source), looseKeyLines(source)...)) {
		value := source[f.Start:f.End]
		tag := tagOf(value)
		if other, taken := values[tag]; taken && other != value {
			ambiguous[tag] = true
		}
		values[tag] = value
	}
	var out []byte
	var restored []known
	rest := string(args)
	for {
		start, end := nextTaggedMask(rest)
		if start < 0 {
			break
		}
		mask := rest[start:end]
		tag := mask[len(mask)-1-tagLength : len(mask)-1]
		value, found := values[tag]
		switch {
		case strings.Contains(source, mask):
			value = mask
		case !found:
			return nil, fmt.Errorf("%s stands for a secret that this file does not hold, so nothing was written; refer to the secret by a variable, or leave it for the user to fill in", mask)
		case ambiguous[tag]:
			return nil, fmt.Errorf("%s stands for several secrets of this file, so nothing was written; edit around the masked text", mask)
		default:
			restored = append(restored, forms("credential", value)...)
		}
		quoted := quote(value)
		out = append(out, rest[:start]...)
		out = append(out, quoted[1:len(quoted)-1]...)
		rest = rest[end:]
	}
	// The edit may take away the name by which a value was recognised.
	m.addTo(&m.watched, restored)
	return append(out, rest...), nil
}
