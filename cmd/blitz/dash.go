package main

import (
	"slices"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"
)

// shieldText keeps the parser from reading text that begins with a dash, such as a
// Markdown list, as a flag. It puts a space first, which a prompt loses again.
//
// A flag that was quoted together with its value stays an error: as a part of the
// prompt, "--max-cost-usd 1" would cap nothing.
func shieldText(args []string, flags []*kong.Flag) ([]string, error) {
	shielded := slices.Clone(args)
	for i, arg := range args {
		if arg == "--" {
			break
		}
		space := strings.IndexFunc(arg, unicode.IsSpace)
		if !strings.HasPrefix(arg, "-") || space < 0 {
			continue
		}
		word := arg[:space]
		before := findFlag(flags, args[i-1])
		name, _, joined := strings.Cut(word, "=")
		switch {
		case before != nil && before.Name == "prompt":
		case findFlag(flags, word) != nil:
			return args, usageError("%.60q begins with the flag %s; give the flag and its value as two arguments, or put -- before a prompt", arg, word)
		case joined && findFlag(flags, name) != nil, findFlag(flags, word[:min(len(word), 2)]) != nil:
			continue // The value is joined to its flag.
		case strings.Trim(word, "-") != "" && hasOtherPrompt(args, i, flags):
			continue // More likely a misspelt flag, which the parser will name.
		}
		shielded[i] = " " + arg
	}
	return shielded, nil
}

func findFlag(flags []*kong.Flag, written string) *kong.Flag {
	for _, flag := range flags {
		if written == "--"+flag.Name || flag.Short != 0 && written == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}

// hasOtherPrompt reports whether any argument but the one at skip is a prompt, or a word of one.
func hasOtherPrompt(args []string, skip int, flags []*kong.Flag) bool {
	for i := 1; i < len(args); i++ {
		before := findFlag(flags, args[i-1])
		isValue := before != nil && !before.IsBool() && before.Name != "prompt"
		if i != skip && !isValue && !strings.HasPrefix(args[i], "-") {
			return true
		}
	}
	return false
}
