package transport

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// A provider's error becomes one short line of valid text.
func FuzzAPIError(f *testing.F) {
	f.Add(`[{"error":{"code":429,"message":"a\nb","details":[{"retryDelay":"3s"}],"metadata":{"raw":"é"}}}]`)
	f.Add("<html>\xff" + strings.Repeat("é", 400))
	f.Fuzz(func(t *testing.T, body string) {
		e := ParseError([]byte(body))
		if text := e.Error(); text == "" || len(text) > maxWords+len("…") || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\n") || e.status != 0 && e.status/100 != 4 && e.status/100 != 5 {
			t.Errorf("got %+v", e)
		}
	})
}
