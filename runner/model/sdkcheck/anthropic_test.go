package sdkcheck

import (
	"encoding/base64"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestInteropAnthropicSDK(t *testing.T) {
	check[anthropic.MessageNewParams](t, modeltest.Anthropic, func(t *testing.T, url, id string) (heard, error) {
		messages := anthropic.NewMessageService(option.WithBaseURL(url), option.WithAPIKey(modeltest.Key))
		params := anthropic.MessageNewParams{
			Model: anthropic.Model(id), MaxTokens: maxTokens, System: []anthropic.TextBlockParam{{Text: system}},
			Thinking:     anthropic.ThinkingConfigParamUnion{OfAdaptive: &anthropic.ThinkingConfigAdaptiveParam{}},
			OutputConfig: anthropic.OutputConfigParam{Effort: anthropic.OutputConfigEffortHigh},
			Tools: []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
				Name: toolName, Description: anthropic.String(description), InputSchema: anthropic.ToolInputSchemaParam{Properties: schema()["properties"]},
			}}},
			Messages: []anthropic.MessageParam{anthropic.NewUserMessage(
				anthropic.NewTextBlock(prompt), anthropic.NewImageBlockBase64("image/png", base64.StdEncoding.EncodeToString([]byte(picture))))},
		}
		var message anthropic.Message
		stream := messages.NewStreaming(t.Context(), params)
		for stream.Next() {
			must(t, message.Accumulate(stream.Current()))
		}
		must(t, stream.Err())
		u := message.Usage
		first := heard{Tokens: streamio.Tokens{Input: u.InputTokens, CachedInput: u.CacheReadInputTokens, CacheWrite: u.CacheCreationInputTokens, Output: u.OutputTokens}}
		var results []anthropic.ContentBlockParamUnion
		for _, block := range message.Content {
			first.Text += block.Text
			if block.Type == "tool_use" {
				first.Calls = append(first.Calls, block.ID+block.Name+string(block.Input))
				results = append(results, anthropic.NewToolResultBlock(block.ID, output, false))
			}
		}
		params.Messages = append(params.Messages, message.ToParam(), anthropic.NewUserMessage(results...))
		return first, messages.NewStreaming(t.Context(), params).Err()
	})
}
