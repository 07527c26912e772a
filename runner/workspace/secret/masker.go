package secret

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

const (
	maskOpening = "[masked:"
	// shortest is the length of the shortest value that is masked.
	shortest = 8
)

// A Masker replaces the values of known secrets with masks. It is safe for
// concurrent use, and a nil Masker masks nothing.
type Masker struct {
	adding sync.Mutex
	index  atomic.Pointer[index]
	// watched are the values that only Redact masks.
	watched atomic.Pointer[index]
}

// NewMasker knows the values of the variables of env that look secret, and
// the extra values.
func NewMasker(env, extra []string) *Masker {
	m := &Masker{}
	m.add(append(inVariables(env), forms("secret", extra...)...))
	return m
}

// AddVariables makes known the values of the NAME=value entries that look secret.
func (m *Masker) AddVariables(env []string) { m.add(inVariables(env)) }

func inVariables(env []string) (found []known) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case secretShape(value), (IsKey(name) || secretName(name)) && !namesPlace(name, value):
			found = append(found, forms(name, value)...)
		default:
			found = append(found, forms(name, embedded(value)...)...)
		}
	}
	return found
}

// Add makes a value known, if it is long enough to be a secret. The name
// appears in its mask.
func (m *Masker) Add(name, value string) { m.add(forms(name, value)) }

func (m *Masker) add(more []known) { m.addTo(&m.index, more) }

func (m *Masker) addTo(to *atomic.Pointer[index], more []known) {
	if len(more) == 0 {
		return
	}
	m.adding.Lock()
	defer m.adding.Unlock()
	if old := to.Load(); old != nil {
		more = slices.Concat(old.all, more)
	}
	to.Store(newIndex(more))
}

func (m *Masker) load() *index {
	if m == nil {
		return nil
	}
	return m.index.Load()
}

// Mask returns text with each known value replaced. Text that holds none is
// returned without a copy.
func (m *Masker) Mask(text string) string {
	masked, _, _ := m.load().replace(text, 0, true)
	return masked
}

// HoldsMask reports whether text has one of this masker's masks. Writing such
// text to a file would put the mask where the secret belongs.
func (m *Masker) HoldsMask(text string) bool {
	x := m.load()
	return x != nil && strings.Contains(text, maskOpening) &&
		slices.ContainsFunc(x.all, func(k known) bool { return strings.Contains(text, k.mask) })
}

// A Stream masks one text that arrives in pieces. However the text is split,
// what it returns adds up to [Masker.Mask] of the whole. It is not safe for
// concurrent use.
type Stream struct {
	masker  *Masker
	held    string
	covered int // bytes of held that the last mask stands for
}

// Stream starts a text.
func (m *Masker) Stream() *Stream { return &Stream{masker: m} }

// Write returns what may be shown now, which can be nothing. It holds back
// only an ending that could be the start of a secret.
func (s *Stream) Write(delta string) string {
	var out string
	out, s.held, s.covered = s.masker.load().replace(s.held+delta, s.covered, false)
	return out
}

// Flush ends the text and returns what was held back. The stream is then
// ready for another. Do not flush a text that was cut off: what is held may
// be most of a secret.
func (s *Stream) Flush() string {
	out, _, _ := s.masker.load().replace(s.held, s.covered, true)
	s.held = ""
	s.covered = 0
	return out
}

// longEnough keeps words such as "postgres", the password of many a test
// database, from being masked wherever they appear.
func longEnough(value string) bool {
	return len(value) >= 12 ||
		len(value) >= shortest && strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
}

// forms returns the ways that values are likely to turn up in text.
func forms(name string, values ...string) []known {
	var found []known
	for _, value := range values {
		value = strings.TrimSpace(value)
		if !longEnough(value) {
			continue
		}
		quoted := quote(value)
		texts := append(embedded(value), value, string(quoted[1:len(quoted)-1]), url.QueryEscape(value))
		// Encoders differ in what they escape.
		if strings.ContainsAny(value, "/<>& ") {
			inJSON := string(quoted[1 : len(quoted)-1])
			texts = append(texts, strings.ReplaceAll(inJSON, "/", `\/`), strings.ReplaceAll(url.QueryEscape(value), "+", "%20"),
				strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(inJSON, "<", `\u003c`), ">", `\u003e`), "&", `\u0026`))
		}
		if plain, err := url.PathUnescape(value); err == nil {
			texts = append(texts, plain)
		}
		for _, scheme := range []string{"Bearer ", "bearer ", "Basic ", "basic "} {
			if _, rest, ok := strings.Cut(value, scheme); ok {
				texts = append(texts, rest[:strings.IndexAny(rest+",", ", \r\n")])
			}
		}
		// Tools number, indent and cut lines, so each must be known alone.
		if strings.Contains(value, "\n") {
			for _, field := range fields(value) {
				texts = append(texts, field.value)
			}
		}
		mask := maskFor(name)
		for _, text := range slices.Compact(texts) {
			if longEnough(text) {
				found = append(found, known{text, mask})
			}
		}
	}
	return found
}

// maskFor makes a mask that needs no escaping in JSON.
func maskFor(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '_' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, name)
	return maskOpening + cmp.Or(name[:min(len(name), 64)], "secret") + "]"
}
