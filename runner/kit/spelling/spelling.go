// Package spelling checks the letters of a name, finds the name that was
// probably meant, and writes plurals.
package spelling

import (
	"fmt"
	"strings"
)

// Nearest returns the name that is fewest edits from word, letter case aside.
// The first of equals wins. With no names it returns "".
func Nearest(word string, names []string) string {
	const longest = 64 // no name is longer, and the cost grows with the length
	word = strings.ToLower(word[:min(len(word), longest)])
	nearest := ""
	least := 0
	for _, name := range names {
		if edits := distance(word, strings.ToLower(name)); nearest == "" || edits < least {
			nearest = name
			least = edits
		}
	}
	return nearest
}

// IsSlip reports whether word is at most one edit from name, letter case aside.
func IsSlip(word, name string) bool {
	return len(word) <= len(name)+1 && distance(strings.ToLower(word), strings.ToLower(name)) <= 1
}

// Unknown is the error for a word that is none of the names.
func Unknown(what, word string, names []string) error { return unknown(what, word, names, 20) }

// UnknownKey is [Unknown] for the keys of one kind of file, which are always worth listing.
func UnknownKey(key string, keys []string) error { return unknown("key", key, keys, len(keys)) }

func unknown(what, word string, names []string, mostListed int) error {
	nearest := Nearest(word, names)
	// A far guess misleads, where a short list tells all.
	if far := distance(strings.ToLower(word), strings.ToLower(nearest)) > len(nearest)/2; far && len(names) <= mostListed {
		return fmt.Errorf("unknown %s %q; use one of %s", what, word, strings.Join(names, ", "))
	}
	return fmt.Errorf("unknown %s %q; did you mean %q?", what, word, nearest)
}

// distance counts insertions, deletions, changes and swaps of neighbours.
func distance(a, b string) int {
	edits := make([][]int, len(a)+1)
	for i := range edits {
		edits[i] = make([]int, len(b)+1)
		for j := range edits[i] {
			switch {
			case i == 0 || j == 0:
				edits[i][j] = i + j
			case a[i-1] == b[j-1]:
				edits[i][j] = edits[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				edits[i][j] = 1 + min(edits[i-2][j-2], edits[i-1][j], edits[i][j-1])
			default:
				edits[i][j] = 1 + min(edits[i-1][j-1], edits[i-1][j], edits[i][j-1])
			}
		}
	}
	return edits[len(a)][len(b)]
}
