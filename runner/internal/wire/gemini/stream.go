package gemini

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

type chunk struct {
	// Candidates has room for the one candidate that was asked for.
	Candidates [1]struct {
		Content struct {
			Parts []part `json:"parts"`
		} `json:"content"`
		FinishReason  string `json:"finishReason"`
		FinishMessage string `json:"finishMessage"`
	} `json:"candidates"`
	PromptFeedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage struct {
		Prompt     int64  `json:"promptTokenCount"`
		ToolPrompt int64  `json:"toolUsePromptTokenCount"`
		Cached     int64  `json:"cachedContentTokenCount"`
		Candidates int64  `json:"candidatesTokenCount"`
		Thoughts   int64  `json:"thoughtsTokenCount"`
		Tier       string `json:"serviceTier"`
	} `json:"usageMetadata"`
	Error json.RawMessage `json:"error"`
}

type decoder struct {
	draft *wire.Draft
	// text is the part that more text would continue.
	text *wire.Part
	// signature came on a part with nothing to show, and waits for the next one.
	signature json.RawMessage
	chunk     chunk
}

func newDecoder(draft *wire.Draft) wire.Decoder { return &decoder{draft: draft} }

// Decode never reports the last event: the API has none, and ends the response.
func (d *decoder) Decode(data []byte) error {
	c := &d.chunk
	room := c.Candidates[0].Content.Parts
	clear(room)
	*c = chunk{}
	c.Candidates[0].Content.Parts = room[:0]
	if err := wire.Unmarshal(data, c); err != nil {
		return err
	}
	if wire.Present(c.Error) {
		return transport.ParseError(data)
	}
	if u := c.Usage; u.Prompt > 0 {
		d.draft.SetUsage(u.Prompt+u.ToolPrompt, u.Cached, 0, u.Candidates+u.Thoughts)
	}
	if c.Usage.Tier != "" {
		d.draft.Flex = c.Usage.Tier == "flex"
	}
	if c.PromptFeedback.BlockReason != "" {
		d.draft.Stop = model.Refused
		d.draft.Reason = c.PromptFeedback.BlockReason
	}
	for _, p := range c.Candidates[0].Content.Parts {
		d.add(p)
	}
	last := &c.Candidates[0]
	stop, err := StopFor(last.FinishReason)
	d.draft.Stop = cmp.Or(stop, d.draft.Stop)
	if stop == model.Refused {
		d.draft.Reason = cmp.Or(last.FinishMessage, last.FinishReason)
	}
	return err
}

// StopFor is what one of the API's finish reasons means. It is empty for a reply
// that goes on, and an error for one that failed.
func StopFor(reason string) (model.Stop, error) {
	switch reason {
	case "", "FINISH_REASON_UNSPECIFIED":
		return "", nil
	case "STOP":
		return model.Finished, nil
	case "MAX_TOKENS", "CONTINUATION":
		return model.Truncated, nil
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION",
		"ESCALATION", "MODEL_ARMOR", "PUP_LIMITED_DISABLED":
		return model.Refused, nil
	}
	// Such as MALFORMED_FUNCTION_CALL, which another try usually mends.
	return "", errors.New("the server ended it with " + reason)
}

func (d *decoder) add(p part) {
	if wire.Present(p.Signature) {
		d.signature = wire.Keep(p.Signature)
	}
	switch {
	case p.Call != nil:
		call := d.draft.Add(wire.Call)
		call.ID = p.Call.ID
		call.Name = p.Call.Name
		call.Opaque = d.signature
		if !wire.Present(p.Call.Args) { // a call always comes whole
			p.Call.Args = json.RawMessage("{}")
		}
		d.draft.Append(call, string(p.Call.Args))
		d.text = nil
		d.signature = nil
		return
	case p.Thought:
		d.draft.Think(p.Text)
		return
	case p.Text != "" && (d.text == nil || d.text.Opaque != nil && d.signature != nil):
		d.text = d.draft.Add(wire.Text)
	}
	if d.text != nil {
		d.draft.Append(d.text, p.Text)
		if d.text.Opaque == nil {
			d.text.Opaque = d.signature
			d.signature = nil
		}
	}
}
