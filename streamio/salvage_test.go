package streamio

import (
	"strings"
	"testing"

	"github.com/goccy/go-json"
)

// A prompt's id is found whatever its text holds, and wherever the line is cut after it.
func FuzzSalvage(f *testing.F) {
	f.Add(`p"1`, `\", "id": "other", "type": "x"}`, uint(3))
	f.Fuzz(func(t *testing.T, id, text string, cut uint) {
		id = strings.ToValidUTF8(id[:min(len(id), 100)], "")
		quotedID, _ := json.Marshal(id)
		quotedText, _ := json.Marshal(text)
		tail := `, "more": {"id": ` + string(quotedText) + `}}`
		line := `{"text": ` + string(quotedText) + `, "type": "user", "id": ` + string(quotedID) + tail[:cut%uint(len(tail))]
		if bad := salvage(&LineError{}, []byte(line)); !bad.Prompt || bad.ID != id {
			t.Errorf("%s gave %+v", line, bad)
		}
	})
}
