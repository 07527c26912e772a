package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

type chunk struct {
	// Choices has room for the one choice that was asked for.
	Choices [1]struct {
		Delta        delta           `json:"delta"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage struct {
		Prompt     int64             `json:"prompt_tokens"`
		Details    wire.CacheDetails `json:"prompt_tokens_details"`
		Completion int64             `json:"completion_tokens"`
		Total      int64             `json:"total_tokens"`
	} `json:"usage"`
	Tier   string          `json:"service_tier"`
	Object string          `json:"object"`
	Error  json.RawMessage `json:"error"`
}

type delta struct {
	// Content is a string, or on some servers a list of parts.
	Content          any         `json:"content"`
	Refusal          string      `json:"refusal"`
	ReasoningContent string      `json:"reasoning_content"`
	Reasoning        string      `json:"reasoning"`
	Details          []detail    `json:"reasoning_details"`
	Blocks           []detail    `json:"thinking_blocks"`
	Items            []detail    `json:"reasoning_items"`
	ToolCalls        []callDelta `json:"tool_calls"`
}

type decoder struct {
	draft     *wire.Draft
	text      *wire.Part
	reasoning reasoning
	calls     []*openCall
	refused   bool
	chunk     chunk
}

// newDecoder fixes the order of the parts, since a message has only one of
// reasoning and of text, and both come before its calls.
func newDecoder(draft *wire.Draft) wire.Decoder {
	return &decoder{draft: draft, reasoning: reasoning{part: draft.Add(wire.Reasoning)}, text: draft.Add(wire.Text)}
}

func (d *decoder) Decode(data []byte) error {
	if string(data) == "[DONE]" {
		return d.done()
	}
	c := &d.chunk
	*c = chunk{}
	if err := wire.Unmarshal(data, c); err != nil {
		return err
	}
	if u := c.Usage; u.Prompt > 0 {
		// Some servers bill reasoning, but count it only in the total.
		d.draft.SetUsage(u.Prompt, u.Details.Cached, u.Details.Written, max(u.Completion, u.Total-u.Prompt))
	}
	if c.Tier != "" {
		d.draft.Flex = c.Tier == "flex"
	}
	choice := &c.Choices[0]
	if wire.Present(choice.Error) {
		return transport.ParseError(choice.Error)
	}
	if wire.Present(c.Error) || c.Object == "error" {
		return transport.ParseError(data)
	}
	d.reasoning.add(d.draft, &choice.Delta)
	d.addText(choice.Delta.Content)
	d.draft.Append(d.text, choice.Delta.Refusal)
	d.refused = d.refused || choice.Delta.Refusal != ""
	for _, call := range choice.Delta.ToolCalls {
		if !d.draft.Full() {
			d.addCall(call)
		}
	}
	return d.finish(choice.FinishReason)
}

// done ends the stream. Some servers never give a finish reason, so a reply
// that has output and no half of a call is whole without one.
func (d *decoder) done() error {
	half := slices.ContainsFunc(d.calls, func(call *openCall) bool { return len(call.Body) > 0 && !call.whole })
	switch {
	case d.draft.Stop != "":
	case d.draft.AtLimit():
		d.draft.Stop = model.Truncated
	case !half && (len(d.text.Body) > 0 || len(d.calls) > 0):
		_ = d.finish("stop") // Only a reason that is a failure gives an error.
	}
	d.reasoning.close()
	return io.EOF
}

func (d *decoder) addText(content any) {
	switch content := content.(type) {
	case string:
		d.draft.Append(d.text, content)
	case []any:
		for _, part := range content {
			fields, _ := part.(map[string]any)
			d.addText(fields["text"])
		}
	}
}

// finish takes any reason that is not a failure or a limit for a whole reply:
// servers have their own words, and some say "stop" after calls.
func (d *decoder) finish(reason string) error {
	switch strings.ToLower(reason) {
	case "":
		return nil
	case "error", "abort", "network_error", "insufficient_system_resource", "malformed_function_call":
		return errors.New("the server ended it with " + reason)
	case "length", "max_tokens", "model_length", "model_context_window_exceeded":
		d.draft.Stop = model.Truncated
	case "content_filter", "content_filtered", "refusal", "sensitive", "guardrail_intervened", "safety", "recitation", "prohibited_content":
		d.draft.Stop = model.Refused
		d.draft.Reason = reason
	default:
		if d.refused {
			d.draft.Stop = model.Refused
		}
		d.draft.Stop = cmp.Or(d.draft.Stop, model.Finished)
	}
	d.reasoning.close()
	return nil
}
