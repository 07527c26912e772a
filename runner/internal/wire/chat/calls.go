package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/wire"
)

// callDelta is a piece of a call. Servers leave out or repeat its index, id and
// name, give several calls one index or one id, and interleave calls.
type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name string `json:"name"`
		// Arguments is a piece of text, or on some servers the whole object.
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

type openCall struct {
	*wire.Part
	index *int
	// depth, quoted and escaped follow the arguments, to know when they are whole.
	depth           int
	quoted, escaped bool
	whole           bool
}

func (d *decoder) addCall(piece callDelta) {
	var args string
	if raw := piece.Function.Arguments; wire.Present(raw) && (raw[0] != '"' || wire.Unmarshal(raw, &args) != nil) {
		args = string(raw)
	}
	call := d.continued(piece)
	if call == nil && piece.Function.Name == "" && piece.ID == "" && args == "" {
		return
	}
	if call == nil || call.precedes(piece, args) {
		call = &openCall{Part: d.draft.Add(wire.Call), index: piece.Index}
		d.calls = append(d.calls, call)
	}
	call.ID = cmp.Or(call.ID, piece.ID)
	if name := piece.Function.Name; name != call.Name {
		call.Name += name
	}
	if wire.Present(piece.Extra) {
		call.Opaque = wire.Keep(piece.Extra)
	}
	// An empty object that more follows was a placeholder, and an object that
	// comes again is a summary of its pieces.
	if call.whole && opens(args) && (string(call.Body) == "{}" || bytes.Equal(call.Body, []byte(args))) {
		call.Body = nil
		call.whole = false
	}
	d.draft.Append(call.Part, args)
	call.follow(args)
}

// continued returns the call that a piece seems to belong to, if any.
func (d *decoder) continued(piece callDelta) *openCall {
	var atIndex *openCall
	for _, call := range slices.Backward(d.calls) {
		if piece.Index != nil && call.index != nil && *piece.Index != *call.index {
			continue
		}
		if piece.ID == "" || piece.ID == call.ID {
			return call
		}
		atIndex = cmp.Or(atIndex, call)
	}
	// A new index with no name or id goes on with a call that is not yet whole.
	if n := len(d.calls); atIndex == nil && n > 0 && piece.ID == "" && piece.Function.Name == "" && !d.calls[n-1].whole {
		return d.calls[n-1]
	}
	return atIndex
}

// precedes reports whether a piece that seems to belong to c starts another call.
func (c *openCall) precedes(piece callDelta, args string) bool {
	name := piece.Function.Name
	switch {
	case name == "" || c.Name == "":
		return false
	case piece.ID != "" && c.ID != "" && piece.ID != c.ID:
		return name != c.Name || c.depth == 0 || piece.Index == nil
	case name != c.Name:
		return len(c.Body) > 0
	case piece.ID != "":
		return c.whole && opens(args) && string(c.Body) != "{}" && string(c.Body) != args
	}
	return c.whole && (opens(args) || args == "" && piece.Index == nil)
}

func opens(args string) bool { return strings.HasPrefix(strings.TrimSpace(args), "{") }

func (c *openCall) follow(args string) {
	for i := range len(args) {
		switch b := args[i]; {
		case c.escaped:
			c.escaped = false
		case c.quoted:
			c.quoted = b != '"'
			c.escaped = b == '\\'
		case b == '"':
			c.quoted = true
		case b == '{':
			c.depth++
			c.whole = false
		case b == '}':
			c.depth--
			c.whole = c.depth == 0
		}
	}
}
