package wire

import (
	"path"
	"strings"
)

// PDFName is the file name that OpenAI's APIs demand. The result's text has the real one.
const PDFName = "document.pdf"

// TakesPDFs reports whether a model, named PROVIDER/MODEL, is known to read PDFs.
func TakesPDFs(name string) bool {
	id := path.Base(name)
	switch {
	case strings.HasPrefix(name, "ollama/"):
		return false
	case strings.Contains(id, "claude-"), strings.HasPrefix(id, "gemini-"), strings.HasPrefix(id, "gpt-4o"):
		return true
	}
	return GPTVersion(id) >= 4.1
}
