package blitztest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/blitz-runner/blitz/streamio"
)

// writesLines reports whether a command line is a headless run that asks for a
// JSON output format. Other subcommands have JSON of their own.
func writesLines(args []string) bool {
	if len(args) == 0 || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return false
	}
	if first := args[0]; first != "exec" && !strings.HasPrefix(first, "-") && !strings.Contains(first, " ") {
		return false
	}
	output := flagValue(args, "--output-format")
	return output == "json" || output == "stream-json" || output == "" && flagValue(args, "--input-format") == "stream-json"
}

func flagValue(args []string, name string) (value string) {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if joined, ok := strings.CutPrefix(arg, name+"="); ok {
			value = joined
		} else if arg == name && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

var lineSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(streamio.Schema()))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("urn:blitz:lines", document); err != nil {
		return nil, err
	}
	return compiler.Compile("urn:blitz:lines")
})

func decode(line string) (streamio.Event, error) {
	schema, err := lineSchema()
	if err != nil {
		return nil, fmt.Errorf("compiling the lines' schema: %w", err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
	if err != nil || !utf8.ValidString(line) {
		return nil, fmt.Errorf("a line of stdout is not JSON in UTF-8: %s", abridge(line))
	}
	if err := schema.Validate(value); err != nil {
		return nil, fmt.Errorf("a line breaks the schema: %s%w", abridge(line), err)
	}
	return streamio.DecodeEvent([]byte(line))
}

// check looks for a race report and, when stdout holds the JSON lines, decodes
// them into Events and checks the promises.
func (o *Output) check(lines bool) error {
	if strings.Contains(o.Stderr, "WARNING: DATA RACE") {
		return errors.New("the race detector found a race in blitz")
	}
	if !lines {
		return nil
	}
	killed := o.Code == -1
	for line := range strings.Lines(o.Stdout) {
		if !strings.HasSuffix(line, "\n") {
			if killed {
				break
			}
			return errors.New("the last line has no newline")
		}
		event, err := decode(line)
		if err != nil {
			return err
		}
		o.Events = append(o.Events, event)
		if seq := event.Head().Seq; seq != int64(len(o.Events)) {
			return fmt.Errorf("line %d has seq %d", len(o.Events), seq)
		}
	}
	if killed {
		return nil
	}
	return errors.Join(o.checkSession(), o.checkCalls(), o.checkTurns(), o.checkExitCode())
}

func (o *Output) checkSession() error {
	sessions := All[*streamio.Session](o)
	results := All[*streamio.Result](o)
	if flagValue(o.args, "--output-format") == "json" {
		if len(results) == 0 || len(results) != len(o.Events) {
			return errors.New("the json format must write the result alone")
		}
		return nil
	}
	failedToStart := len(o.Events) == 1 && len(results) == 1 && results[0].IsError && results[0].Turn == 0
	if !failedToStart && (len(sessions) != 1 || sessions[0].Seq != 1) {
		return errors.New("the session line must come once, and first")
	}
	return nil
}

func (o *Output) checkCalls() error {
	open := map[string]bool{}
	for _, event := range o.Events {
		switch e := event.(type) {
		case *streamio.ToolCall:
			if _, seen := open[e.ID]; seen {
				return fmt.Errorf("two calls have the id %s", e.ID)
			}
			open[e.ID] = true
		case *streamio.ToolResult:
			if !open[e.ID] {
				return fmt.Errorf("the tool_result %s answers no open call", e.ID)
			}
			open[e.ID] = false
		}
	}
	for id, unanswered := range open {
		if unanswered {
			return fmt.Errorf("the call %s has no tool_result", id)
		}
	}
	return nil
}

// checkTurns requires one result of each turn that was seen, and one at most
// outside the turns.
func (o *Output) checkTurns() error {
	results := map[int]int{}
	for _, result := range All[*streamio.Result](o) {
		results[result.Turn]++
		if results[result.Turn] > 1 {
			return fmt.Errorf("turn %d has two results", result.Turn)
		}
		if failed := result.Status != streamio.Success; result.IsError != failed || failed && result.Error == "" {
			return fmt.Errorf("the status, is_error and error of line %d disagree", result.Seq)
		}
	}
	for _, event := range o.Events {
		if turn := event.Head().Turn; turn != 0 && results[turn] == 0 {
			return fmt.Errorf("turn %d has no result", turn)
		}
	}
	return nil
}

func (o *Output) checkExitCode() error {
	for _, result := range All[*streamio.Result](o) {
		switch result.Status {
		case streamio.Success:
		case streamio.Interrupted:
			// After a signal it counts; after an interrupt line it does not.
			if o.Code == result.ExitCode && o.Code > 128 {
				return nil
			}
		default:
			if want := result.Status.ExitCode(); o.Code != want || result.ExitCode != want {
				return fmt.Errorf("the first failure is %s, so the exit code must be %d", result.Status, want)
			}
			return nil
		}
	}
	want := 0
	if slices.ContainsFunc(All[*streamio.Error](o), func(e *streamio.Error) bool { return e.Code != "unknown_request" }) {
		want = 2
	}
	if o.Code != want {
		return fmt.Errorf("no turn failed, so the exit code must be %d", want)
	}
	return nil
}
