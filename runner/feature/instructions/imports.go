package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

const (
	maxImportDepth = 5
	// maxMentions bounds the @ words of one file that are looked up.
	maxMentions = 500
)

// A mention is an @path in a file.
type mention struct {
	path string
	line int
	// alone says that it has its line to itself, and so is surely an import. In
	// a sentence, it may be a person or a package.
	alone bool
}

// load adds a file, and after it those that it imports. Each is added once, which
// also ends a cycle.
func (g *gathering) load(source *markdown.Source, name string, paths []string, depth int) error {
	label := source.Label(name)
	if g.seen["\x00"+label] {
		return nil
	}
	text, err := g.reader.Read(source, name)
	switch {
	case err != nil:
		return err
	case depth > maxImportDepth:
		return fmt.Errorf("imports go more than %d deep; import it from a file nearer the top", maxImportDepth)
	case strings.ContainsRune(text, 0):
		return &markdown.Error{File: label, Err: errors.New("it is not text; save it as UTF-8")}
	}
	g.seen["\x00"+label] = true
	mentions, prose := scan(text)
	if prose {
		g.add(ext.Note{From: label, Text: strings.TrimSpace(text), Paths: paths})
	}
	for _, m := range mentions[:min(len(mentions), maxMentions)] {
		target := path.Join(path.Dir(name), m.path)
		// The user's own files often name each other as ~/.claude/NAME.
		fromHome, isOwn := strings.CutPrefix(m.path, "~/"+filepath.Base(source.Dir)+"/")
		isOwn = isOwn && source.Origin == markdown.User
		if isOwn {
			target = fromHome
		}
		if m.path[0] == '/' || m.path[0] == '~' && !isOwn {
			err = errors.New("an import is a path from this file, inside its repository or folder")
		} else if err = g.load(source, target, paths, depth+1); !m.alone && (errors.Is(err, fs.ErrNotExist) || err != nil && source.IsFolder(target)) {
			continue
		}
		if err != nil && (m.alone || path.Ext(m.path) != "") {
			if inner, ok := errors.AsType[*markdown.Error](err); ok {
				err = inner.Err
			}
			g.problems = append(g.problems, &markdown.Error{File: label, Line: m.line, Err: fmt.Errorf("@%s: %w", m.path, err)})
		}
	}
	return nil
}

// scan finds the mentions outside code, and reports whether the text has
// anything but lines of imports.
func scan(text string) (mentions []mention, prose bool) {
	fence := ""
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		marks := line[:len(line)-len(strings.TrimLeft(line, "`~"))]
		switch {
		case fence != "":
			if marks == line && strings.HasPrefix(marks, fence) {
				fence = ""
			}
		case len(marks) >= 3 && !strings.Contains(line[len(marks):], "`"):
			fence = marks
			prose = true
		case len(line) > 1 && line[0] == '@' && !strings.ContainsAny(line, " \t") && path.Ext(line) != "":
			mentions = append(mentions, mention{strings.ReplaceAll(line[1:], `\`, "/"), number, true})
		case strings.Contains(line, "@"):
			mentions = append(mentions, inSentence(line, number)...)
			prose = true
		case line != "":
			prose = true
		}
	}
	return mentions, prose
}

func inSentence(line string, number int) (mentions []mention) {
	for i, stretch := range strings.Split(line, "`") {
		for word := range strings.FieldsSeq(stretch) {
			name, marked := strings.CutPrefix(strings.TrimLeft(word, "(*"), "@")
			if name = strings.TrimRight(name, ".,;:!?)*"); marked && name != "" && i%2 == 0 {
				mentions = append(mentions, mention{path: name, line: number})
			}
		}
	}
	return mentions
}
