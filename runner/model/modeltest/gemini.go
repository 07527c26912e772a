package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type geminiFormat struct{}

type geminiRequest struct {
	SystemInstruction geminiContent
	ServiceTier       string
	Contents          []geminiContent
	Tools             []struct {
		FunctionDeclarations []struct {
			Name, Description string
			Schema            json.RawMessage `json:"parametersJsonSchema"`
		}
	}
	ToolConfig       struct{ FunctionCallingConfig struct{ Mode string } }
	GenerationConfig struct {
		MaxOutputTokens int
		ThinkingConfig  struct {
			ThinkingLevel   string
			ThinkingBudget  int
			IncludeThoughts bool
		}
	}
}

type geminiContent struct {
	Role  string
	Parts []geminiPart
}

type geminiPart struct {
	Text, ThoughtSignature string
	InlineData             *struct {
		MimeType string
		Data     []byte
	}
	FunctionCall *struct {
		ID, Name string
		Args     json.RawMessage
	}
	FunctionResponse *struct {
		ID, Name string
		Response *struct{ Output, Error string }
		Parts    []geminiPart
	}
}

// foreignSignature is what Gemini takes for a call that it did not make.
const foreignSignature = "skip_thought_signature_validator"

func (geminiFormat) decode(r *http.Request, into *Request) error {
	into.Model, _, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/v1beta/models/"), ":")
	var body geminiRequest
	if err := cmp.Or(admit(r, "/v1beta/models/"+into.Model+":streamGenerateContent", "X-Goog-Api-Key"), strict(into.Body, &body)); err != nil {
		return err
	}
	into.Flex = body.ServiceTier == "flex"
	thinking := body.GenerationConfig.ThinkingConfig
	into.MaxTokens = body.GenerationConfig.MaxOutputTokens
	into.Effort = strings.ToLower(thinking.ThinkingLevel)
	switch {
	case r.URL.Query().Get("alt") != "sse":
		return errors.New("alt must be sse")
	case body.ToolConfig.FunctionCallingConfig.Mode == "ANY":
		return errForcedChoice
	case into.Effort == "xhigh" && into.Model == "gemini-4-neon":
	case !slices.Contains([]string{"", "minimal", "low", "medium", "high"}, into.Effort), into.Effort != "" && strings.HasPrefix(into.Model, "gemini-2"):
		return errors.New("the thinking level is not supported for this model")
	case thinking.ThinkingBudget != 0:
		into.Effort = strconv.Itoa(thinking.ThinkingBudget)
	}
	for _, part := range body.SystemInstruction.Parts {
		into.System += part.Text
	}
	for _, tool := range body.Tools {
		for _, declaration := range tool.FunctionDeclarations {
			into.Tools = append(into.Tools, Tool(declaration))
		}
	}
	calls := 0
	for i, content := range body.Contents {
		var err error
		if calls, err = content.add(into, calls); err != nil {
			return fmt.Errorf("contents[%d]: %w", i, err)
		}
	}
	return nil
}

// add takes the number of calls in the content before, and returns its own.
func (c geminiContent) add(into *Request, unanswered int) (calls int, err error) {
	if len(c.Parts) == 0 || c.Role != "user" && c.Role != "model" {
		return 0, errors.New("a content must have parts, and the role user or model")
	}
	for _, part := range c.Parts {
		items := part.items()
		if len(items) == 0 {
			return 0, errors.New("a part must have one initialized field")
		}
		item := &items[0]
		item.FromModel = c.Role == "model"
		item.Signature = part.ThoughtSignature
		if !slices.Contains([]string{"", foreignSignature, sign(into.Model, item.Kind, item.Name)}, item.Signature) {
			return 0, errors.New("corrupted thought signature")
		}
		if item.Kind == KindCall {
			calls++
			if calls == 1 && item.Signature == "" && !strings.HasPrefix(into.Model, "gemini-2") {
				return 0, errors.New("function call is missing a thought_signature")
			}
		} else if item.Kind == KindResult {
			unanswered--
		}
		into.Items = append(into.Items, items...)
	}
	if unanswered != 0 {
		return 0, errors.New("the number of function response parts must equal the number of function call parts")
	}
	return calls, nil
}

func (p geminiPart) items() []Item {
	switch call, result := p.FunctionCall, p.FunctionResponse; {
	case p.Text != "":
		return []Item{{Kind: KindText, Text: p.Text}}
	case p.InlineData != nil:
		kind := KindImage
		if p.InlineData.MimeType == "application/pdf" {
			kind = KindPDF
		}
		return []Item{{Kind: kind, Name: p.InlineData.MimeType, Text: string(p.InlineData.Data)}}
	case call != nil:
		return []Item{{Kind: KindCall, ID: call.ID, Name: call.Name, Text: string(call.Args)}}
	case result != nil && result.Name != "" && result.Response != nil:
		items := []Item{{Kind: KindResult, ID: result.ID, Text: result.Response.Output + result.Response.Error}}
		for _, part := range result.Parts {
			items = append(items, part.items()...)
		}
		return items
	}
	return nil
}

// stream signs the first call, as Gemini always does. A reply that reasoned and
// has no call ends with an empty, signed text.
func (geminiFormat) stream(out *output) []frame {
	var frames []frame
	chunk := func(part object) object {
		return object{"candidates": []object{{"index": 0, "content": object{"role": "model", "parts": []object{part}}}}, "modelVersion": out.request.Model}
	}
	last := object{"text": ""}
	called := false
	thoughts := int64(0)
	for _, block := range out.blocks {
		switch {
		case block.kind == KindReasoning:
			last["thoughtSignature"] = sign(out.request.Model, KindText, "")
			thoughts = int64(len(block.text) / tokenBytes)
			if strings.Contains(string(out.request.Body), `"includeThoughts":true`) {
				frames = append(frames, frame{data: chunk(object{"text": block.text, "thought": true})})
			}
		case block.kind == KindText:
			for _, piece := range block.pieces {
				frames = append(frames, frame{data: chunk(object{"text": piece}), size: len(piece)})
			}
		case !block.partial:
			part := object{"functionCall": object{"id": block.id, "name": block.name, "args": json.RawMessage(block.text)}}
			if !called {
				part["thoughtSignature"] = sign(out.request.Model, KindCall, block.name)
				called = true
				delete(last, "thoughtSignature")
			}
			frames = append(frames, frame{data: chunk(part), size: len(block.text)})
		}
	}
	end := object{"candidates": []object{{
		"index": 0, "content": object{"role": "model", "parts": []object{last}}, "finishReason": out.stop("STOP", "STOP", "MAX_TOKENS", "SAFETY"),
	}}}
	if u := out.usage; u != nil {
		thoughts = min(thoughts, u.Output)
		end["usageMetadata"] = object{
			"promptTokenCount": wholeInput(u), "cachedContentTokenCount": u.CachedInput,
			"candidatesTokenCount": u.Output - thoughts, "thoughtsTokenCount": thoughts, "totalTokenCount": wholeInput(u) + u.Output,
			"serviceTier": out.tier("standard"),
		}
	}
	return append(frames, frame{data: end})
}

func (geminiFormat) errorBody(r *refusal) any {
	kinds := map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
	return object{"error": object{"code": r.status, "message": r.message, "status": cmp.Or(kinds[r.status], "UNAVAILABLE")}}
}

func (f geminiFormat) errorFrame(message string) frame {
	return frame{data: f.errorBody(&refusal{status: http.StatusServiceUnavailable, message: message})}
}

func (geminiFormat) tooLong(tokens, window int64) *refusal {
	return &refusal{status: http.StatusBadRequest, message: fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", tokens, window)}
}
