package tool

import (
	"encoding/json"
	"strings"
)

// Aliases are what other agents call a tool and its arguments. A model that was
// trained on them is understood, and no request pays for them. Letter case, _
// and - never matter, so oldString needs no alias beside old_string.
type Aliases struct {
	// Names are other names of the tool.
	Names []string
	// Args maps other names of arguments to the tool's own, at any depth.
	Args map[string]string
	// Convert has the arguments that differ by more than their name, by that name.
	Convert map[string]Conversion
	// Words maps other words for an enum's values to the tool's own.
	Words map[string]string
	// Comments are arguments that only describe a call, and ask for nothing.
	// They stay in the call, though the tool does not read them.
	Comments []string
}

// A Conversion returns the argument that takes another's place. With the name
// "", the other stays as it is.
type Conversion func(Args) (name string, value any)

// Args are a call's arguments, for a [Conversion].
type Args map[string]json.RawMessage

// Text returns an argument that is a string, or "".
func (a Args) Text(name string) (text string) {
	_ = json.Unmarshal(a[name], &text) // Anything else counts as absent.
	return text
}

// Number returns an argument that is a number, in quotes or not.
func (a Args) Number(name string) (number float64, ok bool) {
	text := strings.Trim(string(a[name]), `"`)
	if text == "null" || json.Unmarshal([]byte(text), &number) != nil {
		return 0, false
	}
	return number, true
}

// WithAliases returns the tool with Aliases set.
func (t Tool) WithAliases(aliases Aliases) Tool {
	t.Aliases = aliases
	return t
}
