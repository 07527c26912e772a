package streamio

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

// ErrUnknownEvent is what [DecodeEvent] returns for a type that it does not
// know. Readers skip such a line.
var ErrUnknownEvent = errors.New("unknown type of output line")

// DecodeEvent parses one output line.
func DecodeEvent(line []byte) (Event, error) {
	kind, err := typeOf(line)
	if err != nil {
		return nil, err
	}
	for _, event := range newEvents() {
		if event.Kind() == kind {
			return event, json.Unmarshal(line, event)
		}
	}
	return nil, fmt.Errorf("%w: %q", ErrUnknownEvent, kind)
}

// EncodeInput returns an input's line, without the newline.
func EncodeInput(input Input) ([]byte, error) {
	fields, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	line := fmt.Appendf(nil, `{"type":%q`, input.Kind())
	if len(fields) > len("{}") {
		line = append(line, ',')
	}
	return append(line, fields[1:]...), nil
}

func typeOf(line []byte) (string, error) {
	var head struct {
		Type string `json:"type"`
	}
	err := json.Unmarshal(line, &head)
	return head.Type, err
}

func badLine(format string, args ...any) *LineError {
	return &LineError{Code: "bad_line", Message: fmt.Sprintf(format, args...)}
}

// DecodeInput parses one input line.
func DecodeInput(line []byte) (Input, *LineError) {
	const example = `write one object a line, such as {"type":"user","text":"Fix the build."}`
	if bytes.IndexByte(line, 0) >= 0 {
		return nil, salvage(badLine("the line holds NUL bytes, as UTF-16 does; send UTF-8"), line).ifNamed()
	}
	kind, err := typeOf(line)
	if err != nil {
		// Such as one whose cap is NaN: its sender still waits for a result.
		return nil, salvage(badLine("the line is not a JSON object (%v); %s", err, example), line)
	}
	if kind == "" {
		return nil, badLine("the line has no type; %s", example)
	}
	var known []string
	for _, input := range newInputs() {
		known = append(known, input.Kind())
		if !strings.EqualFold(input.Kind(), kind) {
			continue
		}
		bad := decodeInto(input, line)
		if bad == nil {
			return input, nil
		}
		if _, isPrompt := input.(*User); isPrompt {
			bad = asRefusedPrompt(bad, line)
		}
		return nil, bad
	}
	return nil, &LineError{Code: "unknown_type", Message: fmt.Sprintf("%.40q is not a type of input line; use one of %s", kind, strings.Join(known, ", "))}
}

func decodeInto(input Input, line []byte) *LineError {
	if err := json.Unmarshal(line, input); err != nil {
		return badLine("the %s line cannot be read: %v; `blitz schema` lists its fields", input.Kind(), plainly(err))
	}
	return complete(input, line)
}

// plainly rewords an error that speaks of Go's types.
func plainly(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || wrong.Field == "" {
		return err
	}
	wanted := map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Float64: "a number"}
	return fmt.Errorf("%s has the wrong type: it must be %s", wrong.Field, cmp.Or(wanted[wrong.Type.Kind()], "a list or an object"))
}

// complete resolves the other spellings that a line may use, and checks what
// its Go type cannot.
func complete(input Input, line []byte) *LineError {
	switch in := input.(type) {
	case *User:
		return in.complete(line)
	case *Approval:
		in.Args = withoutNull(in.Args)
		if in.Decision = Decision(strings.ToLower(string(in.Decision))); in.Decision == "allow" {
			in.Decision = Once
		}
		if in.ID == "" || (in.Decision != Once && in.Decision != ForSession && in.Decision != Always && in.Decision != Deny) {
			return badLine("an approval needs the request's id, and a decision of once, session, always or deny")
		}
	case *Answer:
		if in.ID == "" || in.Answer == nil {
			return badLine("an answer needs the question's id, and an answer that is a string or a list of strings")
		}
	case *Command:
		if in.Name == "" {
			return badLine("a command needs a name; the command help lists them")
		}
	}
	return nil
}

func withoutNull(value []byte) []byte {
	if string(value) == "null" {
		return nil
	}
	return value
}

func (u *User) complete(line []byte) *LineError {
	u.JSONSchema = withoutNull(u.JSONSchema)
	if u.Text == "" {
		if err := u.readMessage(line); err != nil {
			return badLine("the message cannot be read: %v", err)
		}
	}
	if strings.TrimSpace(u.Text) == "" && len(u.Images) == 0 {
		return badLine(`a user line needs a prompt in "text"`)
	}
	if err := checkTerms(line); err != nil {
		return badLine("%v", err)
	}
	return nil
}

// checkTerms refuses a restriction that is zero, misspelt or misplaced. Skipped like
// any other unknown field, it would leave the turn without that restriction.
func checkTerms(line []byte) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(line, &fields) // The line has been read once already.
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name := strings.ToLower(key)
		if slices.Contains(limitNames(), name) && withoutNull(fields[key]) != nil {
			return fmt.Errorf(`%s belongs in "limits": {%[1]q: …}`, name)
		}
		if name != "limits" {
			continue
		}
		if err := CheckLimits(fields[key]); err != nil {
			return err
		}
	}
	return refuseRestrictions(fields, []string{"limits", "json_schema"})
}

// asRefusedPrompt marks the error about a user line, whose sender waits for a result.
func asRefusedPrompt(bad *LineError, line []byte) *LineError {
	var head struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(line, &head) // Then it may be a number.
	bad = salvage(bad, line)
	bad.Prompt = true
	bad.ID = cmp.Or(head.ID, bad.ID)
	return bad
}
