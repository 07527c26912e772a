package secret

import "strings"

type class uint8

const (
	symbol class = iota
	digit
	capital
	small
)

func classOf(c byte) class {
	switch {
	case c >= 'a' && c <= 'z':
		return small
	case c >= 'A' && c <= 'Z':
		return capital
	case c >= '0' && c <= '9':
		return digit
	}
	return symbol
}

// IsAlnum reports whether a byte is an ASCII letter or digit.
func IsAlnum(c byte) bool { return classOf(c) != symbol }

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// Span measures the letters, digits and other given bytes that text starts
// with, up to a limit, and reports whether they may go on after it.
func Span(text, others string, limit int) (length int, open bool) {
	for length < len(text) && length < limit && (IsAlnum(text[length]) || strings.IndexByte(others, text[length]) >= 0) {
		length++
	}
	return length, length == len(text)
}

// classChanges counts how often a value changes between digits, capitals and
// small letters. In a generated one that is about every other character.
func classChanges(value string) (changes int) {
	was := symbol
	for i := range len(value) {
		now := classOf(value[i])
		startsWord := was == capital && now == small
		if was != now && was != symbol && now != symbol && !startsWord {
			changes++
		}
		was = now
	}
	return changes
}

func countClasses(value string) (counts [small + 1]int) {
	for i := range len(value) {
		counts[classOf(value[i])]++
	}
	return counts
}

// looksRandom tells a generated value from an identifier or a path.
func looksRandom(value string) bool {
	if len(value) < shortestRandom {
		return false
	}
	counts := countClasses(value)
	changes := classChanges(value)
	// Symbols part the words of a name, and are no evidence either way.
	letters := len(value) - counts[symbol]
	switch {
	case changes < 3:
		return false
	case letters >= 28:
		return changes*5 >= letters
	case counts[capital] > 0 && counts[small]*10 > len(value)*7:
		return false // camelCase
	case counts[digit] > 0:
		return changes*4 >= letters
	}
	return changes*10 >= letters*3
}

// mixesCases is a weaker sign than [looksRandom], for a value that can be no
// identifier: it has more capitals than words have, and is not all capitals.
func mixesCases(value string) bool {
	counts := countClasses(value)
	return len(value) >= shortestRandom && counts[capital]*4 >= len(value) && counts[small]*6 >= len(value) && classChanges(value) >= 2
}

// isMadeUp recognises the values that examples and tests have in a credential's place.
func isMadeUp(value string) bool {
	lower := strings.ToLower(value)
	for _, sign := range [...]string{
		"example", "dummy", "sample", "placeholder", "redacted", "changeme", "notreal", "fake-", "fake_", "your-", "your_",
		"xxxxxx", "00000000", "1234567", "abcdefg", "a1b2c3",
	} {
		if strings.Contains(lower, sign) {
			return true
		}
	}
	return false
}
