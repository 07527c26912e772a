package ext

import (
	"slices"
	"strings"
	"testing"
)

// Arguments without quotes are split at their spaces, and no others gain text.
func FuzzWords(f *testing.F) {
	f.Add(`a "b c" it's 'd e' “f g” "`)
	f.Add("1 2 3 4 5 6 7 8 9 10\t11\n12")
	f.Add(" 0")
	f.Fuzz(func(t *testing.T, args string) {
		words := Words(args)
		if !strings.ContainsAny(args, "\"'“”‘’„") && !slices.Equal(words, strings.Fields(args)) {
			t.Errorf("the words are %q", words)
		}
		if len(strings.Join(words, "")) > len(args) {
			t.Errorf("the words %q are longer than the arguments", words)
		}
	})
}
