package markdown

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

// listed is a file of a kind, or a place where the search for them failed.
type listed struct {
	name, path string
	at         spot
	err        error
	// claude is [File.Claude].
	claude bool
}

type walk struct {
	source  *Source
	kind    Kind
	top     string
	entries int
	// inClaude says that top lies in a project's folder for Claude Code.
	inClaude bool
	found    []listed
	// seen are the folders entered: one agent's is often a link to another's.
	seen map[string]bool
}

const claudeFolder = ".claude/"

func (s *Source) foldersOf(kind Kind) []string {
	switch {
	case s.Origin == Project:
		return kind.ProjectFolders
	case s.Origin == User && s.Claude:
		// The user's folder for Claude Code is laid out like a project's.
		for _, folder := range kind.ProjectFolders {
			if name, ok := strings.CutPrefix(folder, claudeFolder); ok {
				return []string{name}
			}
		}
		return nil
	}
	return []string{kind.Folder}
}

func (s *Source) list(kind Kind) []listed {
	w := walk{source: s, kind: kind, seen: map[string]bool{}}
	for _, level := range s.Levels() {
		for _, folder := range s.foldersOf(kind) {
			w.top = path.Join(level, folder)
			w.entries = 0
			w.inClaude = strings.HasPrefix(folder, claudeFolder)
			if folder == "" || s.Folders != nil && !slices.Contains(s.Folders, folder) {
				continue
			}
			at, err := s.find(w.top)
			if errors.Is(err, fs.ErrNotExist) || (err == nil && (!at.mode.IsDir() || s.Origin == Project && s.blocks(at))) {
				continue
			}
			if err != nil {
				w.found = append(w.found, listed{path: w.top, err: err})
			} else {
				w.enter(at, "", 1)
			}
		}
	}
	return w.found
}

// enter lists a folder, which lies at rel below the kind's.
func (w *walk) enter(folder spot, rel string, depth int) {
	place := path.Join(folder.dir, folder.path)
	if w.seen[place] {
		return
	}
	w.seen[place] = true
	if w.kind.Entry != "" && rel != "" {
		if at, err := w.source.follow(folder, w.kind.Entry); !errors.Is(err, fs.ErrNotExist) {
			w.add(path.Base(rel), path.Join(rel, w.kind.Entry), at, err)
			return
		}
	}
	entries, err := fs.ReadDir(folder.fs, folder.path)
	w.entries += len(entries)
	if w.entries > maxEntries {
		err = fmt.Errorf("%s holds more than %d entries; move what does not belong there", w.top, maxEntries)
	}
	if err != nil {
		w.add("", rel, folder, err)
		return
	}
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), w.kind.Entry) }); i >= 0 && rel != "" {
		at, err := w.source.follow(folder, entries[i].Name())
		w.add(path.Base(rel), path.Join(rel, entries[i].Name()), at, err)
		return
	}
	for _, entry := range entries {
		name := entry.Name()
		stem := len(name) - len(w.kind.Suffix)
		// A folder's README describes it, and is none of its items.
		item := w.kind.Entry == "" && stem > 0 && strings.EqualFold(name[stem:], w.kind.Suffix) && !strings.EqualFold(name, "README.md")
		// A name in capitals, such as INDEX.md, is about the folder too.
		if loose, ok := strings.CutSuffix(name, ".md"); ok && w.kind.Entry != "" && rel == "" && entry.Type().IsRegular() && loose != "" && spelling.IsLower(loose, "-_") {
			w.add("", name, folder, fmt.Errorf("it needs a folder of its own; move it to %s", path.Join(w.top, loose, w.kind.Entry)))
		}
		if name[0] == '.' || w.entries > maxEntries || (!item && entry.Type().IsRegular()) {
			continue
		}
		at, err := w.source.follow(folder, name)
		switch {
		case err == nil && at.mode.IsDir():
			if depth < maxDepth {
				w.enter(at, path.Join(rel, name), depth+1)
			}
		case item:
			w.add(strings.ReplaceAll(path.Join(rel, name[:stem]), "/", ":"), path.Join(rel, name), at, err)
		case errors.Is(err, errLeaves):
			w.add(name, path.Join(rel, name), at, err)
		}
	}
}

func (w *walk) add(name, rel string, at spot, err error) {
	// A file of Blitz's own keeps its meaning when it is reached through a link in .claude.
	place := "/" + at.path
	isOwn := strings.Contains(place, "/.blitz/") || strings.Contains(place, "/.agents/")
	claude := w.source.Claude || w.inClaude && !isOwn
	w.found = append(w.found, listed{name: strings.ToLower(name), path: path.Join(w.top, rel), at: at, err: err, claude: claude})
}
