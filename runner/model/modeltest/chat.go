package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type chatFormat struct{ openAI }

type chatRequest struct {
	openAIRequest
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens           int    `json:"max_tokens"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	Effort              string `json:"reasoning_effort"`
	Tools               []struct {
		Type     string
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
			Strict            bool
		}
	}
	Messages []chatMessage
}

type chatMessage struct {
	Role       string
	Content    json.RawMessage
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
	// Details is reasoning as OpenRouter signs it.
	Details []struct {
		Type, Text, Signature string
		Index                 int
	} `json:"reasoning_details"`
}

type chatPart struct {
	Type, Text string
	ImageURL   struct{ URL string } `json:"image_url"`
	File       inlineFile
}

func (chatFormat) decode(r *http.Request, into *Request) error {
	var body chatRequest
	if err := cmp.Or(admit(r, "/v1/chat/completions", "Authorization"), strict(into.Body, &body)); err != nil {
		return err
	}
	// OpenAI's own models refuse the old name, and Ollama ignores the new one.
	into.MaxTokens = body.MaxTokens
	into.Effort = body.Effort
	if strings.HasPrefix(body.Model, "gpt-5") || strings.HasPrefix(body.Model, "gpt-6") {
		into.MaxTokens = body.MaxCompletionTokens
		if body.MaxTokens != 0 {
			return errors.New("max_tokens is not supported with this model; use max_completion_tokens")
		}
	}
	if body.Tools != nil && len(body.Tools) == 0 {
		return errors.New("tools must not be empty")
	}
	for _, tool := range body.Tools {
		into.Tools = append(into.Tools, Tool{tool.Function.Name, tool.Function.Description, tool.Function.Parameters})
	}
	for i, message := range body.Messages {
		items, err := message.items(body.Model)
		if err == nil && message.Role == "tool" && i > 0 && body.Messages[i-1].Role == "user" {
			err = errors.New("a message with role tool must follow the one with tool_calls")
		}
		if err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
		if i == 0 && message.Role == "system" {
			into.System = items[0].Text
		} else {
			into.Items = append(into.Items, items...)
		}
	}
	return body.fill(into)
}

func (m chatMessage) items(model string) (items []Item, err error) {
	for _, detail := range m.Details {
		if detail.Signature != sign(model, detail.Text) {
			return nil, errors.New("invalid signature in thinking block")
		}
		items = append(items, Item{Kind: KindReasoning, FromModel: true, Text: detail.Text, Signature: detail.Signature})
	}
	parts, err := textOr(m.Content, func(text string) chatPart { return chatPart{Type: "text", Text: text} })
	if err != nil || len(parts) == 0 && len(m.ToolCalls) == 0 {
		return nil, cmp.Or(err, errors.New("content is required unless there are tool_calls"))
	}
	for _, part := range parts {
		item := Item{Kind: KindText, FromModel: m.Role == "assistant", Text: part.Text}
		switch {
		case part.Type == "file" && m.Role == "user":
			if item, err = part.File.item(); err != nil {
				return nil, err
			}
		case part.Type == "image_url" && m.Role == "user":
			if item, err = imageAt(part.ImageURL.URL); err != nil {
				return nil, err
			}
		case part.Type != "text":
			return nil, fmt.Errorf("content of type %q is not allowed for role %s", part.Type, m.Role)
		case m.Role == "tool":
			item.Kind = KindResult
			item.ID = m.ToolCallID
		case part.Text == "" && len(m.ToolCalls) > 0:
			continue
		}
		items = append(items, item)
	}
	for _, call := range m.ToolCalls {
		if call.Type != "function" {
			return nil, errors.New("a tool call's type must be function")
		}
		items = append(items, Item{Kind: KindCall, FromModel: true, ID: call.ID, Name: call.Function.Name, Text: call.Function.Arguments})
	}
	return items, nil
}

func (chatFormat) stream(out *output) []frame {
	var frames []frame
	chunk := func(choices ...object) object {
		return object{"id": "chatcmpl-fake", "object": "chat.completion.chunk", "model": out.request.Model, "service_tier": out.tier("default"), "choices": append([]object{}, choices...)}
	}
	add := func(delta object, size int) {
		frames = append(frames, frame{data: chunk(object{"index": 0, "delta": delta, "finish_reason": nil}), size: size})
	}
	add(object{"role": "assistant", "content": ""}, 0)
	calls := 0
	for _, block := range out.blocks {
		if block.kind == KindCall {
			add(object{"tool_calls": []object{{"index": calls, "id": block.id, "type": "function", "function": object{"name": block.name, "arguments": ""}}}}, 0)
			calls++
		}
		for _, piece := range block.pieces {
			switch block.kind {
			case KindCall:
				add(object{"tool_calls": []object{{"index": calls - 1, "function": object{"arguments": piece}}}}, len(piece))
			case KindReasoning:
				add(object{"reasoning": piece, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": piece}}}, len(piece))
			default:
				add(object{"content": piece}, len(piece))
			}
		}
		if block.kind == KindReasoning {
			add(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": sign(out.request.Model, block.text)}}}, 0)
		}
	}
	frames = append(frames, frame{data: chunk(object{"index": 0, "delta": object{}, "finish_reason": out.stop("stop", "tool_calls", "length", "content_filter")})})
	if u := out.usage; u != nil && strings.Contains(string(out.request.Body), `"include_usage":true`) {
		last := chunk()
		last["usage"] = object{
			"prompt_tokens": wholeInput(u), "completion_tokens": u.Output, "total_tokens": wholeInput(u) + u.Output,
			"prompt_tokens_details": object{"cached_tokens": u.CachedInput, "cache_write_tokens": u.CacheWrite},
		}
		frames = append(frames, frame{data: last})
	}
	return append(frames, frame{data: "[DONE]"})
}

func (f chatFormat) errorFrame(message string) frame {
	return frame{data: f.errorBody(&refusal{status: http.StatusInternalServerError, message: message})}
}
