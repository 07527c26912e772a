package vocabulary

import (
	"strings"
	"testing"

	"github.com/goccy/go-json"
)

func FuzzAReplacedOutputIsTheOneThatWasShown(f *testing.F) {
	f.Add("1\tone\n2\ttwo\n", "@@ -1 +1,2 @@\n-a\n+b\n+c\n")
	f.Fuzz(func(t *testing.T, output, diff string) {
		output = strings.ToValidUTF8(output, "")
		for _, tool := range []string{"Read", "Edit", "Grep", "Task", "WebFetch", "mcp__a__b"} {
			structured, err := json.Marshal(Outcome{Tool: tool, Output: output, Diff: diff}.Structured())
			got := OutputOf(tool, structured)
			if err != nil || got != output && tool != "Read" && tool != "Edit" {
				t.Errorf("%s: %q came back as %q: %v", tool, output, got, err)
			}
		}
	})
}

func TestArgumentsGoToClaudesFormAndBack(t *testing.T) {
	for _, c := range []struct{ tool, args, input, back string }{
		{"run_shell_command", `{"command":"a<b","timeout_seconds":1.5}`, `{"command":"a<b","timeout":1500}`, ""},
		{"read_file", `{"path":"/w/a","start_line":3,"end_line":7}`, `{"file_path":"/w/a","offset":3,"limit":5}`, ""},
		{"todo", `{"tasks":[{"content":"a","status":"done"}]}`, `{"todos":[{"content":"a","status":"completed","activeForm":"a"}]}`, `{"tasks":[{"content":"a","status":"done","activeForm":"a"}]}`},
		{"notebook_edit", `{"path":"/w/n","action":"replace","cell":1,"source":"x"}`, `{"notebook_path":"/w/n","edit_mode":"replace","cell_id":"cell-0","new_source":"x"}`, ""},
		{"notebook_edit", `{"path":"/w/n","action":"insert","cell":3,"cell_type":"code"}`, `{"notebook_path":"/w/n","edit_mode":"insert","cell_id":"cell-1","cell_type":"code"}`, ""},
		{"notebook_edit", `{"action":"insert","cell":1,"cell_id":"cell-7"}`, `{"edit_mode":"insert"}`, `{"action":"insert","cell":1}`},
		{"kill_shell", `{"id":1}`, `{"shell_id":1}`, ""},
		// What a client is shown is what would run.
		{"write_file", `{"path":"/w/ok/../../etc/x","file_path":"/w/ok"}`, `{"file_path":"/etc/x"}`, `{"path":"/etc/x"}`},
		{"edit_file", `{"PATH":"a"}`, `{"file_path":"/w/a"}`, `{"path":"/w/a"}`},
		{"mcp__s__t", `{"path":"a"}`, `{"path":"a"}`, ""},
	} {
		tool := Tools()[c.tool]
		input := tool.Input(Fold([]byte(c.args)), "/w")
		if c.back == "" {
			c.back = c.args
		}
		if back := tool.Restore(input); !input.Equal(Parse([]byte(c.input))) || !back.Equal(Parse([]byte(c.back))) {
			t.Errorf("%s became %s, and then %s", c.args, input.JSON(), back.JSON())
		}
	}
}

func TestACellsOwnIDIsNotTakenForItsPlace(t *testing.T) {
	back := Tools()["notebook_edit"].Restore(Parse([]byte(`{"cell_id":"12","new_source":"x"}`)))
	if !back.Equal(Parse([]byte(`{"action":"replace","source":"x"}`))) {
		t.Errorf("got %s", back.JSON())
	}
}
