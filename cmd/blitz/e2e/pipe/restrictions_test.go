package pipe_test

import (
	"fmt"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestARefusedPromptGetsItsResultWhileTheInputIsOpen(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Say("Done."))
	live := p.Drive()
	for field, want := range map[string]string{
		`"limits":{"max_turns":0}`:        "limits.max_turns cannot be zero",
		`"Limits":{"timeout":"0s"}`:       "limits.timeout cannot be zero",
		`"limits":{"max_cost_usd":"0.5"}`: "must be a number",
		`"limts":{"max_turns":1}`:         `did you mean "limits"?`,
		`"jsonSchema":{"type":"object"}`:  `did you mean "json_schema"?`,
		`"verfy":"make test"`:             `"verfy" cannot be applied`,
		`"maxBudgetUsd":1`:                `"maxBudgetUsd" cannot be applied`,
		`"disallowed-tools":["Bash"]`:     `"disallowed-tools" cannot be applied`,
	} {
		live.Write(`{"type":"user","id":"mine","text":"Go.",` + field + "}\n")
		result := bt.Next[*streamio.Result](live)
		bt.Equal(t, "result of "+field, fmt.Sprintf("%s %s %d", result.ID, result.Status, result.Usage.ModelCalls), "mine usage_error 0")
		bt.Contains(t, result.Error, want)
	}
	live.Write(`{"type": "user", "text": "Go.", "limits": {"max_cost_usd": Infinity}}` + "\n")
	bt.Equal(t, "status of a line that is not JSON", bt.Next[*streamio.Result](live).Status, streamio.UsageError)
	live.Write(`{"type":"user","text":"Go.","project":"a","$schema":"b","verify":null,"limits":{"timeout":null}}` + "\n")
	bt.Equal(t, "status with harmless fields", bt.Next[*streamio.Result](live).Status, streamio.Success)
	live.Finish().WantCode(2)
}

func TestARefusedPromptsResultKeepsItsPlace(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Say("One."), bt.Say("Three."))
	lines := `{"type":"user","text":"1"}` + "\n" + `{"type":"user","text":"2","deny":"shell"}` + "\n" + `{"type":"user","text":"3"}` + "\n"
	p.Pipe(lines, "exec", "--input-format", "stream-json").Want(streamio.Success, streamio.UsageError, streamio.Success)
}

func TestTheOtherFrontEndsApplyOrRefuseToo(t *testing.T) {
	t.Parallel()
	p := bt.New(t, nil)
	p.Script(bt.Call("list_files", nil), bt.Say("Done."))
	claude := []string{"claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json"}
	for _, test := range []struct {
		args       []string
		line, want string
	}{
		{claude, `{"type":"user","message":{"content":"Go."},"limits":{"max_turns":1}}`, "error_max_turns"},
		{claude, `{"type":"user","message":{"content":"Go."},"allowedTools":[]}`, "cannot be applied"},
		{claude, `{"type":"control_request","request_id":"1","request":{"subtype":"initialize","maxTurns":1}}`, "cannot be applied"},
		{[]string{"claude", "-p", "--verify", "", "Go."}, "", "--verify is empty"},
		{[]string{"claude", "-p", "--agents", `{"a":{"prompt":"b","maxTurns":0}}`, "Go."}, "", "maxTurns must be above zero"},
		{[]string{"acp"}, `{"jsonrpc":"2.0","id":1,"method":"session/new","params":{"cwd":"/","limits":{}}}`, "cannot be applied"},
		{[]string{"batch", "-"}, `{"id":"a","prompt":"Go.","limits":{"max_cost_usd":0.0}}`, "cannot be zero"},
	} {
		cmd := p.Command(test.args...)
		cmd.Stdin = strings.NewReader(test.line + "\n")
		output, _ := cmd.CombinedOutput() // The dialects differ in their exit codes.
		bt.Contains(t, string(output), test.want)
		if results := strings.Count(string(output), `"type":"result"`); results > 1 {
			t.Errorf("%s got %d results", test.line, results)
		}
	}
}
