package prompts

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPlaceholders(t *testing.T) {
	for _, c := range [][3]string{
		{"#$1: $2.", `7 'a b'`, "#7: a b."},
		{"$1 [$2]", "it's", "it's []"},
		{"$1", "7 and\nmore", "7\n\nand\nmore"},
		{"$10, $2.50, $HOME and $", "", "$10, $2.50, $HOME and $"},
		{"$ARGUMENTS[1] of $ARGUMENTS", "$1 b", "b of $1 b"},
	} {
		if got, _ := (&Prompt{body: c[0]}).Expand(c[1]); got != c[2] {
			t.Errorf("%q with %q gave %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestNoArgumentIsLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.SampledFrom([]string{"plain", "$1", "$2 $1", "$ARGUMENTS", "$1 $ARGUMENTS"}).Draw(t, "body")
		words := rapid.SliceOfN(rapid.StringMatching(`[a-zé$1-9]{1,6}`), 0, 14).Draw(t, "words")
		got, _ := (&Prompt{body: body}).Expand(strings.Join(words, " "))
		for _, word := range words {
			if !strings.Contains(got, word) {
				t.Fatalf("%q is not in %q", word, got)
			}
		}
	})
}
