package terminal

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Key is a key that has a Name, such as "enter", "ctrl+g" or "alt+left", or
// else a character or a paste, which is its Text.
type Key struct {
	Name, Text string
	Pasted     bool
}

// A Decoder makes keys of a terminal's bytes, however they are split.
type Decoder struct {
	rest []byte
	// searched is how much of an unfinished paste is known not to hold its end.
	searched int
}

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

// Decode returns the keys that are whole after these bytes.
func (d *Decoder) Decode(input []byte) (keys []Key) {
	d.rest = append(d.rest, input...)
	for len(d.rest) > 0 {
		key, size := d.next()
		if size == 0 {
			break
		}
		d.rest = d.rest[size:]
		if key != (Key{}) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Unsure reports whether the last byte was Esc, or could be the start of another
// key. If nothing follows soon, call [Decoder.Settle].
func (d *Decoder) Unsure() bool {
	return len(d.rest) > 0 && len(d.rest) <= 2 && d.rest[0] == '\x1b'
}

// Settle takes what [Decoder.Unsure] saw for Esc and, perhaps, a character.
func (d *Decoder) Settle() []Key {
	if !d.Unsure() {
		return nil
	}
	d.rest = d.rest[1:]
	return append([]Key{{Name: "esc"}}, d.Decode(nil)...)
}

// next returns a size of 0 for a key that is not whole yet.
func (d *Decoder) next() (Key, int) {
	b := d.rest
	switch {
	case b[0] != '\x1b':
		return plain(b)
	case len(b) == 1:
		return Key{}, 0
	case b[1] == '\x1b':
		return Key{Name: "esc"}, 1
	case bytes.HasPrefix(b, []byte(pasteStart)):
		end := bytes.Index(b[d.searched:], []byte(pasteEnd))
		if end < 0 {
			d.searched = len(b) - len(pasteEnd)
			return Key{}, 0
		}
		end += d.searched
		d.searched = 0
		text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(b[len(pasteStart):end]))
		return Key{Text: strings.ToValidUTF8(text, "\ufffd"), Pasted: true}, end + len(pasteEnd)
	case b[1] == '[' || b[1] == 'O':
		end := 2
		for end < len(b) && b[end] >= ' ' && b[end] < '@' {
			end++
		}
		if end == len(b) {
			return Key{}, 0
		}
		return Key{Name: sequence(string(b[2:end]), b[end])}, end + 1
	}
	key, size := plain(b[1:])
	if size == 0 {
		return Key{}, 0
	}
	return Key{Name: "alt+" + key.Name + key.Text}, size + 1
}

func plain(b []byte) (Key, int) {
	if !utf8.FullRune(b) {
		return Key{}, 0
	}
	switch r, size := utf8.DecodeRune(b); {
	case r == '\r':
		return Key{Name: "enter"}, 1
	case r == '\t':
		return Key{Name: "tab"}, 1
	case r == '\x7f' || r == '\b':
		return Key{Name: "backspace"}, 1
	case r < ' ':
		return Key{Name: "ctrl+" + string(unicode.ToLower(r+'@'))}, 1
	default:
		return Key{Text: string(r)}, size
	}
}

// sequence names a key in xterm's encoding, or returns "".
func sequence(parameters string, final byte) string {
	fields := append(strings.Split(parameters, ";"), "", "")
	code := string(final)
	if final == '~' || final == 'u' {
		code = fields[0] + code
	}
	if code == "27~" { // modifyOtherKeys puts the key last.
		code = fields[2] + "u"
	}
	name := sequences()[code]
	modifiers, _ := strconv.Atoi(fields[1])
	for bit, prefix := range []string{"shift+", "alt+", "ctrl+"} {
		if name != "" && max(modifiers-1, 0)&(1<<bit) != 0 {
			name = prefix + name
		}
	}
	return name
}

func sequences() map[string]string {
	return map[string]string{
		"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end", "Z": "shift+tab", "13u": "enter",
		"1~": "home", "7~": "home", "4~": "end", "8~": "end", "3~": "delete", "5~": "pageup", "6~": "pagedown",
		"P": "f1", "Q": "f2", "R": "f3", "S": "f4", "15~": "f5", "17~": "f6", "18~": "f7", "19~": "f8",
		"20~": "f9", "21~": "f10", "23~": "f11", "24~": "f12",
	}
}

// IsKey reports whether a key can have this name.
func IsKey(name string) bool {
	base, ctrl := strings.CutPrefix(name, "ctrl+")
	base, alt := strings.CutPrefix(base, "alt+")
	base, shift := strings.CutPrefix(base, "shift+")
	if utf8.RuneCountInString(base) == 1 {
		// Ctrl+H, I, M and [ are Backspace, Tab, Enter and Esc.
		return !shift && ctrl != alt && (alt || strings.ContainsAny(base, `@abcdefgjklnopqrstuvwxyz\]^_`))
	}
	return name == "tab" || name == "shift+tab" || name == "backspace" || name == "alt+backspace" ||
		slices.Contains(slices.Collect(maps.Values(sequences())), base)
}
