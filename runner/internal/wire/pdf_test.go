package wire

import "testing"

func TestWhichModelsAreSentPDFs(t *testing.T) {
	for name, want := range map[string]bool{
		"anthropic/team-default": true, "bedrock/us.anthropic.claude-opus-5": true, "router/google/gemini-3.8-flash": true, "openai/gpt-4o-mini": true,
		"anthropic/GLM-5": false, "openai/team-default": false, "openai/gpt-oss-120b": false, "openai/gpt-4": false, "ollama/claude-like": false,
	} {
		if TakesPDFs(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
