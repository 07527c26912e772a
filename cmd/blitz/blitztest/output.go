package blitztest

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/streamio"
)

// Output is all that a finished run left on its streams.
type Output struct {
	Stdout, Stderr string
	// Code is the exit code, or -1 when a signal killed the process.
	Code  int
	State *os.ProcessState
	// Events are the lines of stdout, when a JSON output format was asked for.
	Events []streamio.Event

	t    testing.TB
	args []string
}

// Lines checks the JSON lines of a run whose stdout the test read itself.
func Lines(t testing.TB, stdout string, code int) *Output {
	t.Helper()
	out := &Output{t: t, Stdout: stdout, Code: code}
	if err := out.check(true); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return out
}

// All returns the events of a type, in order.
func All[E streamio.Event](out *Output) []E {
	var matches []E
	for _, event := range out.Events {
		if match, ok := event.(E); ok {
			matches = append(matches, match)
		}
	}
	return matches
}

// One returns the event of a type, of which there must be exactly one.
func One[E streamio.Event](out *Output) E {
	out.t.Helper()
	matches := All[E](out)
	if len(matches) != 1 {
		out.t.Fatalf("got %d %s lines, want one\n%s", len(matches), (*new(E)).Kind(), out)
	}
	return matches[0]
}

// Notices has a line for each notice: its code, a colon and its text.
func (o *Output) Notices() (text string) {
	for _, notice := range All[*streamio.Notice](o) {
		text += notice.Code + ": " + notice.Text + "\n"
	}
	return text
}

// ToolOutputs is what the model saw of each call.
func (o *Output) ToolOutputs() (texts []string) {
	for _, result := range All[*streamio.ToolResult](o) {
		texts = append(texts, result.Output)
	}
	return texts
}

// Want requires the run's results to have exactly these statuses, and returns
// the last result.
func (o *Output) Want(first streamio.Status, more ...streamio.Status) *streamio.Result {
	o.t.Helper()
	results := All[*streamio.Result](o)
	var got []streamio.Status
	for _, result := range results {
		got = append(got, result.Status)
	}
	if want := append([]streamio.Status{first}, more...); fmt.Sprint(got) != fmt.Sprint(want) {
		o.t.Fatalf("the results are %v, want %v\n%s", got, want, o)
	}
	return results[len(results)-1]
}

// WantCode requires an exit code.
func (o *Output) WantCode(code int) *Output {
	o.t.Helper()
	if o.Code != code {
		o.t.Fatalf("the exit code is %d, want %d\n%s", o.Code, code, o)
	}
	return o
}

// Equal requires two values to be deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// Contains fails the test unless the text holds each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, abridge(text))
		}
	}
}

// Lacks fails the test if the text holds any of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q must not be in:\n%s", part, abridge(text))
		}
	}
}

// String shows the run, for a failing test's message.
func (o *Output) String() string {
	return fmt.Sprintf("$ blitz %s\n[exit code %d]\n[stdout]\n%s\n[stderr]\n%s",
		abridge(strings.Join(o.args, " ")), o.Code, abridge(o.Stdout), abridge(o.Stderr))
}

func abridge(text string) string {
	const half = 8 << 10
	if len(text) <= 2*half {
		return text
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:half], len(text)-2*half, text[len(text)-half:])
}
