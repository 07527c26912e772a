package wire

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/repair/loosejson"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// These stop a server that ignores the limit on tokens.
const (
	maxReplyBytes = 16 << 20
	maxParts      = 4096
)

// Kind says what a [Part] becomes.
type Kind int

// The kinds. Reasoning becomes a block only if it is given an Opaque.
const (
	Reasoning Kind = iota
	Text
	Call
)

// A Part is a block of a reply that is still arriving.
type Part struct {
	Kind Kind
	// ID and Name are a call's.
	ID, Name string
	// Body is the text, reasoning or arguments so far.
	Body   []byte
	Opaque json.RawMessage
	// Commentary is [model.Block.Commentary].
	Commentary bool
}

// A Draft is a reply that is still arriving.
type Draft struct {
	Parts []*Part
	// Stop is empty until the stream has said why the reply ended.
	Stop model.Stop
	// Reason is the provider's words for a refusal.
	Reason string
	// Notes are [model.Reply.Notes].
	Notes []string
	// Tokens is the usage that the stream has reported so far.
	Tokens streamio.Tokens
	// Flex is set once the stream has said that the flex tier serves it.
	Flex bool
	// Received counts the bytes of text, reasoning and arguments.
	Received int

	origin  string
	request *model.Request
	// thought is the reasoning that has not been passed on yet.
	thought []byte
}

// Add starts a part after the others.
func (d *Draft) Add(kind Kind) *Part {
	part := &Part{Kind: kind}
	d.Parts = append(d.Parts, part)
	return part
}

// Append adds a delta to a part, and passes it on if it is text.
func (d *Draft) Append(part *Part, delta string) {
	part.Body = append(part.Body, delta...)
	if part.Kind == Reasoning {
		d.Think(delta)
		return
	}
	d.Received += len(delta)
	if part.Kind == Text && delta != "" {
		d.endThought()
		if d.request.OnText != nil {
			d.request.OnText(delta)
		}
	}
}

// Think takes a delta of reasoning, which need not belong to a part.
func (d *Draft) Think(delta string) {
	d.Received += len(delta)
	if d.request.OnThought != nil {
		d.thought = append(d.thought, delta...)
	}
}

// Note says that the latest reasoning was meant for the user, and so is no thought.
func (d *Draft) Note(text string) {
	if d.request.ThoughtSummaries { // The two then look alike.
		return
	}
	d.Notes = append(d.Notes, text)
	d.thought = bytes.TrimSuffix(d.thought, []byte(text))
}

func (d *Draft) endThought() {
	if thought := bytes.TrimSpace(d.thought); len(thought) > 0 {
		d.request.OnThought(string(bytes.ToValidUTF8(thought, nil)))
	}
	d.thought = nil
}

// Full reports whether the reply is larger than any that is accepted.
func (d *Draft) Full() bool { return d.Received > maxReplyBytes || len(d.Parts) > maxParts }

// SetUsage records counts whose input includes the cache's reads and writes.
func (d *Draft) SetUsage(input, cached, written, output int64) {
	cached = max(cached, 0)
	written = max(written, 0)
	d.Tokens = streamio.Tokens{Input: max(input-cached-written, 0), CachedInput: cached, CacheWrite: written, Output: max(output, 0)}
}

// tokens is nil without a count of the input: servers that do not count send
// zeros, and no request is free.
func (d *Draft) tokens() *streamio.Tokens {
	if t := d.Tokens; t.Input > 0 || t.CachedInput > 0 || t.CacheWrite > 0 {
		return &t
	}
	return nil
}

// AtLimit reports whether the reply has used just the tokens that it was allowed.
func (d *Draft) AtLimit() bool {
	return d.Tokens.Output > 0 && d.Tokens.Output == int64(d.request.MaxTokens)
}

// Reply returns the finished reply.
func (d *Draft) Reply() *model.Reply {
	d.endThought()
	reply := &model.Reply{Message: &model.Message{Role: model.Assistant, Origin: d.origin}, Stop: d.Stop, Reason: d.Reason, Tokens: d.tokens(), Flex: d.Flex}
	reply.Notes = d.Notes
	if d.Tokens.Output == 0 && d.Received > 0 {
		reply.Tokens = nil
	}
	for i, part := range d.Parts {
		block := model.Block{Opaque: part.Opaque, Commentary: part.Commentary}
		switch part.Kind {
		case Call:
			block.Call = NewCall(part.ID, part.Name, part.Body)
			partial := block.Call.Malformed != "" || len(part.Body) == 0
			// Some servers say "tool_calls" of a call that the limit cut.
			if partial && d.AtLimit() && reply.Stop == model.Finished {
				reply.Stop = model.Truncated
			}
			// A gateway may have closed the JSON of the call that the limit cut.
			cut := partial || i == len(d.Parts)-1
			if reply.Stop == model.Refused || reply.Stop == model.Unreadable || reply.Stop == model.Truncated && cut {
				continue
			}
		case Text:
			if block.Text = string(part.Body); block.Text == "" {
				continue
			}
		case Reasoning:
			if block.Opaque == nil {
				continue
			}
		}
		reply.Message.Blocks = append(reply.Message.Blocks, block)
	}
	return reply
}

// NewCall makes a call from arguments as a model wrote them: an object, a
// string that holds one, or nothing. Anything else is kept as malformed.
//
// It uses the standard package because goccy passes some invalid JSON, which
// the provider would refuse in every later request.
func NewCall(wireID, name string, args []byte) *model.Call {
	if name == "" {
		name = "unnamed" // APIs refuse a history in which a call has no name
	}
	wireID, signature, _ := strings.Cut(wireID, signatureMark)
	call := &model.Call{WireID: wireID, Signature: signature, Name: name, Args: json.RawMessage("{}")}
	args = bytes.TrimSpace(bytes.ToValidUTF8(args, []byte("\uFFFD")))
	if inner := ""; bytes.HasPrefix(args, []byte(`"`)) && json.Unmarshal(args, &inner) == nil {
		args = bytes.TrimSpace([]byte(inner))
	}
	var compact bytes.Buffer
	switch {
	case !Present(args):
	case args[0] == '{' && json.Compact(&compact, args) == nil && !TooDeep(args):
		call.Args = compact.Bytes()
	default:
		call.Malformed = string(args)
		// A history in which {} succeeds would teach the model to send that.
		if meant, err := loosejson.Arguments(call.Malformed); err == nil {
			call.Args = meant.JSON()
		}
	}
	return call
}

// TooDeep reports whether valid JSON nests so far that a request or a transcript
// around it might not be read.
func TooDeep(value []byte) bool {
	const maxDepth = 256
	depth := 0
	quoted := false
	for i := 0; i < len(value) && depth <= maxDepth; i++ {
		switch b := value[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case !quoted && (b == '{' || b == '['):
			depth++
		case !quoted && (b == '}' || b == ']'):
			depth--
		}
	}
	return depth > maxDepth
}

// Keep returns a provider's JSON as a block's Opaque, or nil if it is invalid.
func Keep(raw []byte) json.RawMessage {
	var compact bytes.Buffer
	if !Present(raw) || json.Compact(&compact, bytes.ToValidUTF8(raw, nil)) != nil {
		return nil
	}
	return compact.Bytes()
}
