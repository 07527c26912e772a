package blitztest

import (
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

func TestBrokenPromisesAreCaught(t *testing.T) {
	session := &streamio.Session{Protocol: 1, Tools: []string{}, Sandbox: streamio.Sandbox{Protections: []string{}}}
	turn := streamio.Header{Turn: 1}
	call := &streamio.ToolCall{Header: turn, ID: "a", Args: []byte("{}")}
	answer := &streamio.ToolResult{Header: turn, ID: "a"}
	done := streamio.NewResult(nil)
	capped := streamio.NewResult(streamio.Fail(streamio.MaxTurns, "too many"))
	done.Turn = 1
	capped.Turn = 1
	lines := func(events ...streamio.Event) (text string) {
		var stamper streamio.Stamper
		for _, event := range events {
			stamper.Stamp(event)
			line, err := json.Marshal(event)
			must(t, err)
			text += string(line) + "\n"
		}
		return text
	}
	good := lines(session, call, answer, done)

	for _, c := range []struct {
		out  Output
		want string
	}{
		{Output{Stdout: good}, ""},
		{Output{Stdout: good[:len(good)-9], Code: -1}, ""},
		{Output{Stdout: good[:len(good)-1]}, "no newline"},
		{Output{Stdout: good + "hello\n"}, "not JSON"},
		{Output{Stdout: strings.Replace(good, `"protocol":1`, `"protocol":"1"`, 1)}, "breaks the schema"},
		{Output{Stdout: strings.Replace(good, `"seq":2`, `"seq":3`, 1)}, "has seq 3"},
		{Output{Stdout: good, Stderr: "WARNING: DATA RACE"}, "race"},
		{Output{Stdout: good, Code: 1}, "must be 0"},
		{Output{Stdout: lines(session, capped)}, "must be 3"},
		{Output{Stdout: lines(done, session)}, "first"},
		{Output{Stdout: lines(session, call, done)}, "has no tool_result"},
		{Output{Stdout: lines(session, call, answer, answer, done)}, "no open call"},
		{Output{Stdout: lines(session, call, answer)}, "turn 1 has no result"},
		{Output{Stdout: lines(session, done, done)}, "two results"},
	} {
		err := c.out.check(true)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q, for:\n%s", err, c.want, &c.out)
		}
	}
}
