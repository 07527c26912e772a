package anthropic

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

type event struct {
	Type  string `json:"type"`
	Index int    `json:"index"`
	Delta struct {
		Text        string `json:"text"`
		PartialJSON string `json:"partial_json"`
		Thinking    string `json:"thinking"`
		Signature   string `json:"signature"`
		StopReason  string `json:"stop_reason"`
		StopDetails *struct {
			Category    string `json:"category"`
			Explanation string `json:"explanation"`
		} `json:"stop_details"`
	} `json:"delta"`
	Block   json.RawMessage `json:"content_block"`
	Message struct {
		Usage usage `json:"usage"`
	} `json:"message"`
	Usage usage           `json:"usage"`
	Error json.RawMessage `json:"error"`
}

type usage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

type thinkingBlock struct {
	Type      string `json:"type"`
	Thinking  string `json:"thinking"`
	Signature string `json:"signature"`
}

// openBlock is a content block between its start and its stop.
type openBlock struct {
	part      *wire.Part
	thinking  bool
	signature []byte
	// input is a call's arguments if no delta follows, as some gateways send them.
	input json.RawMessage
}

type decoder struct {
	draft  *wire.Draft
	blocks map[int]*openBlock
	event  event
	// notes says that a thinking block with text is a note, if a call comes next.
	notes bool
	// thought is the text of the block that has just ended, if that was thinking.
	thought string
}

func newDecoder(draft *wire.Draft, notes bool) wire.Decoder {
	return &decoder{draft: draft, notes: notes, blocks: map[int]*openBlock{}}
}

func (d *decoder) Decode(data []byte) error {
	e := &d.event
	*e = event{}
	if err := wire.Unmarshal(data, e); err != nil {
		return err
	}
	if wire.Present(e.Error) {
		return transport.ParseError(data)
	}
	switch e.Type {
	case "message_start":
		d.count(e.Message.Usage)
	case "content_block_start":
		return d.start(e.Index, e.Block)
	case "content_block_delta":
		open := d.blocks[e.Index]
		if open == nil {
			return errors.New("a delta came for a block that is not open")
		}
		d.draft.Append(open.part, e.Delta.Text+e.Delta.PartialJSON+e.Delta.Thinking)
		open.signature = append(open.signature, e.Delta.Signature...)
	case "content_block_stop":
		d.stop(e.Index)
	case "message_delta":
		d.count(e.Usage)
		if details := e.Delta.StopDetails; details != nil {
			d.draft.Reason = strings.Trim(details.Category+": "+details.Explanation, ": ")
		}
		return d.finish(e.Delta.StopReason, e.Usage)
	case "message_stop":
		return io.EOF
	}
	return nil
}

// count takes the larger of each count: they are totals so far, and a later
// event may leave some out.
func (d *decoder) count(u usage) {
	t := &d.draft.Tokens
	if u.Input > 0 { // a gateway learns only at the end how much was cached
		t.Input = u.Input
	}
	t.CachedInput = max(t.CachedInput, u.CacheRead)
	t.CacheWrite = max(t.CacheWrite, u.CacheWrite)
	t.Output = max(t.Output, u.Output)
}

func (d *decoder) start(index int, raw json.RawMessage) error {
	var b struct {
		Type      string          `json:"type"`
		Text      string          `json:"text"`
		Thinking  string          `json:"thinking"`
		Signature string          `json:"signature"`
		ID        string          `json:"id"`
		Name      string          `json:"name"`
		Input     json.RawMessage `json:"input"`
		Extra     json.RawMessage `json:"provider_specific_fields"`
	}
	if err := wire.Unmarshal(raw, &b); err != nil {
		return err
	}
	open := &openBlock{part: d.draft.Add(wire.Reasoning), signature: []byte(b.Signature), input: b.Input}
	switch b.Type {
	case "text":
		open.part.Kind = wire.Text
	case "tool_use":
		open.part.Kind = wire.Call
		open.part.ID = b.ID
		open.part.Name = b.Name
		open.part.Opaque = wire.Keep(b.Extra)
		if d.notes && d.thought != "" {
			d.draft.Note(d.thought)
		}
	case "thinking":
		open.thinking = true
	case "redacted_thinking":
		open.part.Opaque = wire.Keep(raw)
	}
	d.draft.Append(open.part, b.Text+b.Thinking)
	d.blocks[index] = open
	d.thought = ""
	return nil
}

func (d *decoder) stop(index int) {
	open := d.blocks[index]
	delete(d.blocks, index)
	switch {
	case open == nil:
	case open.thinking:
		d.thought = string(open.part.Body)
		open.part.Opaque = wire.JSON(thinkingBlock{"thinking", d.thought, string(open.signature)})
	case open.part.Kind == wire.Call && len(open.part.Body) == 0 && string(open.input) != "{}":
		d.draft.Append(open.part, string(open.input))
	}
}

func (d *decoder) finish(reason string, final usage) error {
	switch reason {
	case "":
		return nil
	case "schema_enforcement_failed", "server_timeout":
		return errors.New("the server ended it with " + reason)
	case "max_tokens", "model_context_window_exceeded", "pause_turn":
		d.draft.Stop = model.Truncated
	case "refusal":
		d.draft.Stop = model.Refused
	default:
		d.draft.Stop = model.Finished
	}
	if final.Output == 0 { // the count at the start is only a placeholder
		d.draft.Tokens.Output = 0
	}
	return nil
}
