package option

import (
	"cmp"
	"strings"
)

// A Spelling is how one front end's users write options. An error knows an option
// by its flag, without the dashes, and asks for the words. The zero Spelling is
// that of the command line.
type Spelling struct {
	// Run has the names for a whole run, and Prompt those of one prompt's limits.
	Run    map[string]string
	Prompt map[string]string
}

// Of names an option: "--max-turns".
func (s Spelling) Of(flag string) string { return cmp.Or(s.Run[flag], "--"+flag) }

// With names an option and a value for it: "--expose .env".
func (s Spelling) With(flag, value string) string {
	if name := s.Run[flag]; name != "" {
		return name + ": " + value
	}
	return "--" + flag + " " + value
}

// OfPrompt names one of a prompt's own limits.
func (s Spelling) OfPrompt(flag string) string {
	return cmp.Or(s.Prompt[flag], "limits."+strings.ReplaceAll(flag, "-", "_")+" in the user line")
}

// Names returns, by flag, the options' spellings in a front end between two texts.
func (l List) Names(front FrontEnd, before, after string) map[string]string {
	names := map[string]string{}
	for _, o := range l {
		names[o.Spelling(Flag)] = before + o.Spelling(front) + after
	}
	return names
}
