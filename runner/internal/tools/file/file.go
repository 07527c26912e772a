// Package file has the tools that read, search and change files.
//
// They reach the disk only through a [safefs.FS]. A change is whole
// or absent, leaves every byte outside the edit as it was, and once previewed
// applies only to the content that the preview showed. No file is replaced
// that the agent has not seen as it is. Output fits
// [tool.MaxOutput] and, when cut, says how to get the rest.
package file

import (
	"github.com/blitz-runner/blitz/runner/internal/search"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// Options is what the tools need from the session.
type Options struct {
	Workspace *safefs.FS
	// Log is the agent's conversation, which records the files that it has seen.
	Log *transcript.Log
	// Hidden, if set, names further paths that searches and listings leave out.
	Hidden func(abs string) bool
	// HoldsMask, if set, recognises text in which a secret was masked.
	HoldsMask func(text string) bool
	// Mask, if set, masks a long line before it is cut: the half of a secret
	// that a cut would leave could not be recognised afterwards.
	Mask func(text string) string
	// ApplyPatch adds apply_patch, for models that were trained on it.
	ApplyPatch bool
	// PDFs says that the model reads them.
	PDFs bool
}

// Tools returns the file tools.
func Tools(o Options) []tool.Tool {
	if o.Mask == nil {
		o.Mask = func(text string) string { return text }
	}
	tools := []tool.Tool{o.readFile(), o.listFiles(), o.glob(), o.grep(), o.writeFile(), o.editFile(), o.deleteFile()}
	if o.ApplyPatch {
		tools = append(tools, o.applyPatch())
	}
	for i, t := range tools {
		tools[i].Aliases = aliasesOf(t.Name)
	}
	return tools
}

// Snapshot names what is at the top of the workspace, in at most 500 bytes,
// for the system prompt. It is empty if there is nothing to show.
func Snapshot(o Options) string {
	dir, err := o.Workspace.Resolve("", safefs.Read)
	if err != nil {
		return ""
	}
	tree, err := o.tree(dir)
	if err != nil {
		return ""
	}
	defer tree.Root.Close()
	return search.Snapshot(tree)
}

// tree opens a folder for a search. The caller closes its Root.
func (o Options) tree(dir safefs.Path) (search.Tree, error) {
	root, err := dir.OpenFolder()
	return search.Tree{Root: root, Dir: dir.Abs, Top: dir.Root(), Hidden: o.hidden}, err
}

func (o Options) hidden(abs string) bool {
	return o.Workspace.Closed(abs) || o.Hidden != nil && o.Hidden(abs)
}
