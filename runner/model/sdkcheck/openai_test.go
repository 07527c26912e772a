package sdkcheck

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func openAIOptions(url string) []option.RequestOption {
	return []option.RequestOption{option.WithBaseURL(url + "/v1"), option.WithAPIKey(modeltest.Key)}
}

func pictureURL() string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString([]byte(picture))
}

func openAITokens(input, cached, written, output int64) streamio.Tokens {
	return streamio.Tokens{Input: input - cached - written, CachedInput: cached, CacheWrite: written, Output: output}
}

// responsesParams settles what the SDK's union leaves open: of its three kinds of
// item whose type is "message", the model's is an output message.
type responsesParams struct{ responses.ResponseNewParams }

func (p *responsesParams) UnmarshalJSON(data []byte) error {
	var raw struct{ Input []json.RawMessage }
	err := errors.Join(json.Unmarshal(data, &p.ResponseNewParams), json.Unmarshal(data, &raw))
	for i, item := range p.Input.OfInputItemList {
		if item.OfMessage != nil && item.OfMessage.Role == responses.EasyInputMessageRoleAssistant {
			var output responses.ResponseOutputMessageParam
			err = errors.Join(err, json.Unmarshal(raw.Input[i], &output))
			p.Input.OfInputItemList[i] = responses.ResponseInputItemUnionParam{OfOutputMessage: &output}
		}
	}
	return err
}

// words returns the provider's message, which the SDK leaves out of its error's text.
func words(err error) error {
	if failure, ok := errors.AsType[*openai.Error](err); ok {
		return errors.New(failure.Message)
	}
	return err
}

func TestInteropResponsesSDK(t *testing.T) {
	check[responsesParams](t, modeltest.Responses, func(t *testing.T, url, id string) (heard, error) {
		service := responses.NewResponseService(openAIOptions(url)...)
		params := responses.ResponseNewParams{
			Model: id, Instructions: openai.String(system), MaxOutputTokens: openai.Int(maxTokens), Store: openai.Bool(false),
			Reasoning: openai.ReasoningParam{Effort: openai.ReasoningEffortHigh},
			Include:   []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
			Tools: []responses.ToolUnionParam{{OfFunction: &responses.FunctionToolParam{
				Name: toolName, Description: openai.String(description), Parameters: schema(), Strict: openai.Bool(false),
			}}},
		}
		input := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(responses.ResponseInputMessageContentListParam{
			{OfInputText: &responses.ResponseInputTextParam{Text: prompt}},
			{OfInputImage: &responses.ResponseInputImageParam{ImageURL: openai.String(pictureURL())}},
		}, responses.EasyInputMessageRoleUser)}
		params.Input.OfInputItemList = input
		var first heard
		var results responses.ResponseInputParam
		stream := service.NewStreaming(t.Context(), params)
		for stream.Next() {
			switch event := stream.Current().AsAny().(type) {
			case responses.ResponseTextDeltaEvent:
				first.Text += event.Delta
			case responses.ResponseCompletedEvent:
				u := event.Response.Usage
				first.Tokens = openAITokens(u.InputTokens, u.InputTokensDetails.CachedTokens, u.InputTokensDetails.CacheWriteTokens, u.OutputTokens)
			case responses.ResponseOutputItemDoneEvent:
				switch item := event.Item.AsAny().(type) {
				case responses.ResponseReasoningItem:
					input = append(input, responses.ResponseInputItemUnionParam{OfReasoning: new(item.ToParam())})
				case responses.ResponseOutputMessage:
					input = append(input, responses.ResponseInputItemUnionParam{OfOutputMessage: new(item.ToParam())})
				case responses.ResponseFunctionToolCall:
					first.Calls = append(first.Calls, item.CallID+item.Name+item.Arguments)
					input = append(input, responses.ResponseInputItemUnionParam{OfFunctionCall: new(item.ToParam())})
					result := &responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(item.CallID)}
					result.Output.OfString = openai.String(output)
					results = append(results, responses.ResponseInputItemUnionParam{OfFunctionCallOutput: result})
				}
			}
		}
		must(t, stream.Err())
		params.Input.OfInputItemList = append(input, results...)
		return first, words(service.NewStreaming(t.Context(), params).Err())
	})
}

func TestInteropChatSDK(t *testing.T) {
	check[openai.ChatCompletionNewParams](t, modeltest.Chat, func(t *testing.T, url, id string) (heard, error) {
		service := openai.NewChatCompletionService(openAIOptions(url)...)
		params := openai.ChatCompletionNewParams{
			Model: id, MaxCompletionTokens: openai.Int(maxTokens), ReasoningEffort: openai.ReasoningEffortHigh,
			StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
			Tools: []openai.ChatCompletionToolUnionParam{
				openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: toolName, Description: openai.String(description), Parameters: schema()}),
			},
			Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(system), openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
				openai.TextContentPart(prompt), openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: pictureURL()}),
			})},
		}
		var whole openai.ChatCompletionAccumulator
		var first heard
		stream := service.NewStreaming(t.Context(), params)
		for stream.Next() {
			whole.AddChunk(stream.Current())
			u := stream.Current().Usage
			first.Tokens = openAITokens(u.PromptTokens, u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens, u.CompletionTokens)
		}
		must(t, stream.Err())
		message := whole.Choices[0].Message
		first.Text = message.Content
		params.Messages = append(params.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			first.Calls = append(first.Calls, call.ID+call.Function.Name+call.Function.Arguments)
			params.Messages = append(params.Messages, openai.ToolMessage(output, call.ID))
		}
		return first, words(service.NewStreaming(t.Context(), params).Err())
	})
}
