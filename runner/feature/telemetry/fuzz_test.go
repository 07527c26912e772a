package telemetry

import (
	"net/url"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// A list of headers gives back the value that was escaped in it, whatever comes before.
func FuzzPairs(f *testing.F) {
	f.Add("a=1, b = x%20y,", "Bearer a,b=c%")
	f.Fuzz(func(t *testing.T, before, value string) {
		escaped := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		pairs := map[string]string{}
		err := variables(env.List{"LIST=" + before + ",key=" + escaped}).pairs("LIST", pairs)
		if err == nil && pairs["key"] != value || err != nil && before == "" {
			t.Errorf("got %q: %v", pairs, err)
		}
	})
}
