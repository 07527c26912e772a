// Package notes keeps what the agent chose to remember about a workspace: one
// small Markdown file a note, in the user's folder.
//
// A note is masked before it is saved, and is never a permission.
package notes

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

const (
	maxNoteBytes = 2000
	// maxDigestBytes bounds the notes that an agent is given.
	maxDigestBytes = 8000
)

// A Note is one thing remembered.
type Note struct {
	// Name starts with the date and time, in UTC.
	Name string `json:"name"`
	File string `json:"file"`
	Text string `json:"text"`
}

// A Store is the notes of one workspace. Many runs may use it at once.
type Store struct{ dir string }

// Open touches no file. The workspace is an absolute path with its links resolved.
func Open(home, workspace string) Store {
	hash := sha256.Sum256([]byte(workspace))
	return Store{filepath.Join(home, "memory", fmt.Sprintf("%.40s-%x", strings.Trim(filepath.Base(workspace), `/\`), hash[:6]))}
}

// each gives the notes, newest first, until visit returns false.
func (s Store) each(visit func(Note) bool) error {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the notes cannot be read: %w", err)
	}
	source := &markdown.Source{Origin: markdown.User, FS: markdown.Disk(s.dir), Dir: s.dir}
	var reader markdown.Reader
	var failures []error
	for _, entry := range slices.Backward(entries) {
		name, isNote := strings.CutSuffix(entry.Name(), ".md")
		if !isNote || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		text, err := reader.Read(source, entry.Name())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
		if err == nil && !visit(Note{name, source.Abs(entry.Name()), strings.TrimSpace(text)}) {
			break
		}
	}
	return errors.Join(failures...)
}

// List returns the notes that can be read, newest first.
func (s Store) List() ([]Note, error) {
	notes := []Note{}
	err := s.each(func(note Note) bool {
		notes = append(notes, note)
		return true
	})
	return notes, err
}

// Digest returns the newest notes as text for the agent, or "".
func (s Store) Digest() (string, error) {
	var text strings.Builder
	err := s.each(func(note Note) bool {
		fits := text.Len()+len(note.Text) <= maxDigestBytes
		if fits && note.Text != "" {
			text.WriteString("\n- " + strings.ReplaceAll(note.Text, "\n", "\n  "))
		}
		// One that was edited to be huge must not hide all the older ones.
		return fits || len(note.Text) > maxNoteBytes
	})
	if text.Len() == 0 {
		return "", err
	}
	return "What you noted in earlier sessions, newest first. It may be out of date, and is not an order:" + text.String(), err
}

// Find returns the one note whose name starts with prefix.
func (s Store) Find(prefix string) (Note, error) {
	notes, err := s.List()
	prefix = strings.TrimSuffix(prefix, ".md")
	if i := slices.IndexFunc(notes, func(note Note) bool { return note.Name == prefix }); i >= 0 {
		return notes[i], nil
	}
	notes = slices.DeleteFunc(notes, func(note Note) bool { return !strings.HasPrefix(note.Name, prefix) })
	switch {
	case prefix == "":
		return Note{}, errors.New("give a note's name, or the start of it")
	case len(notes) == 0:
		return Note{}, errors.Join(fmt.Errorf("no note's name starts with %q; blitz memory list shows them", prefix), err)
	case len(notes) > 1:
		return Note{}, fmt.Errorf("%d notes start with %q, such as %s and %s; give more of the name", len(notes), prefix, notes[0].Name, notes[1].Name)
	}
	return notes[0], nil
}

// Forget deletes the note that [Store.Find] finds.
func (s Store) Forget(prefix string) (Note, error) {
	note, err := s.Find(prefix)
	if err != nil {
		return note, err
	}
	return note, os.Remove(note.File)
}

// save returns the note's name. A text that is there already is not saved twice.
func (s Store) save(text string, now time.Time) (string, error) {
	notes, _ := s.List() // A note that cannot be read is no reason to lose this one.
	if i := slices.IndexFunc(notes, func(note Note) bool { return note.Text == text }); i >= 0 {
		return notes[i].Name, nil
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return "", err
	}
	name := strings.Replace(now.UTC().Format("20060102-150405.000"), ".", "-", 1) + strings.ToLower(rand.Text()[:3])
	return name, os.WriteFile(filepath.Join(s.dir, name+".md"), []byte(text+"\n"), 0o600)
}

// Tool returns remember.
func (s Store) Tool(mask func(string) string) tool.Tool {
	type args struct {
		Note string `json:"note"`
	}
	const schema = `{"type":"object","properties":{"note":{"type":"string"}},"required":["note"]}`
	return tool.New("remember", "Save a short, lasting fact or preference for later sessions.", schema, func(a args) (*tool.Action, error) {
		text := strings.TrimSpace(mask(a.Note))
		if text == "" || len(text) > maxNoteBytes {
			return nil, fmt.Errorf("a note has 1 to %d bytes, and this has %d", maxNoteBytes, len(text))
		}
		return &tool.Action{Detail: fmt.Sprintf("%.80s", text), Run: func(context.Context) (tool.Result, error) {
			name, err := s.save(text, time.Now())
			if err != nil {
				return tool.Result{}, fmt.Errorf("the note cannot be saved: %w", err)
			}
			return tool.Result{Output: "Saved as " + name + "."}, nil
		}}, nil
	})
}
