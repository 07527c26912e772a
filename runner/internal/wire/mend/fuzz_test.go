package mend

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/blitz-runner/blitz/runner/model/transport"
)

// A request stays JSON, whatever is learned and whatever a tool's schema holds.
func FuzzApply(f *testing.F) {
	f.Add(^uint64(0), `{"type": "object", "properties": {"a": {"anyOf": [{"$ref": "#"}, true], "pattern": "a", "cache_control": null}}}`)
	f.Fuzz(func(t *testing.T, learned uint64, schema string) {
		if !json.Valid([]byte(schema)) {
			return
		}
		body := `{"messages": [{"role": "user", "content": "Go."}], "tools": [{"name": "a", "input_schema": ` + schema + `},
			{"type": "function", "function": {"name": "b", "parameters": ` + schema + `}}]}`
		mended := bytes.Join(Learned(learned).Apply(transport.Request{Body: [][]byte{[]byte(body)}}).Body, nil)
		if !json.Valid(mended) || !bytes.Contains(mended, []byte("Go.")) {
			t.Errorf("the request became %s", mended)
		}
	})
}
