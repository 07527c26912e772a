package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type responsesFormat struct{ openAI }

type responsesRequest struct {
	openAIRequest
	Instructions string
	MaxTokens    *int `json:"max_output_tokens"`
	Include      []string
	Reasoning    struct{ Effort string }
	Tools        []struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  *bool
	}
	Input []responsesItem
}

type responsesItem struct {
	Type, ID, Role, Status, Phase, Name, Arguments string
	CallID                                         string `json:"call_id"`
	Content, Output                                json.RawMessage
	Summary                                        []struct{ Type, Text string }
	Encrypted                                      string `json:"encrypted_content"`
}

type responsesPart struct {
	Type, Text, Detail    string
	ImageURL              string `json:"image_url"`
	Annotations, Logprobs []any
	inlineFile
	Breakpoint *struct{ Mode string } `json:"prompt_cache_breakpoint"`
}

const encryptedReasoning = "reasoning.encrypted_content"

func (responsesFormat) decode(r *http.Request, into *Request) error {
	var body responsesRequest
	if err := cmp.Or(admit(r, "/v1/responses", "Authorization"), strict(into.Body, &body)); err != nil {
		return err
	}
	into.System = body.Instructions
	into.Effort = body.Reasoning.Effort
	if body.MaxTokens != nil {
		if into.MaxTokens = *body.MaxTokens; into.MaxTokens < 16 {
			return errors.New("max_output_tokens must be at least 16")
		}
	}
	if slices.Contains(body.Include, encryptedReasoning) && strings.HasPrefix(body.Model, "gpt-4") {
		return errors.New("encrypted content is not supported with this model")
	}
	for _, tool := range body.Tools {
		if tool.Type != "function" || tool.Strict == nil || *tool.Strict {
			return errors.New("a tool must be a function, and a strict one must require all its properties")
		}
		into.Tools = append(into.Tools, Tool{tool.Name, tool.Description, tool.Parameters})
	}
	for i, item := range body.Input {
		if i == 0 && item.Role == "developer" {
			if err := addDeveloperMessage(into, item.Content); err != nil {
				return err
			}
			continue
		}
		items, err := item.items(body.Model)
		if err = cmp.Or(err, checkReasoningPair(body.Input, i)); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
		into.Items = append(into.Items, items...)
	}
	return body.fill(into)
}

// addDeveloperMessage reads a system prompt that comes as the first item.
func addDeveloperMessage(into *Request, content json.RawMessage) error {
	var parts []responsesPart
	err := strict(content, &parts)
	for _, part := range parts {
		into.System += part.Text
		if part.Breakpoint != nil && part.Breakpoint.Mode == "explicit" {
			into.sharedSystem = into.System
		}
	}
	return err
}

// checkReasoningPair refuses reasoning without the item that it led to, and that
// item without its reasoning. The fake marks such an item in its id. Reasoning
// with no id is tied to nothing.
func checkReasoningPair(input []responsesItem, i int) error {
	if input[i].Type == "reasoning" && input[i].ID != "" && (i+1 == len(input) || !strings.HasSuffix(input[i+1].ID, "_reasoned")) {
		return errors.New("reasoning was provided without its required following item")
	}
	if strings.HasSuffix(input[i].ID, "_reasoned") && (i == 0 || input[i-1].Type != "reasoning") {
		return errors.New("the item was provided without its required reasoning item")
	}
	return nil
}

func (item responsesItem) items(model string) ([]Item, error) {
	switch item.Type {
	case "reasoning":
		var text strings.Builder
		for _, part := range item.Summary {
			text.WriteString(part.Text)
		}
		if item.Summary == nil || item.Encrypted != sign(model, text.String()) {
			return nil, &refusal{http.StatusBadRequest, "invalid_encrypted_content", "the encrypted content could not be verified"}
		}
		return []Item{{Kind: KindReasoning, FromModel: true, Text: text.String(), Signature: item.Encrypted}}, nil
	case "function_call":
		return []Item{{Kind: KindCall, FromModel: true, ID: item.CallID, Name: item.Name, Text: item.Arguments}}, nil
	case "function_call_output":
		parts, err := responsesParts(item.Output, false)
		if len(parts) == 0 || parts[0].Kind != KindText {
			parts = slices.Insert(parts, 0, Item{})
		}
		parts[0].Kind = KindResult
		parts[0].ID = item.CallID
		if item.Output == nil {
			err = errors.New("missing required parameter: output")
		}
		return parts, err
	case "", "message":
		return responsesParts(item.Content, item.Role == "assistant")
	}
	return nil, fmt.Errorf("invalid item type %q", item.Type)
}

func responsesParts(content json.RawMessage, fromModel bool) (items []Item, err error) {
	textType := map[bool]string{false: "input_text", true: "output_text"}[fromModel]
	parts, err := textOr(content, func(text string) responsesPart { return responsesPart{Type: textType, Text: text} })
	for _, part := range parts {
		item := Item{Kind: KindText, FromModel: fromModel, Text: part.Text}
		partErr := error(nil)
		if part.Type == "input_image" && !fromModel {
			item, partErr = imageAt(part.ImageURL)
		} else if part.Type == "input_file" && !fromModel {
			item, partErr = part.item()
		} else if part.Type != textType {
			partErr = fmt.Errorf("invalid content type %q", part.Type)
		}
		items = append(items, item)
		err = cmp.Or(err, partErr)
	}
	return items, err
}

func (responsesFormat) stream(out *output) []frame {
	frames := []frame{typed("response.created", object{"response": object{"id": "resp_fake", "status": "in_progress", "error": nil}}, 0)}
	items := []object{}
	phase := "final_answer"
	if out.commentary {
		phase = "commentary"
	}
	for i, block := range out.blocks {
		id := fmt.Sprintf("%d_%d", len(out.request.Items), i)
		if i > 0 && out.blocks[i-1].kind == KindReasoning {
			id += "_reasoned"
		}
		added, deltaType := responsesOutput(out.request, outputBlock{kind: block.kind, id: block.id, name: block.name}, id, "in_progress", phase)
		frames = append(frames, typed("response.output_item.added", object{"output_index": i, "item": added}, 0))
		for _, piece := range block.pieces {
			frames = append(frames, typed(deltaType, object{"output_index": i, "item_id": added["id"], "delta": piece}, len(piece)))
		}
		done, _ := responsesOutput(out.request, block, id, map[bool]string{false: "completed", true: "incomplete"}[block.partial], phase)
		frames = append(frames, typed("response.output_item.done", object{"output_index": i, "item": done}, 0))
		items = append(items, done)
	}
	response := object{"id": "resp_fake", "object": "response", "model": out.request.Model, "status": "completed", "error": nil, "output": items}
	response["service_tier"] = out.tier("default")
	if reason := out.stop("", "", "max_output_tokens", "content_filter"); reason != "" {
		response["status"] = "incomplete"
		response["incomplete_details"] = object{"reason": reason}
	}
	if u := out.usage; u != nil {
		response["usage"] = object{
			"input_tokens": wholeInput(u), "output_tokens": u.Output, "total_tokens": wholeInput(u) + u.Output,
			"input_tokens_details": object{"cached_tokens": u.CachedInput, "cache_write_tokens": u.CacheWrite},
		}
	}
	return append(frames, typed(fmt.Sprint("response.", response["status"]), object{"response": response}, 0))
}

func responsesOutput(req *Request, block outputBlock, id, status, phase string) (item object, deltaType string) {
	switch block.kind {
	case KindReasoning:
		item = object{"type": "reasoning", "id": "rs_" + id, "summary": []object{}}
		if block.text != "" {
			item["summary"] = []object{{"type": "summary_text", "text": block.text}}
		}
		if status != "in_progress" {
			item["encrypted_content"] = sign(req.Model, block.text)
		}
		return item, "response.reasoning_summary_text.delta"
	case KindCall:
		item = object{"type": "function_call", "id": "fc_" + id, "status": status, "call_id": block.id, "name": block.name, "arguments": block.text}
		return item, "response.function_call_arguments.delta"
	default:
		item = object{"type": "message", "id": "msg_" + id, "status": status, "role": "assistant", "phase": phase, "content": []object{}}
		if block.text != "" {
			item["content"] = []object{{"type": "output_text", "text": block.text, "annotations": []any{}}}
		}
		return item, "response.output_text.delta"
	}
}

func (responsesFormat) errorFrame(message string) frame {
	return typed("response.failed", object{"response": object{"status": "failed", "error": object{"code": "server_error", "message": message}}}, 0)
}
