package markdown

import (
	"errors"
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
	// Text is the whole file. Body is what follows the frontmatter, trimmed.
	// A file that is not Markdown is all body.
	Text, Body string
	// Trusted says that the file may run code and loosen policy: the user has
	// vouched for it, and it is as it was at the collection's first refresh. So
	// no edit, by the agent or anyone else, loosens a running session.
	Trusted bool

	fields []field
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
	file := &File{Label: label, Text: text}
	return file, file.split()
}

// Has reports whether the frontmatter has a key.
func (f *File) Has(key string) bool { return f.line(key) > 0 }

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

// split parts the frontmatter into its keys. Each is decoded alone, so one that
// is not strict YAML does not spoil the rest.
func (f *File) split() error {
	const maxFields = 200
	rest := strings.TrimLeft(f.Text, " \t\n")
	first, rest, _ := strings.Cut(rest, "\n")
	if strings.TrimSpace(first) != "---" {
		f.Body = strings.TrimSpace(f.Text)
		return nil
	}
	opening := strings.Count(f.Text[:len(f.Text)-len(rest)], "\n")
	indent, start := -1, 0
	for number := opening + 1; rest != ""; number++ {
		at := len(f.Text) - len(rest)
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		text := strings.TrimLeft(line, " \t")
		if strings.TrimRight(line, " \t") == "---" {
			f.Body = strings.TrimSpace(rest)
			return nil
		}
		if text == "" || (text[0] == '#' && len(line)-len(text) <= max(indent, 0)) {
			continue
		}
		if indent < 0 {
			indent = len(line) - len(text)
		}
		if len(f.fields) > 0 && (len(line)-len(text) > indent || strings.ContainsRune("-]}", rune(text[0]))) {
			f.fields[len(f.fields)-1].value = f.Text[start : at+len(line)]
			continue
		}
		key, value, ok := strings.Cut(text, ":")
		key = strings.Trim(strings.TrimSpace(key), `"'`)
		switch {
		case !ok || key == "":
			return &Error{f.Label, number, fmt.Errorf("%.60q is not `key: value`; indent it if it continues the line above, or end the frontmatter with --- before it", text)}
		case f.Has(key):
			return &Error{f.Label, number, fmt.Errorf("%s is set twice; keep one", key)}
		case len(f.fields) == maxFields:
			return &Error{f.Label, number, fmt.Errorf("the frontmatter has more than %d keys", maxFields)}
		}
		f.fields, start = append(f.fields, field{key, value, number}), at+len(line)-len(value)
	}
	return &Error{f.Label, max(opening, 1), errors.New("the frontmatter has no end; close it with a line of ---")}
}
