// Package bundled holds the Markdown files that come with Blitz, laid out as
// in the user's folder. A file of the same name anywhere else replaces one.
package bundled

import (
	"embed"
	"io/fs"

	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

//go:embed files
var files embed.FS

// Source returns the bundled files.
func Source() *markdown.Source {
	sub, _ := fs.Sub(files, "files") // The name is valid.
	return &markdown.Source{Origin: markdown.Bundled, FS: sub, Trusted: true}
}
