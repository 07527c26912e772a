package secret

import (
	"cmp"
	"slices"
	"strings"
)

// Found is a credential in a text.
type Found struct {
	// Kind says what it is, such as "GitHub token".
	Kind       string
	Start, End int
	// Weak marks a URL's password that a person chose, as for a test's database.
	Weak bool
}

// inWord is true of the bytes that an issuer's token is made of.
var inWord = [256]bool{
	'-': true, '.': true, '/': true, '_': true,
	'0': true, '1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true, '9': true,
	'A': true, 'B': true, 'C': true, 'D': true, 'E': true, 'F': true, 'G': true, 'H': true, 'I': true, 'J': true, 'K': true, 'L': true, 'M': true,
	'N': true, 'O': true, 'P': true, 'Q': true, 'R': true, 'S': true, 'T': true, 'U': true, 'V': true, 'W': true, 'X': true, 'Y': true, 'Z': true,
	'a': true, 'b': true, 'c': true, 'd': true, 'e': true, 'f': true, 'g': true, 'h': true, 'i': true, 'j': true, 'k': true, 'l': true, 'm': true,
	'n': true, 'o': true, 'p': true, 'q': true, 'r': true, 's': true, 't': true, 'u': true, 'v': true, 'w': true, 'x': true, 'y': true, 'z': true,
}

// Find returns what has a credential's form in a text, in order and without
// overlaps. It needs no whole lines and no file's syntax, so it works as well on
// a diff, a search's hits and numbered lines. Its time is linear in the text.
func Find(text string) []Found {
	found := privateKeys(text)
	found = appendInLongWords(found, text)
	for _, separator := range []byte(":=>") {
		found = appendAssigned(found, text, separator)
	}
	return merge(found)
}

// appendInLongWords looks only at words as long as a token, and so skips most bytes unread.
func appendInLongWords(found []Found, text string) []Found {
	for start := 0; start+shortestToken <= len(text); {
		gap := start + shortestToken - 1
		for gap >= start && inWord[text[gap]] {
			gap--
		}
		if gap >= start {
			start = gap + 1
			continue
		}
		end := start + shortestToken
		for end < len(text) && inWord[text[end]] {
			end++
		}
		for at := start; at+shortestToken <= end; at++ {
			followsSpace := at == start && at > 0 && text[at-1] == ' '
			if !followsSpace && (issuers[text[at]] == nil || !StartsWord(text[:at]) || tokenAt(text[at:]).Kind == "") {
				continue
			}
			var length int
			found, length = appendAt(found, text, at)
			at += max(length-1, 0)
			end = max(end, at)
		}
		start = end + 1
	}
	return found
}

// appendAssigned looks at the values that follow a separator.
func appendAssigned(found []Found, text string, separator byte) []Found {
	for at := 0; ; {
		next := strings.IndexByte(text[at:], separator)
		if next < 0 {
			return found
		}
		at += next + 1
		if !mayEndName(text[:at-1]) {
			continue
		}
		for at < len(text) && isPadding(text[at]) {
			at++
		}
		for _, scheme := range [...]string{"Bearer ", "Basic "} {
			if strings.HasPrefix(text[at:], scheme) {
				at += len(scheme)
			}
		}
		if mayStartValue(text[at:]) {
			var length int
			found, length = appendAt(found, text, at)
			at += length
		}
	}
}

// mayEndName spares most operators a closer look.
func mayEndName(text string) bool {
	text = trimPadding(strings.TrimSuffix(strings.TrimSuffix(text, ":"), "="))
	return text != "" && (IsAlnum(text[len(text)-1]) || strings.IndexByte("]}/", text[len(text)-1]) >= 0)
}

// mayStartValue spares most expressions a closer look: no credential is short, or has a space.
func mayStartValue(text string) bool {
	if len(text) < shortest {
		return false
	}
	for i := range shortest {
		if text[i] <= ' ' {
			return false
		}
	}
	return true
}

// appendAt adds the credential that starts at a place, and returns how much text it has dealt with.
func appendAt(found []Found, text string, at int) (_ []Found, length int) {
	match := At(text[max(at-LookBehind, 0):at], text[at:])
	if match.Kind == "" {
		return found, 0
	}
	if match.Length > maxValueBytes/2 { // At may have stopped at its bound.
		rest, _ := Span(text[at+match.Length:], "+/=_-.", len(text))
		match.Length += rest
	}
	value := text[at : at+match.Length]
	isPassword := match.Kind == "password"
	// An identifier can start as a token does, but then goes on in words.
	isWords := !isPassword && !hasDigit(value) && countClasses(value)[capital]*5 < len(value)
	if isWords || isMadeUp(value) {
		return found, match.Length
	}
	return append(found, Found{Kind: match.Kind, Start: at, End: at + match.Length, Weak: isPassword && !looksRandom(value)}), match.Length
}

// StartsWord reports whether a word can start after a text. It takes an escape
// such as \n for the space that it stands for.
func StartsWord(before string) bool {
	n := len(before)
	switch {
	case n == 0:
		return true
	case n > 1 && before[n-2] == '\\' && strings.IndexByte("nrt", before[n-1]) >= 0:
		return true
	}
	return !IsAlnum(before[n-1]) && before[n-1] != '\\'
}

// merge sorts finds, and joins those that overlap, so that no part of either shows.
func merge(found []Found) []Found {
	slices.SortStableFunc(found, func(a, b Found) int { return cmp.Compare(a.Start, b.Start) })
	merged := found[:0]
	for _, next := range found {
		last := len(merged) - 1
		if last < 0 || next.Start >= merged[last].End {
			merged = append(merged, next)
			continue
		}
		merged[last].End = max(merged[last].End, next.End)
		merged[last].Weak = merged[last].Weak && next.Weak
	}
	return merged
}
