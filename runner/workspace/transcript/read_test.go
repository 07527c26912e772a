package transcript

import (
	"os"
	"testing"
)

// No file, however damaged, makes reading or exporting a session panic.
func FuzzParse(f *testing.F) {
	fixture, err := os.ReadFile("../../../cmd/blitz/e2e/sessions/testdata/format-1.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(fixture)
	f.Fuzz(func(t *testing.T, data []byte) {
		history, err := parse("log", data)
		if err != nil {
			return
		}
		history.State.Details()
		history.Runs()
		history.Export(false, func(text string) string { return text })
		if _, err := parse("log", history.raw); err != nil {
			t.Fatalf("what was read does not read again: %v", err)
		}
	})
}
