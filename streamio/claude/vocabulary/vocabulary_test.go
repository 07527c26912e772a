package vocabulary

import "testing"

func TestArgumentsGoToClaudesFormAndBack(t *testing.T) {
	for _, c := range []struct{ tool, args, input, back string }{
		{"run_shell_command", `{"command":"a<b","timeout_seconds":1.5}`, `{"command":"a<b","timeout":1500}`, ""},
		{"read_file", `{"path":"/w/a","start_line":3,"end_line":7}`, `{"file_path":"/w/a","offset":3,"limit":5}`, ""},
		{"todo", `{"tasks":[{"content":"a","status":"done"}]}`, `{"todos":[{"content":"a","status":"completed","activeForm":"a"}]}`, `{"tasks":[{"content":"a","status":"done","activeForm":"a"}]}`},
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
