package runs

import (
	"bytes"
	"testing"
)

// However a day's file is damaged, a whole line after the damage is listed, and no run twice.
func FuzzDay(f *testing.F) {
	f.Add([]byte(`{"id":"a","session_id":"s","status":"success","cost_usd":0.5,"covers":true}` + "\n" + `{"session_id":"s","status":"error","amends":true}`))
	f.Add([]byte(`{"id":"a","status":"killed"}` + "\n" + `{"id":"a","status":"success","updated":"2027-01-02T03:04:05Z"}` + "\n" + `{"id":"half`))
	f.Fuzz(func(t *testing.T, text []byte) {
		l := newListing(Store{}, 0)
		l.readDay(append(bytes.Clone(text), "\n"+`{"id":"last","status":"success"}`+"\n"...))
		if l.byID["last"] == nil || len(l.runs) != len(l.byID) {
			t.Fatalf("%d runs with %d ids, and the last is %v", len(l.runs), len(l.byID), l.byID["last"])
		}
	})
}

func TestARepositorysNameHoldsNoCredentials(t *testing.T) {
	for address, want := range map[string]string{
		"https://bot:p@ss@git.example.com/acme/shop.git": "git.example.com/acme/shop",
		"git@example.com:acme/shop.git":                  "example.com:acme/shop",
		"":                                               "",
	} {
		if got := NameOf(address); got != want {
			t.Errorf("%s is named %q, want %q", address, got, want)
		}
	}
}
