package lsp

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/charset"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

const maxDocument = 4 << 20

// A stamp tells one state of a file from another.
type stamp struct {
	size, modified int64
	hidden         bool
}

// A document is a file whose text the server takes from Blitz, not from the disk.
type document struct {
	version int
	text    string
	// diagnostics are those after the server's diagnosed-th change.
	diagnostics []diagnostic
	diagnosed   int
}

// text reads a file that the model could read too.
func (c *Config) text(abs string) (string, error) {
	path, err := c.Workspace.Resolve(abs, safefs.Read)
	if err != nil {
		return "", err
	}
	if c.hidden(path.Abs) {
		return "", fmt.Errorf("%s may not be read", path.Name)
	}
	file, info, err := path.Open()
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.Size() > maxDocument {
		return "", fmt.Errorf("%s is larger than %d MiB", path.Name, maxDocument>>20)
	}
	data, err := io.ReadAll(charset.Of(path.Abs, path.Root()).Decode(file))
	return strings.TrimPrefix(string(data), "\ufeff"), err
}

// show gives the server a document's text, as a new version of it.
func (in *instance) show(abs, text string) *document {
	d := in.documents[abs]
	if d == nil {
		d = &document{version: 1, text: text, diagnosed: -1}
		in.documents[abs] = d
		in.notify("textDocument/didOpen", object{"textDocument": object{"uri": uriOf(abs), "languageId": languageID(in.Name, abs), "version": 1, "text": text}})
		return d
	}
	d.version++
	d.text = text
	in.notify("textDocument/didChange", object{"textDocument": object{"uri": uriOf(abs), "version": d.version}, "contentChanges": []object{{"text": text}}})
	return d
}

// open makes sure that the server has a file as it is now.
func (in *instance) open(abs string) (*document, error) {
	text, err := in.config.text(abs)
	if err != nil {
		return nil, err
	}
	d := in.documents[abs]
	if d == nil || d.text != text {
		if d != nil {
			in.changes++
		}
		d = in.show(abs, text)
	}
	return d, nil
}

// isManifest names the files that say how the sources are built.
func isManifest(name string) bool {
	return slices.Contains([]string{
		"go.mod", "go.sum", "go.work", "Cargo.toml", "package.json", "tsconfig.json", "jsconfig.json", "pyproject.toml", "pom.xml", "compile_commands.json",
	}, name)
}

func (in *instance) scan(ctx context.Context) (map[string]stamp, error) {
	found := map[string]stamp{}
	for _, root := range in.config.Workspace.Roots() {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, unreadable error) error {
			switch {
			case unreadable != nil:
			case entry.IsDir() && path != root && slices.Contains([]string{".git", "node_modules", ".venv"}, entry.Name()):
				return fs.SkipDir
			case !entry.IsDir() && (in.handles(path) || isManifest(entry.Name())):
				if info, err := entry.Info(); err == nil {
					hidden := in.config.hidden(path) || entry.Type() == fs.ModeSymlink && in.config.leadsToHidden(path)
					found[path] = stamp{info.Size(), info.ModTime().UnixNano(), hidden}
				}
			}
			return context.Cause(ctx)
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// catchUp tells the server what has changed on the disk, whoever changed it. A
// source that may not be read is opened with no text: otherwise a hover or a
// diagnostic in any other file could quote its constants and comments.
func (in *instance) catchUp(ctx context.Context) error {
	const created, changed, deleted = 1, 2, 3
	disk, err := in.scan(ctx)
	if err != nil {
		return err
	}
	var events []object
	tell := func(path string, kind int) {
		// The first scan is of what the server finds by itself.
		if in.disk != nil {
			events = append(events, object{"uri": uriOf(path), "type": kind})
		}
		if disk[path].hidden && in.handles(path) {
			in.show(path, "")
		} else if in.documents[path] == nil {
			return
		} else if _, err := in.open(path); err != nil {
			delete(in.documents, path)
			in.notify("textDocument/didClose", object{"textDocument": object{"uri": uriOf(path)}})
		}
	}
	for path, now := range disk {
		if was, known := in.disk[path]; !known {
			tell(path, created)
		} else if was != now {
			tell(path, changed)
		}
	}
	for path := range in.disk {
		if _, exists := disk[path]; !exists {
			tell(path, deleted)
		}
	}
	in.disk = disk
	if len(events) > 0 {
		in.changes++
		in.notify("workspace/didChangeWatchedFiles", object{"changes": events})
	}
	return nil
}

// caveat explains the errors that sources with no text cause.
func (in *instance) caveat() string {
	for path, file := range in.disk {
		if file.hidden && in.handles(path) {
			return "\n[Some sources may not be read, so the server does not know what they declare.]"
		}
	}
	return ""
}
