package transport

import (
	"bytes"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestEachAttemptReadsTheWholeBody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all [][]byte
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, bufferBytes), 0, 6).Draw(t, "sizes") {
			all = append(all, bytes.Repeat([]byte{byte(i)}, size))
		}
		want := bytes.Join(all, nil)
		open := bodyOf(all)
		for range 2 {
			body, _ := open()
			if err := iotest.TestReader(body, want); err != nil {
				t.Fatal(err)
			}
		}
	})
}
