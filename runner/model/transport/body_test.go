package transport

import (
	"bytes"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestEachAttemptReadsTheWholeBody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "pieces")
		want, open := bytes.Join(all, nil), bodyOf(all)
		for range 2 {
			body, _ := open()
			if err := iotest.TestReader(body, want); err != nil {
				t.Fatal(err)
			}
		}
	})
}
