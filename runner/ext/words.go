package ext

import (
	"strings"
	"unicode"
)

// Words splits a command's arguments as for $1 to $9, however many they are.
func Words(args string) (all []string) {
	args = strings.TrimSpace(args)
	for {
		words, rests := CutWords(args)
		if len(words) == 0 {
			return all
		}
		all = append(all, words...)
		args = rests[len(words)]
	}
}

// CutWords returns the first words, of which quotes keep several together, and
// what is left after none of them, one, two and so on.
func CutWords(args string) (words, rests []string) {
	const most = 10
	for rests = []string{args}; args != "" && len(words) < most; {
		word, rest, quoted := strings.Cut(args[1:], args[:1])
		if !quoted || (args[0] != '"' && args[0] != '\'') {
			end := strings.IndexFunc(args, unicode.IsSpace)
			if end < 0 {
				end = len(args)
			}
			word = args[:end]
			rest = args[end:]
		}
		args = strings.TrimSpace(rest)
		words = append(words, word)
		rests = append(rests, args)
	}
	return words, rests
}
