package modeltest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type anthropicFormat struct{}

type anthropicRequest struct {
	Model     string
	Stream    bool
	MaxTokens int `json:"max_tokens"`
	System    json.RawMessage
	Thinking  struct {
		Type, Display string
		Budget        int `json:"budget_tokens"`
	}
	OutputConfig struct{ Effort string }     `json:"output_config"`
	ToolChoice   struct{ Type, Name string } `json:"tool_choice"`
	Tools        []struct {
		Name, Description string
		Schema            json.RawMessage `json:"input_schema"`
	}
	// Cache asks for a marker at the request's end.
	Cache    *struct{ Type string } `json:"cache_control"`
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
}

type anthropicBlock struct {
	Type, Text, ID, Name, Signature string
	Thinking                        *string
	Input, Content                  json.RawMessage
	ToolUseID                       string `json:"tool_use_id"`
	IsError                         bool   `json:"is_error"`
	Source                          struct {
		Type      string
		MediaType string `json:"media_type"`
		Data      []byte
	}
	Cache *struct{ Type string } `json:"cache_control"`
}

func anthropicBlocks(content json.RawMessage) ([]anthropicBlock, error) {
	blocks, err := textOr(content, func(text string) anthropicBlock { return anthropicBlock{Type: "text", Text: text} })
	if slices.ContainsFunc(blocks, func(b anthropicBlock) bool { return b.Type == "text" && strings.TrimSpace(b.Text) == "" }) {
		return nil, errors.New("text content blocks must contain non-whitespace text")
	}
	return blocks, err
}

func (anthropicFormat) decode(r *http.Request, into *Request) error {
	var body anthropicRequest
	if err := cmp.Or(admit(r, "/v1/messages", "X-Api-Key", "Authorization"), strict(into.Body, &body)); err != nil {
		return err
	}
	into.Model = body.Model
	into.MaxTokens = body.MaxTokens
	into.Refresh = body.MaxTokens == 0
	into.Effort = body.OutputConfig.Effort
	if body.Thinking.Budget > 0 {
		into.Effort = strconv.Itoa(body.Thinking.Budget)
	}
	for _, tool := range body.Tools {
		into.Tools = append(into.Tools, Tool(tool))
	}
	system, err := anthropicBlocks(body.System)
	for _, block := range system {
		if into.systemMarked {
			into.sharedSystem = into.System
		}
		into.System += block.Text
		into.systemMarked = block.Cache != nil
	}
	for _, message := range body.Messages {
		err = cmp.Or(err, addAnthropicMessage(into, message.Role, message.Content))
	}
	if body.Cache != nil && len(into.Items) > 0 {
		into.Items[len(into.Items)-1].Marked = true
	}
	if r.Header.Get("Anthropic-Version") == "" {
		return errors.New("anthropic-version: header is required")
	}
	if body.Thinking.Display == "updates" && !strings.Contains(r.Header.Get("Anthropic-Beta"), "thinking-display-updates-2026-08-18") {
		return errors.New("thinking.adaptive.display: Input should be 'summarized', 'omitted'")
	}
	if n := len(into.markers()); n > 4 || n == 4 && into.sharedSystem != "" {
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	}
	return cmp.Or(err, body.check())
}

func (body *anthropicRequest) check() error {
	manual := strings.Contains(body.Model, "-4-5") || strings.Contains(body.Model, "-4.5")
	switch {
	case body.MaxTokens == 0 && (body.Stream || body.Thinking.Type == "enabled"):
		return errors.New("a request with max_tokens 0 can neither stream nor have a thinking budget")
	case body.MaxTokens != 0 && (!body.Stream || body.MaxTokens <= body.Thinking.Budget):
		return errors.New("stream must be true, and max_tokens greater than thinking.budget_tokens")
	case body.Thinking.Type == "enabled" && (!manual || body.Thinking.Budget < 1024), body.Thinking.Type == "adaptive" && manual:
		return fmt.Errorf("thinking.type %s is not supported by this model, or its budget is under 1024", body.Thinking.Type)
	case !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, body.OutputConfig.Effort):
		return errors.New("output_config.effort is invalid")
	case body.ToolChoice.Type == "any" || body.ToolChoice.Type == "tool":
		return errForcedChoice
	}
	return nil
}

func addAnthropicMessage(into *Request, role string, content json.RawMessage) error {
	blocks, err := anthropicBlocks(content)
	if err != nil {
		return err
	}
	if len(blocks) == 0 || role != "user" && role != "assistant" || blocks[len(blocks)-1].Type == "thinking" {
		return errors.New("a message must be the user's or the assistant's, have content, and not end in thinking")
	}
	for _, block := range blocks {
		items, err := block.items()
		if err != nil {
			return err
		}
		items[0].FromModel = role == "assistant"
		items[len(items)-1].Marked = block.Cache != nil
		into.Items = append(into.Items, items...)
	}
	return nil
}

func (b anthropicBlock) items() ([]Item, error) {
	switch {
	case b.Type == "text":
		return []Item{{Kind: KindText, Text: b.Text}}, nil
	case b.Type == "document" && b.Source.Type == "base64":
		return []Item{{Kind: KindPDF, Name: b.Source.MediaType, Text: string(b.Source.Data)}}, nil
	case b.Type == "image" && b.Source.Type == "base64":
		return []Item{{Kind: KindImage, Name: b.Source.MediaType, Text: string(b.Source.Data)}}, nil
	case b.Type == "thinking" && b.Thinking != nil && b.Cache == nil:
		signature, sealed, _ := strings.Cut(b.Signature, ".")
		hidden, err := base64.StdEncoding.DecodeString(sealed)
		return []Item{{Kind: KindReasoning, Text: *b.Thinking + string(hidden), Signature: signature}}, err
	case b.Type == "tool_use":
		return []Item{{Kind: KindCall, ID: b.ID, Name: b.Name, Text: string(b.Input)}}, nil
	case b.Type != "tool_result":
		return nil, fmt.Errorf("invalid content block of type %q", b.Type)
	}
	content, err := anthropicBlocks(b.Content)
	if err == nil && b.IsError && len(content) == 0 {
		err = errors.New("tool_result: content cannot be empty if is_error is true")
	}
	items := []Item{{Kind: KindResult, ID: b.ToolUseID}}
	for _, part := range content {
		if b.IsError && part.Type != "text" {
			return nil, errors.New("tool_result: all content must be type `text` if `is_error` is true")
		}
		items[0].Text += part.Text
		if part.Type != "text" {
			image, imageErr := part.items()
			items = append(items, image...)
			err = cmp.Or(err, imageErr)
		}
	}
	return items, err
}

// checkThinking holds a signature to all that came before its reply, as the
// newest models do.
func checkThinking(r *Request) error {
	reply := 0
	for i, item := range r.Items {
		if !item.FromModel {
			reply = i + 1
		}
		if item.Kind == KindReasoning && item.Signature != sign(r.prefixes[reply], item.Text) {
			return fmt.Errorf("item %d: invalid signature in thinking block", i)
		}
	}
	return nil
}

func typed(kind string, fields object, size int) frame {
	fields["type"] = kind
	return frame{kind, fields, size}
}

func (anthropicFormat) stream(out *output) []frame {
	message := object{"id": "msg_fake", "type": "message", "role": "assistant", "model": out.request.Model, "content": []any{}}
	end := object{"delta": object{"stop_reason": out.stop("end_turn", "tool_use", "max_tokens", "refusal")}}
	if u := out.usage; u != nil {
		message["usage"] = object{"input_tokens": u.Input, "cache_read_input_tokens": u.CachedInput, "cache_creation_input_tokens": u.CacheWrite, "output_tokens": 1}
		end["usage"] = object{"output_tokens": u.Output}
	}
	frames := []frame{typed("message_start", object{"message": message}, 0), typed("ping", object{}, 0)}
	for i, block := range out.blocks {
		start := object{"type": "text", "text": ""}
		kind := "text_delta"
		field := "text"
		switch block.kind {
		case KindReasoning:
			start = object{"type": "thinking", "thinking": "", "signature": ""}
			kind = "thinking_delta"
			field = "thinking"
		case KindCall:
			start = object{"type": "tool_use", "id": block.id, "name": block.name, "input": object{}}
			kind = "input_json_delta"
			field = "partial_json"
		}
		frames = append(frames, typed("content_block_start", object{"index": i, "content_block": start}, 0))
		// Asked for its notes, the API sends other thinking only inside the signature.
		sealed := ""
		if block.kind == KindReasoning && !block.note && strings.Contains(string(out.request.Body), `"display":"updates"`) {
			sealed = "." + base64.StdEncoding.EncodeToString([]byte(block.text))
			block.pieces = nil
		}
		for _, piece := range block.pieces {
			frames = append(frames, typed("content_block_delta", object{"index": i, "delta": object{"type": kind, field: piece}}, len(piece)))
		}
		if block.kind == KindReasoning {
			delta := object{"type": "signature_delta", "signature": sign(out.request.prefixes[len(out.request.Items)], block.text) + sealed}
			frames = append(frames, typed("content_block_delta", object{"index": i, "delta": delta}, 0))
		}
		if !block.partial || block.kind != KindCall {
			frames = append(frames, typed("content_block_stop", object{"index": i}, 0))
		}
	}
	return append(frames, typed("message_delta", end, 0), typed("message_stop", object{}, 0))
}

func (anthropicFormat) errorBody(r *refusal) any {
	kinds := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
		404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error",
	}
	return object{"type": "error", "error": object{"type": cmp.Or(kinds[r.status], "api_error"), "message": r.message}}
}

func (f anthropicFormat) errorFrame(message string) frame {
	return frame{event: "error", data: f.errorBody(&refusal{status: 529, message: message})}
}

func (anthropicFormat) tooLong(tokens, window int64) *refusal {
	return &refusal{status: http.StatusBadRequest, message: fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window)}
}
