package script_test

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/script"
)

// A reply that is recorded replays as it was.
func FuzzReplay(f *testing.F) {
	f.Add(`{"text":"é<\u2028","stop":"truncated","calls":[{"name":"grep","args":{"a": [1.0,"<"]}},{"name":"b","args":"{\"cut"},{"name":"c"}]}`)
	f.Fuzz(func(t *testing.T, content string) {
		s, err := load(t, content)
		if err != nil {
			return
		}
		first, err := ask(t, s)
		if err != nil { // It expects a message.
			return
		}
		path := filepath.Join(t.TempDir(), "recorded.jsonl")
		recorder, _ := script.Record(path)
		recorder.Add(&model.Request{}, first)
		recorder.Close()
		if s, err = script.Load(path); err != nil {
			t.Fatal(err)
		}
		again, _ := ask(t, s)
		for i, call := range again.Message.Calls() {
			if was := first.Message.Calls()[i]; call.Name != was.Name || call.Malformed != was.Malformed || !reflect.DeepEqual(call.Args, was.Args) {
				t.Errorf("%s %q became %s %q", was.Args, was.Malformed, call.Args, call.Malformed)
			}
		}
		if again.Message.Text() != first.Message.Text() || again.Stop != first.Stop || len(again.Message.Blocks) != len(first.Message.Blocks) {
			t.Errorf("%+v became %+v", first.Message, again.Message)
		}
	})
}
