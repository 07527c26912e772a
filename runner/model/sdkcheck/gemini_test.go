package sdkcheck

import (
	"encoding/json"
	"testing"

	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// geminiParams is a request's body, which the SDK assembles without a type.
type geminiParams struct {
	Tools             []*genai.Tool           `json:"tools"`
	SystemInstruction *genai.Content          `json:"systemInstruction"`
	Contents          []*genai.Content        `json:"contents"`
	GenerationConfig  *genai.GenerationConfig `json:"generationConfig"`
}

func TestInteropGeminiSDK(t *testing.T) {
	check[geminiParams](t, modeltest.Gemini, func(t *testing.T, url, id string) (heard, error) {
		client, err := genai.NewClient(t.Context(), &genai.ClientConfig{APIKey: modeltest.Key, Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: url}})
		must(t, err)
		config := &genai.GenerateContentConfig{
			SystemInstruction: genai.NewContentFromText(system, genai.RoleUser), MaxOutputTokens: maxTokens,
			ThinkingConfig: &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevelHigh},
			Tools:          []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: toolName, Description: description, ParametersJsonSchema: schema()}}}},
		}
		user := genai.NewContentFromParts([]*genai.Part{{Text: prompt}, genai.NewPartFromBytes([]byte(picture), "image/png")}, genai.RoleUser)
		reply := &genai.Content{Role: genai.RoleModel}
		results := &genai.Content{Role: genai.RoleUser}
		var first heard
		for chunk, err := range client.Models.GenerateContentStream(t.Context(), id, []*genai.Content{user}, config) {
			must(t, err)
			if u := chunk.UsageMetadata; u != nil {
				first.Tokens = streamio.Tokens{
					Input: int64(u.PromptTokenCount - u.CachedContentTokenCount), CachedInput: int64(u.CachedContentTokenCount), Output: int64(u.CandidatesTokenCount + u.ThoughtsTokenCount),
				}
			}
			part := chunk.Candidates[0].Content.Parts[0]
			first.Text += part.Text
			if part.Text != "" || part.FunctionCall != nil {
				reply.Parts = append(reply.Parts, part)
			}
			if call := part.FunctionCall; call != nil {
				args, _ := json.Marshal(call.Args)
				first.Calls = append(first.Calls, call.ID+call.Name+string(args))
				results.Parts = append(results.Parts, &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: map[string]any{"output": output}}})
			}
		}
		for _, err = range client.Models.GenerateContentStream(t.Context(), id, []*genai.Content{user, reply, results}, config) {
			break
		}
		return first, err
	})
}
