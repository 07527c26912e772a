// Package completion completes a command line from its kong grammar.
//
// A shell's script only hands the words back to Blitz, so it never goes out of
// date. Where there is no candidate, the shell completes the names of files.
package completion

import (
	"embed"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

//go:embed blitz.bash blitz.zsh blitz.fish
var scripts embed.FS

// Script returns the script for bash, zsh or fish.
func Script(shell string) ([]byte, error) { return scripts.ReadFile("blitz." + shell) }

// Candidates returns what the last of the words may become. Flags that come
// before any command are those of the implied one.
func Candidates(root *kong.Node, implied string, words []string) []string {
	word := words[len(words)-1]
	node := root
	var open *kong.Flag // the flag whose value is next
	arguments := 0
	for i, before := range words[:len(words)-1] {
		if i == 0 && strings.HasPrefix(before, "-") {
			node = child(root, implied)
		}
		switch {
		case before == "--":
			return nil
		case before == "=": // bash makes three words of --flag=value
		case open != nil:
			open = nil
		case strings.HasPrefix(before, "-"):
			open = takingValue(node, before)
		case child(node, before) != nil && arguments == 0:
			node = child(node, before)
		default:
			arguments++
		}
	}
	if len(words) == 1 && strings.HasPrefix(word, "-") {
		node = child(root, implied)
	}
	all := offered(node, open, arguments, word)
	if word == "=" {
		return all
	}
	return slices.DeleteFunc(all, func(candidate string) bool { return !strings.HasPrefix(candidate, word) })
}

func offered(node *kong.Node, open *kong.Flag, arguments int, word string) (all []string) {
	switch name, _, joined := strings.Cut(word, "="); {
	case open != nil:
		return choices(open.Value)
	case joined && takingValue(node, name) != nil:
		for _, choice := range choices(takingValue(node, name).Value) {
			all = append(all, name+"="+choice)
		}
	case strings.HasPrefix(word, "-"):
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			all = append(all, "--"+flag.Name)
		}
	case arguments < len(node.Positional):
		return choices(node.Positional[arguments])
	case arguments == 0:
		for _, command := range node.Children {
			if !command.Hidden {
				all = append(all, command.Name)
			}
		}
	}
	return all
}

func child(node *kong.Node, name string) *kong.Node {
	for _, command := range node.Children {
		if command.Name == name || slices.Contains(command.Aliases, name) {
			return command
		}
	}
	return nil
}

func takingValue(node *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(node.AllFlags(false)...) {
		if (word == "--"+flag.Name || word == "-"+string(flag.Short)) && !flag.IsBool() && !flag.IsCounter() {
			return flag
		}
	}
	return nil
}

// choices reads kong's enum tag, and the choices tag of a flag that takes other
// spellings too.
func choices(value *kong.Value) []string {
	return strings.FieldsFunc(value.Enum+","+value.Tag.Get("choices"), func(r rune) bool { return r == ',' })
}
