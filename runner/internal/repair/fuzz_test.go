package repair

import (
	"bytes"
	"testing"

	"github.com/blitz-runner/blitz/runner/tool"
)

// A repaired call meets the schema, and needs no further repair.
func FuzzFit(f *testing.F) {
	f.Add(`{'file_path': 'a', limit: "7", "mode": "FAST", "edits": "[{\"old\": 1}]",}`)
	f.Add("```json\n{\"arguments\": {\"path\": [\"a\"], \"tags\": \"b\", \"all\": \"true\", \"limit\": null}}\n```")
	repairer, err := New(tool.New("edit", "", `{"type": "object", "required": ["path"], "properties": {
		"path": {"type": "string"}, "limit": {"type": "integer"}, "all": {"type": "boolean"}, "mode": {"enum": ["fast", "slow"]},
		"tags": {"type": "array", "items": {"type": "string"}},
		"edits": {"type": "array", "items": {"type": "object", "properties": {"old": {"type": "string"}}}}}}`,
		func(struct{}) (*tool.Action, error) { return nil, nil }))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, args string) {
		fitted, err := repairer.Fit([]byte(args))
		if err != nil {
			return
		}
		if err := repairer.schema.Validate(fitted); err != nil {
			t.Fatalf("%s does not fit: %v", fitted, err)
		}
		if again, err := repairer.Fit(fitted); err != nil || !bytes.Equal(again, fitted) {
			t.Errorf("%s became %s: %v", fitted, again, err)
		}
	})
}
