package option

import (
	"cmp"
	"regexp"
	"strings"
)

// A Spelling is how one front end's users write options. An error knows an option
// by its flag, without the dashes, and asks for the words. The zero Spelling is
// that of the command line.
type Spelling struct {
	// Run has the names for a whole run, and Prompt those of one prompt's limits.
	Run    map[string]string
	Prompt map[string]string
	// NoFlags says that these users have only the options in Run.
	NoFlags bool
}

// Offers reports whether these users can set an option.
func (s Spelling) Offers(flag string) bool { return !s.NoFlags || s.Run[flag] != "" }

// IfOffered names a further option after some words, or is empty if these users lack it.
func (s Spelling) IfOffered(words, flag string) string {
	if !s.Offers(flag) {
		return ""
	}
	return words + s.Of(flag)
}

// Respell renames the flags in an error from a part that knows no front end. It leaves
// alone what may be someone's command or its output: quotes, and all after the first line.
func (s Spelling) Respell(text string) string {
	if len(s.Run) == 0 {
		return text
	}
	first, _, _ := strings.Cut(text, "\n")
	quoteOrFlag := regexp.MustCompile("`[^`]*`" + `|"(?:[^"\\]|\\.)*"|\B--[a-z][a-z-]*`)
	respelled := quoteOrFlag.ReplaceAllStringFunc(first, func(found string) string {
		return cmp.Or(s.Run[strings.TrimPrefix(found, "--")], found)
	})
	return respelled + text[len(first):]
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
