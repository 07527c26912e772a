package streamio_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// A length of time agrees with Go's own form, reads back as it is written, and
// never rounds to the zero that means no limit.
func FuzzDuration(f *testing.F) {
	for _, text := range []string{"90", " 1H30m ", "1.5d", "1e3", "-1", "NaN", "1e300", "1e-12"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var d, again streamio.Duration
		err := d.UnmarshalText([]byte(text))
		if want, bad := time.ParseDuration(text); bad == nil && want > 0 && (err != nil || time.Duration(d) != want) {
			t.Errorf("%q is %v, %v; want %v", text, d, err, want)
		}
		if err != nil {
			return
		}
		if seconds, _ := strconv.ParseFloat(strings.TrimSpace(text), 64); d < 0 || seconds < 0 || seconds > 0 && d == 0 {
			t.Errorf("%q is %v", text, d)
		}
		if err := again.UnmarshalText([]byte(d.String())); err != nil || again != d {
			t.Errorf("%v reads back as %v, %v", d, again, err)
		}
	})
}
