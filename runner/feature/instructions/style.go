package instructions

import "github.com/blitz-runner/blitz/runner/workspace/markdown"

// A Style says how the agent writes its answers.
type Style struct {
	Name        string `json:"name"`
	Description string `json:"description" yaml:"description"`
	File        string `json:"file"`
	Text        string `json:"-"`
}

// NewStyles returns an empty collection of styles.
func NewStyles() *markdown.Collection[Style] {
	kind := markdown.Kind{Folder: "styles", ProjectFolders: []string{".claude/output-styles", ".agents/styles", ".blitz/styles"}}
	return markdown.NewCollection(kind, func(file *markdown.File) (Style, error) {
		style := Style{Name: file.Name, File: file.Label, Text: file.Body}
		err := file.Decode(&style)
		return style, err
	})
}
