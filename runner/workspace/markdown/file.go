package markdown

import (
	"fmt"
	"strings"
)

// A File is one file of a kind, as it was when it was read.
type File struct {
	Source *Source
	// Path is the file's in its source, and Label names it for people.
	Path, Label string
	// Name is in lower case: db/Migrate.md is "db:migrate". With [Kind.Entry] it
	// is the folder's.
	Name string
	// Text is the whole file. Body is all but the frontmatter, trimmed.
	// A file that is not Markdown is all body.
	Text, Body string
	// Title is what stands above the frontmatter. Body starts with it.
	Title string
	// Trusted says that the file may run code and loosen policy: the user has
	// vouched for it, and it is as it was at the collection's first refresh. So
	// no edit, by the agent or anyone else, loosens a running session.
	Trusted bool
	// Claude says that the file was written for Claude Code, and means what it does there.
	Claude bool

	fields []field
	// written is the text before [Source.Rewrite].
	written string
}

// FullName is "plugin:name" for a plugin's file, and otherwise its name.
func (f *File) FullName() string { return f.Source.qualify(f.Name) }

// AsWritten returns the file as it was before [Source.Rewrite].
func (f *File) AsWritten() (*File, error) {
	original := *f
	original.Text = f.written
	return &original, original.split()
}

// A field is one top-level key of the frontmatter.
type field struct {
	key string
	// value is all after the colon, further lines included.
	value string
	line  int
}

// An Error says what is wrong in a file, and where.
type Error struct {
	File string
	// Line is 0 if the error is about the whole file.
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Parse reads a Markdown text that belongs to no source.
func Parse(label, text string) (*File, error) {
	file := &File{Label: label, Text: text, written: text}
	return file, file.split()
}

// Has reports whether the frontmatter has a key.
func (f *File) Has(key string) bool { return f.line(key) > 0 }

// Keys lists the frontmatter's keys, as they are written.
func (f *File) Keys() []string {
	var keys []string
	for _, field := range f.fields {
		keys = append(keys, field.key)
	}
	return keys
}

// Value returns what is written for a key, as one line of text.
func (f *File) Value(key string) string {
	for _, field := range f.fields {
		if Key(field.key) == Key(key) {
			return text(field.value)
		}
	}
	return ""
}

// Errorf returns an [*Error] at the line of a key, if the file has that key.
func (f *File) Errorf(key, format string, args ...any) error {
	return &Error{File: f.Label, Line: f.line(key), Err: fmt.Errorf(format, args...)}
}

func (f *File) line(key string) int {
	key = Key(key)
	for _, field := range f.fields {
		if Key(field.key) == key {
			return field.line
		}
	}
	return 0
}

// Key makes allowed-tools, allowed_tools and allowedTools one key.
func Key(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "-", ""), "_", ""))
}
