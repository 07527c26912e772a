package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"syscall"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/config/tomldoc"
)

// The settings files: the user's in BLITZ_HOME, and the project's in the workspace.
const (
	userFile    = ".env.toml"
	projectFile = ".blitz/settings.toml"
	// LocalFile is the user's own for one project, and is kept out of git.
	LocalFile = ".blitz/settings.local.toml"
)

const maxFileBytes = 256 << 10

// A setting is one value from one place. Each item of a list is its own.
type setting struct {
	key
	value  reflect.Value
	source string
}

// readFile returns nil for a file that does not exist.
func readFile(files fs.FS, name string, limit int64) ([]byte, error) {
	text, err := plainfile.ReadFS(files, name, limit)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return text, err
}

func unreadable(name string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot read %s: %w; put a plain, readable file there, or remove it", name, err)
}

func parseDocument(name string, text []byte) (*tomldoc.Document, error) {
	document, err := tomldoc.Parse(text)
	if failure, ok := errors.AsType[*tomldoc.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", name, failure.Line, failure.Reason)
	}
	return document, err
}

// parseFile checks every key and value of a file, which errors call name.
// ignore, for a project's file, is told of each faulty key that a project may not set anyway.
func (o Options) parseFile(name string, text []byte, ignore func(source, key string)) ([]setting, error) {
	if len(text) == 0 {
		return nil, nil
	}
	document, err := parseDocument(name, text)
	if err != nil {
		return nil, err
	}
	f := &file{name: name, document: document, ignore: ignore}
	if err := f.table(topKey(o.Declared), nil, document.Tree); err != nil {
		return nil, err
	}
	for _, s := range f.settings {
		if err := refusePolicyKey(s.key); err != nil {
			return nil, fmt.Errorf("%s: %w", s.source, err)
		}
	}
	return f.settings, nil
}

type file struct {
	name     string
	document *tomldoc.Document
	settings []setting
	ignore   func(source, key string)
	// lists, if set, gets the source of each list.
	lists map[string]string
}

// table reads the entries of a table. written is its key as the file spells it.
func (f *file) table(table key, written []string, entries map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		written := append(slices.Clip(written), name)
		k, err := table.child(name)
		inner, isTable := entries[name].(map[string]any)
		switch {
		case err != nil && f.ignore != nil && neverFromProject(written):
			f.ignoreKey(written)
			continue
		case err != nil:
		case k.isTable() && isTable:
			if err := f.table(k, written, inner); err != nil {
				return err
			}
		case k.isTable():
			err = fmt.Errorf("%s is a table: put its keys below the line [%[1]s]", tomldoc.FormatKey(written))
		default:
			err := f.values(k, written, entries[name])
			if err != nil && f.ignore != nil && class(k.tag.Get("project")) == never {
				f.ignoreKey(written)
			} else if err != nil {
				return err
			}
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", f.name, f.document.Line(written), err)
		}
	}
	return nil
}

func (f *file) ignoreKey(written []string) {
	f.ignore(fmt.Sprintf("%s:%d", f.name, f.document.Line(written)), tomldoc.FormatKey(written))
}

// values reads a key's value. One item may stand in the place of a list.
func (f *file) values(k key, written []string, raw any) error {
	items, isList := raw.([]any)
	if !isList || !k.isList() {
		items = []any{raw}
	}
	if f.lists != nil && k.isList() {
		f.lists[k.String()] = fmt.Sprintf("%s:%d", f.name, f.document.Line(written))
	}
	lines := f.document.ItemLines(written)
	if len(lines) != len(items) {
		lines = slices.Repeat([]int{f.document.Line(written)}, len(items))
	}
	for i, item := range items {
		source := fmt.Sprintf("%s:%d", f.name, lines[i])
		value, err := k.convert(item)
		if err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
		if whole, ok := value.Addr().Interface().(record); ok {
			if err := whole.settle(k.path, source); err != nil {
				return fmt.Errorf("%s: %s: %w", source, k, err)
			}
		}
		f.settings = append(f.settings, setting{k, value, source})
	}
	return nil
}
