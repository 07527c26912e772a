package terminal

import (
	"testing"
)

func FuzzKeys(f *testing.F) {
	f.Add([]byte("é\x1b[1;5A\x1b[200~a\r\nb\x1b[201~\x1bOH\x1b"), uint8(4))
	f.Fuzz(func(t *testing.T, input []byte, cut uint8) {
		var d Decoder
		at := min(int(cut), len(input))
		if keys := append(d.Decode(input[:at]), d.Decode(input[at:])...); len(keys) > len(input) {
			t.Errorf("%q makes more keys than it has bytes: %+v", input, keys)
		}
	})
}
