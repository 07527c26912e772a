package mcp

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestOnlyAStructuredResultsNumbersAreMarkedAndAllComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type result struct {
			Text       string `json:"text"`
			Structured any    `json:"structuredContent"`
			Size       int64  `json:"size"`
		}
		texts := rapid.StringMatching(`(structuredContent|["\\:{\]]|1234567890123456789)*`)
		sent, _ := json.Marshal(result{
			Text:       texts.Draw(t, "text"),
			Structured: rapid.MapOf(texts, rapid.SliceOf(rapid.Int64())).Draw(t, "structured"),
			Size:       rapid.Int64().Draw(t, "size"),
		})
		marked, _ := io.ReadAll(&markedBody{ReadCloser: io.NopCloser(iotest.OneByteReader(strings.NewReader(string(sent))))})
		var got result
		if err := json.Unmarshal(marked, &got); err != nil {
			t.Fatal(err)
		}
		restoreNumbers(got.Structured)
		if again, _ := json.Marshal(got); string(again) != string(sent) || string(markNumbers(sent)) != string(marked) {
			t.Fatalf("%s became %s", sent, again)
		}
	})
}
