package adkllm

import (
	"testing"

	adk "google.golang.org/adk/v2/model"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/model"
)

func TestAReplyThatDidNotFinishIsNotTakenForOneThatDid(t *testing.T) {
	for reason, want := range map[genai.FinishReason]model.Stop{
		"": model.Finished, "STOP": model.Finished, "OTHER": model.Finished, "CONTINUATION": model.Truncated, "SPII": model.Refused, "MALFORMED_FUNCTION_CALL": "",
	} {
		reply := &model.Reply{Message: &model.Message{}, Stop: model.Finished}
		usage := &genai.GenerateContentResponseUsageMetadata{PromptTokenCount: 10, ToolUsePromptTokenCount: 5, CachedContentTokenCount: 3}
		if err := add(reply, &adk.LLMResponse{FinishReason: reason, UsageMetadata: usage}); err != nil {
			reply.Stop = ""
		}
		if reply.Stop != want || reply.Tokens.Input != 12 {
			t.Errorf("%q: got %q and %+v, want %q", reason, reply.Stop, reply.Tokens, want)
		}
	}
}
