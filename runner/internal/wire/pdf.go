package wire

import (
	"path"
	"slices"
	"strings"
)

// PDFName is the file name that OpenAI's APIs demand. The result's text has the real one.
const PDFName = "document.pdf"

// TakesPDFs reports whether a model, named PROVIDER/MODEL, is taken to read PDFs.
// Under the provider anthropic, a name of no known family is a gateway's alias for Claude.
func TakesPDFs(name string) bool {
	provider, _, _ := strings.Cut(name, "/")
	id := strings.ToLower(path.Base(name))
	others := []string{"deepseek", "glm", "kimi", "qwen", "minimax", "gpt-oss", "gemma", "llama", "stral", "grok"}
	switch {
	case provider == "ollama", slices.ContainsFunc(others, func(family string) bool { return strings.Contains(id, family) }):
		return false
	case provider == "anthropic", strings.Contains(id, "claude-"), strings.HasPrefix(id, "gemini-"), strings.HasPrefix(id, "gpt-4o"):
		return true
	}
	return GPTVersion(id) >= 4.1
}
