package credential

import (
	"maps"
	"strings"
	"testing"
)

// A profile takes nothing from another, and reads the same with CRLF.
func FuzzProfile(f *testing.F) {
	f.Add("[profile  'a'] ; b\nRegion = us-east-1 # c\ns3 =\n  region = d\ncredential_process = e #f\n[b]\nregion=g")
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) map[string]string {
			p := Profile{name: "a"}
			p.read(text)
			return p.keys
		}
		if want, got := read(text), read(strings.ReplaceAll(text+"\n[other]\nregion = x\n", "\n", "\r\n")); !maps.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
