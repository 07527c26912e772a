package textout_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

var turn = streamio.Header{Turn: 1}

func show(options textout.Options, events ...streamio.Event) (stdout, stderr string) {
	var out, progress strings.Builder
	sink := textout.New(&out, &progress, options)
	for _, event := range events {
		if result, ok := event.(*streamio.ToolResult); ok {
			time.Sleep(time.Duration(result.DurationMS) * time.Millisecond)
		}
		sink.Send(event)
	}
	return out.String(), progress.String()
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestARunReadsAsALog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdout, stderr := show(textout.Options{},
			&streamio.Session{Version: "1.0", Model: "a/b", PermissionMode: "default", Sandbox: streamio.Sandbox{Shell: "on"}},
			&streamio.Text{Text: "Look", Partial: true},
			&streamio.Text{Text: "Looking.\nClosely."},
			&streamio.ToolCall{ID: "1", Name: "todo"},
			&streamio.Tasks{Tasks: []streamio.Task{{Content: "Test", Status: "in_progress"}, {Content: "Fix", Status: "pending"}}},
			&streamio.ToolResult{ID: "1", Name: "todo"},
			&streamio.ToolCall{ID: "2", Name: "run_shell_command", Detail: "go test"},
			&streamio.ToolResult{ID: "2", ExitCode: new(1), DurationMS: 61500},
			&streamio.Tasks{Tasks: []streamio.Task{{Content: "Test", Status: "done"}, {Content: "Fix", Status: "pending"}}},
			&streamio.ToolCall{ID: "3", Name: "read_file", Detail: "a.go"},
			&streamio.ToolCall{ID: "4", Name: "mcp__db__query", Args: json.RawMessage(`{"n":1}`)},
			&streamio.ToolResult{ID: "4", Header: streamio.Header{Agent: "explore"}},
			&streamio.ToolResult{ID: "3", IsError: true, Output: "no such file\nTry b.go."},
			&streamio.ToolCall{ID: "5", Name: "run_shell_command", Detail: "git push"},
			&streamio.ToolResult{ID: "5", IsError: true, Denied: true},
			&streamio.Text{Text: "Fixed."},
			&streamio.Notice{Text: "verifying"},
			&streamio.Result{
				Header: turn, Status: streamio.NeedsApproval, IsError: true, Error: "a call needs approval", Result: "Fixed.",
				SessionID: "s1", DurationMS: 62000, CostUSD: new(0.031), Usage: streamio.TurnUsage{ModelCalls: 4},
				FilesChanged: []string{"a.go"}, Verified: []streamio.Verification{{Command: "make", ExitCode: 2, Output: "one\ntwo\n"}},
				Denials: []streamio.Denial{{Tool: "run_shell_command", Detail: "git push", Reason: "nobody can approve", Remedy: "--allow 'shell(git push)'"}},
			})
		equal(t, stdout, "Fixed.\n")
		equal(t, stderr, `blitz 1.0 · a/b · default mode · sandbox on
   0.0s   Looking.
          Closely.
   0.0s   [>] Test
   0.0s   [ ] Fix
  1m01s ✗ $ go test  (exit 1, 1m01s)
  1m01s   [x] Test
  1m01s ✓   explore: mcp__db__query {"n":1}
  1m01s ✗ read a.go  (no such file)
  1m01s ✗ $ git push  (denied)
  1m01s ! verifying
✗ not verified: make  (exit 2)
    one
    two
! denied: $ git push  (nobody can approve)
  to allow it: --allow 'shell(git push)'
✗ a call needs approval
✗ needs_approval · 1m02s · 4 steps · $0.0310 · 1 file changed: a.go · session s1
`)
	})
}

func TestStdoutHoldsOnlyAnAnswer(t *testing.T) {
	said := &streamio.Text{Text: "Here."}
	for name, c := range map[string]struct {
		events []streamio.Event
		want   string
	}{
		"structured":   {[]streamio.Event{said, &streamio.Result{Header: turn, Result: "Here.", StructuredResult: json.RawMessage(`{"n":1}`)}}, "{\"n\":1}\n"},
		"exact":        {[]streamio.Event{&streamio.Result{Header: turn, Result: "a\r\n\x1b::b\n"}}, "a\r\n\x1b::b\n"},
		"invalid":      {[]streamio.Event{said, &streamio.Result{Header: turn, Result: "Here.", IsError: true, Status: streamio.InvalidOutput}}, ""},
		"cut short":    {[]streamio.Event{said, &streamio.ToolCall{}, &streamio.Result{Header: turn, Result: "Here.", IsError: true}}, ""},
		"bad start-up": {[]streamio.Event{streamio.NewResult(errors.New("no model"))}, ""},
	} {
		if stdout, _ := show(textout.Options{}, c.events...); stdout != c.want {
			t.Errorf("%s: stdout is %q, want %q", name, stdout, c.want)
		}
	}
}

func TestALostAnswerIsAnErrorButLostProgressIsNot(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	result := &streamio.Result{Header: turn, Result: "Hi."}
	if err := textout.New(closed, io.Discard, textout.Options{}).Send(result); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("with stdout closed: %v", err)
	}
	if err := textout.New(io.Discard, closed, textout.Options{}).Send(result); err != nil {
		t.Errorf("with stderr closed: %v", err)
	}
}

func TestATerminalShowsTheRunningCallUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, stderr := show(textout.Options{Live: true},
			&streamio.ToolCall{ID: "1", Name: "glob", Detail: "*"}, &streamio.ToolResult{ID: "1"})
		equal(t, stderr, "\x1b[?7l   0.0s … glob *\x1b[?7h\r\x1b[K   0.0s ✓ glob *\n")
	})
}

func TestOnlyAStreamThatARunnerMayReadIsDefused(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "answer"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	actions := env.List{"GITHUB_ACTIONS=true"}
	if got := textout.Detect(actions, io.Discard, file); got != (textout.Options{CILog: true}) {
		t.Errorf("a pipe in CI: %+v", got)
	}
	if got := textout.Detect(actions, file, file); got != (textout.Options{}) {
		t.Errorf("a file in CI: %+v", got)
	}
	if got := textout.Detect(nil, io.Discard, file); got != (textout.Options{}) {
		t.Errorf("a pipe elsewhere: %+v", got)
	}
}

func TestDefuseLeavesOrdinaryTextAlone(t *testing.T) {
	for text, want := range map[string]string{
		"::set-output name=a::b":     `\::set-output name=a::b`,
		"a\r\t ::error::x":           "a\r\t \\::error::x",
		":\u200b:error::x":           "\\:\u200b:error::x",
		"x ##[error] ##vso[task.a]":  `x ##\[error] ##vso\[task.a]`,
		"std::vector\n## [A](b) #[c": "std::vector\n## [A](b) #[c",
	} {
		equal(t, textout.Defuse(text), want)
	}
}

func TestNoTextDrivesATerminalOrARunner(t *testing.T) {
	active := regexp.MustCompile(`(?m)^\s*::|##\pL*\[|[\x00-\x08\x0b-\x1f\x7f-\x{9f}\x{202e}]`)
	piece := rapid.SampledFrom([]string{"\n", "\r", " ", "\t", ":", "::", "#", "##", "vso", "[", "\x1b", "\u009b", "\x9b", "\u202e", "\u200b", "\a", "x"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		value, _ := json.Marshal(text)
		options := textout.Options{Terminal: true, CILog: true}
		stdout, stderr := show(options,
			&streamio.Session{Model: text}, &streamio.Text{Text: text},
			&streamio.ToolCall{Name: text, Detail: text},
			&streamio.ToolResult{Header: streamio.Header{Agent: text}, IsError: true, Output: text},
			&streamio.Tasks{Tasks: []streamio.Task{{Content: text}}}, &streamio.Notice{Text: text},
			&streamio.Result{Error: text},
			&streamio.Result{
				Header: turn, Result: text, Error: text, FilesChanged: []string{text},
				Denials:  []streamio.Denial{{Tool: text, Detail: text, Reason: text, Remedy: text}},
				Verified: []streamio.Verification{{Command: text, ExitCode: 1, Output: text}},
			})
		structured, _ := show(options, &streamio.Result{Header: turn, StructuredResult: value})
		if found := active.FindString(strings.ReplaceAll(stdout+stderr+structured, "\u200b", "")); found != "" {
			t.Fatalf("%q is active in %q", found, stdout+stderr+structured)
		}
		var before, after string
		json.Unmarshal(value, &before)
		if err := json.Unmarshal([]byte(structured), &after); err != nil || after != before {
			t.Fatalf("the value %s became %s", value, structured)
		}
	})
}
