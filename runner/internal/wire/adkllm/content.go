package adkllm

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/goccy/go-json"
	adk "google.golang.org/adk/v2/model"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
)

// Shown returns a reply as ADK's events carry it: the text that a reader may
// see, and the calls under Blitz's own ids.
func Shown(message *model.Message) *genai.Content {
	content := &genai.Content{Role: genai.RoleModel}
	if text := message.Shown(); text != "" {
		content.Parts = append(content.Parts, genai.NewPartFromText(text))
	}
	for _, call := range message.Calls() {
		content.Parts = append(content.Parts, &genai.Part{FunctionCall: &genai.FunctionCall{ID: call.ID, Name: call.Name, Args: Object(call.Args)}})
	}
	return content
}

// Text joins a content's text, without its thoughts.
func Text(content *genai.Content) string {
	var text strings.Builder
	for _, part := range cmp.Or(content, &genai.Content{}).Parts {
		if part != nil && !part.Thought {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// Object decodes a JSON object, and returns nil for anything else. Numbers are
// float64, as ADK's tools expect, but one that this would round stays a json.Number.
func Object(raw []byte) map[string]any {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var object map[string]any
	if decoder.Decode(&object) != nil || decoder.More() {
		return nil
	}
	withFloats(object)
	return object
}

func withFloats(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = withFloats(item)
		}
	case []any:
		for i, item := range value {
			value[i] = withFloats(item)
		}
	case json.Number:
		const exact = 1 << 53
		if number, err := value.Float64(); err == nil && -exact < number && number < exact {
			return number
		}
	}
	return value
}

// Response returns a call's output as ADK's function response.
func Response(output string, isError bool) map[string]any {
	if isError {
		return map[string]any{"error": output}
	}
	return map[string]any{"output": output}
}

// Result is the reverse of [Response]. Any other response is given as JSON.
func Result(response map[string]any) tool.Result {
	isError := response["error"] != nil && response["error"] != ""
	for _, key := range []string{"output", "error"} {
		if text, ok := response[key].(string); ok && len(response) == 1 {
			return tool.Result{Output: text, IsError: isError}
		}
	}
	encoded, err := json.MarshalWithOption(response, json.DisableHTMLEscape())
	if err != nil {
		return tool.Result{Output: "the result is not JSON: " + err.Error(), IsError: true}
	}
	return tool.Result{Output: string(encoded), IsError: isError}
}

// Written returns a reply that is not stored yet, as a model would give it to ADK.
func Written(name string, reply *model.Reply) *adk.LLMResponse {
	response := &adk.LLMResponse{Content: Shown(reply.Message), ModelVersion: name, FinishReason: genai.FinishReasonStop}
	switch reply.Stop {
	case model.Truncated:
		response.FinishReason = genai.FinishReasonMaxTokens
	case model.Refused:
		response.FinishReason = genai.FinishReasonSafety
	}
	if tokens := reply.Tokens; tokens != nil {
		response.UsageMetadata = &genai.GenerateContentResponseUsageMetadata{
			PromptTokenCount:        int32(tokens.Input + tokens.CachedInput + tokens.CacheWrite),
			CachedContentTokenCount: int32(tokens.CachedInput),
			CandidatesTokenCount:    int32(tokens.Output),
		}
	}
	return response
}

// Reply reads a whole response that no provider wrote.
func Reply(response *adk.LLMResponse) (*model.Reply, error) {
	reply := &model.Reply{Message: &model.Message{Role: model.Assistant}, Stop: model.Finished}
	return reply, add(reply, response)
}
