package lsp

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/goccy/go-json"
)

// An object is the parameters of a message, which are only ever written.
type object = map[string]any

// A position counts lines from 0, and characters in UTF-16 units from 0.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct {
	Start position `json:"start"`
}

type location struct {
	URI   string `json:"uri"`
	Range span   `json:"range"`
}

type symbol struct {
	Name     string   `json:"name"`
	Location location `json:"location"`
}

type diagnostic struct {
	Range    span   `json:"range"`
	Severity int    `json:"severity"`
	Message  string `json:"message"`
}

// oneOrMany is a result that the protocol lets be a value, a list or null.
type oneOrMany[T any] []T

func (m *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*[]T)(m))
	}
	*m = make([]T, 1)
	return json.Unmarshal(data, &(*m)[0])
}

// markup is a string, or an object that holds one.
type markup string

func (m *markup) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(m))
	}
	var wrapped struct {
		Value string `json:"value"`
	}
	err := json.Unmarshal(data, &wrapped)
	*m = markup(wrapped.Value)
	return err
}

func uriOf(abs string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/")}).String()
}

// pathOf returns "" for what is not a file.
func pathOf(uri string) string {
	address, err := url.Parse(uri)
	if err != nil || address.Scheme != "file" {
		return ""
	}
	if afterSlash := filepath.FromSlash(strings.TrimPrefix(address.Path, "/")); filepath.IsAbs(afterSlash) {
		return filepath.Clean(afterSlash) // It has a drive's letter.
	}
	return filepath.Clean(address.Path)
}

// usualExtensions are a language's files, if the settings name none.
func usualExtensions(language string) []string {
	return strings.Fields(map[string]string{
		"go": ".go", "python": ".py .pyi", "rust": ".rs", "java": ".java", "ruby": ".rb", "c": ".c .h", "cpp": ".cc .cpp .cxx .h .hh .hpp",
		"typescript": ".ts .tsx .mts .cts .js .jsx .mjs .cjs", "javascript": ".js .jsx .mjs .cjs",
	}[language])
}

// languageID tells apart the languages that one server commonly serves.
func languageID(language, path string) string {
	return cmp.Or(map[string]string{
		".tsx": "typescriptreact", ".jsx": "javascriptreact", ".js": "javascript", ".mjs": "javascript", ".cjs": "javascript",
	}[filepath.Ext(path)], language)
}
