package responses

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

type event struct {
	Type     string          `json:"type"`
	Index    *int            `json:"output_index"`
	ItemID   string          `json:"item_id"`
	Delta    string          `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response *response       `json:"response"`
	Error    json.RawMessage `json:"error"`
}

type response struct {
	Status     string            `json:"status"`
	Tier       string            `json:"service_tier"`
	Output     []json.RawMessage `json:"output"`
	Error      json.RawMessage   `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   int64             `json:"input_tokens"`
		Details wire.CacheDetails `json:"input_tokens_details"`
		Output  int64             `json:"output_tokens"`
	} `json:"usage"`
}

type outputItem struct {
	Type string `json:"type"`
	label
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Encrypted string `json:"encrypted_content"`
	Content   []struct {
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
}

type decoder struct {
	draft *wire.Draft
	// parts are found by their index or, on servers that send none, their id.
	parts   map[string]*wire.Part
	refused bool
	event   event
}

func newDecoder(draft *wire.Draft) wire.Decoder {
	return &decoder{draft: draft, parts: map[string]*wire.Part{}}
}

func (d *decoder) Decode(data []byte) error {
	e := &d.event
	*e = event{}
	if err := wire.Unmarshal(data, e); err != nil {
		return err
	}
	if e.Type == "error" || wire.Present(e.Error) {
		return transport.ParseError(data)
	}
	switch e.Type {
	case "response.output_text.delta", "response.refusal.delta":
		d.draft.Append(d.part(wire.Text, e.Index, e.ItemID), e.Delta)
	case "response.function_call_arguments.delta":
		d.draft.Append(d.part(wire.Call, e.Index, e.ItemID), e.Delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.draft.Think(e.Delta)
	case "response.output_item.added", "response.output_item.done":
		return d.item(e.Item, e.Index, e.Type == "response.output_item.done")
	case "response.completed", "response.incomplete", "response.failed":
		return d.finish(strings.TrimPrefix(e.Type, "response."), cmp.Or(e.Response, &response{}))
	}
	return nil
}

func (d *decoder) part(kind wire.Kind, index *int, id string) *wire.Part {
	if index != nil {
		id = strconv.Itoa(*index)
	}
	if part := d.parts[id]; part != nil && part.Kind == kind {
		return part
	}
	d.parts[id] = d.draft.Add(kind)
	return d.parts[id]
}

// item reads an item at its start or, when it is whole, at its end.
func (d *decoder) item(raw json.RawMessage, index *int, whole bool) error {
	var it outputItem
	if err := wire.Unmarshal(raw, &it); err != nil {
		return err
	}
	var part *wire.Part
	var text strings.Builder
	switch it.Type {
	case "reasoning":
		// With nothing stored, reasoning that is only an id cannot go back.
		part = d.part(wire.Reasoning, index, it.ID)
		if whole && (it.Encrypted != "" || len(it.Content) > 0) {
			part.Opaque = wire.Keep(raw)
		}
		return nil
	case "function_call":
		part = d.part(wire.Call, index, cmp.Or(it.ID, it.CallID))
		part.ID, part.Name = cmp.Or(it.CallID, part.ID), cmp.Or(it.Name, part.Name)
		text.WriteString(it.Arguments)
	case "message":
		part = d.part(wire.Text, index, it.ID)
		part.Commentary = part.Commentary || it.Phase == "commentary"
		for _, content := range it.Content {
			text.WriteString(content.Text + content.Refusal)
			d.refused = d.refused || content.Refusal != ""
		}
	default:
		return nil
	}
	if !whole {
		return nil
	}
	part.Opaque = wire.JSON(it.label)
	if rest, ok := strings.CutPrefix(text.String(), string(part.Body)); ok {
		d.draft.Append(part, rest)
	} else if part.Kind == wire.Call && text.Len() > 0 {
		part.Body = []byte(text.String())
	}
	return nil
}

func (d *decoder) finish(status string, r *response) error {
	d.draft.Flex = r.Tier == "flex"
	if r.Usage.Input > 0 {
		d.draft.SetUsage(r.Usage.Input, r.Usage.Details.Cached, r.Usage.Details.Written, r.Usage.Output)
	}
	if wire.Present(r.Error) {
		return transport.ParseError(r.Error)
	}
	if len(d.draft.Parts) == 0 { // a gateway may stream nothing but the end
		for i, raw := range r.Output {
			if err := d.item(raw, &i, true); err != nil {
				return err
			}
		}
	}
	d.addLateReasoning(r.Output)
	switch status = cmp.Or(r.Status, status); {
	case d.refused || r.Incomplete.Reason == "content_filter":
		d.draft.Stop = model.Refused
	case status == "incomplete", status == "completed" && d.draft.AtLimit(): // llama.cpp never says "incomplete"
		d.draft.Stop = model.Truncated
	case status == "completed":
		d.draft.Stop = model.Finished
	default:
		return errors.New("the response ended as " + strconv.Quote(status))
	}
	return io.EOF
}

// addLateReasoning keeps encrypted reasoning that came only in the last event, as
// Claude's does from LiteLLM. It goes before all else in the reply.
func (d *decoder) addLateReasoning(output []json.RawMessage) {
	if slices.ContainsFunc(d.draft.Parts, func(part *wire.Part) bool { return part.Kind == wire.Reasoning && part.Opaque != nil }) {
		return
	}
	var late []*wire.Part
	for _, raw := range output {
		var it outputItem
		if wire.Unmarshal(raw, &it) == nil && it.Type == "reasoning" && it.Encrypted != "" {
			late = append(late, &wire.Part{Kind: wire.Reasoning, Opaque: wire.Keep(raw)})
		}
	}
	d.draft.Parts = append(late, d.draft.Parts...)
}
