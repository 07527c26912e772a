package markdown

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxEntries bounds the names that are looked at in one of a kind's folders.
	maxEntries = 5000
	maxDepth   = 6
)

// A Kind says where files of one sort are kept.
type Kind struct {
	// Folder holds them in the user's folder, in a plugin and in the bundle.
	Folder string
	// ProjectFolders hold them in a project. The later wins a name.
	ProjectFolders []string
	// Suffix ends a file's name, in any letter case. The default is ".md".
	Suffix string
	// Entry, if set, makes an item a folder that holds a file of this name.
	Entry string
}

// A Collection holds what was made of each file of one kind. It is not safe for
// concurrent use, but the slices that it returns never change.
type Collection[T any] struct {
	kind  Kind
	parse func(*File) (T, error)

	loaded bool
	order  []*slot[T]
	slots  map[string]*slot[T]
}

type slot[T any] struct {
	name     string
	fullName string
	label    string
	file     *File
	stamp    stamp
	text     string
	item     T
	err      error
}

// NewCollection reads nothing yet. parse is called once for each new or changed file.
func NewCollection[T any](kind Kind, parse func(*File) (T, error)) *Collection[T] {
	kind.Suffix = cmp.Or(kind.Suffix, ".md")
	return &Collection[T]{kind: kind, parse: parse}
}

// Refresh brings the collection up to date, and reports whether any file came,
// went or changed. With force it reads even files whose size and time are the same.
func (c *Collection[T]) Refresh(sources []*Source, force bool) (changed bool) {
	var order []*slot[T]
	slots := map[string]*slot[T]{}
	for _, source := range sources {
		for _, found := range source.list(c.kind) {
			s := c.update(source, found, force)
			order = append(order, s)
			slots[s.label] = s
		}
	}
	changed = !slices.Equal(order, c.order)
	c.loaded = true
	c.order = order
	c.slots = slots
	return changed
}

func (c *Collection[T]) update(source *Source, found listed, force bool) *slot[T] {
	s := &slot[T]{name: found.name, fullName: source.qualify(found.name), label: source.Label(found.path)}
	old := c.slots[s.label]
	err := found.err
	var written string
	if err == nil {
		if s.stamp = stampOf(found.at.info); old != nil && !force && old.stamp.holdsFor(s.stamp) {
			return old
		}
		written, err = source.read(found.at)
		s.text = written
		if err == nil && source.Rewrite != nil {
			s.text, err = source.Rewrite(found.path, written)
		}
	}
	if s.err = source.wrap(found.path, err); old != nil && old.text == s.text && (s.text != "" || fmt.Sprint(old.err) == fmt.Sprint(s.err)) {
		old.stamp = s.stamp
		return old
	}
	if s.err != nil {
		return s
	}
	s.file = &File{
		Source:  source,
		Path:    found.path,
		Name:    found.name,
		Label:   s.label,
		Text:    s.text,
		Body:    s.text,
		Trusted: !c.loaded && source.Trusts(found.path),
		Claude:  found.claude,
		written: written,
	}
	if strings.HasSuffix(c.kind.Suffix, ".md") || c.kind.Suffix == ".mdc" {
		s.err = s.file.split()
	}
	if s.err == nil {
		s.item, s.err = c.parse(s.file)
	}
	if _, named := errors.AsType[*Error](s.err); !named {
		s.err = source.wrap(found.path, s.err)
	}
	return s
}

// All returns the item of each file that loaded, in the order of the sources
// and then of the paths.
func (c *Collection[T]) All() []T {
	var items []T
	for _, s := range c.order {
		if s.err == nil {
			items = append(items, s.item)
		}
	}
	return items
}

// Files returns the files of [Collection.All].
func (c *Collection[T]) Files() []*File {
	var files []*File
	for _, s := range c.order {
		if s.err == nil {
			files = append(files, s.file)
		}
	}
	return files
}

// Winners returns, sorted by [File.Name], the item of the last file of each
// name. A broken file hides the others of its name.
func (c *Collection[T]) Winners() []T {
	order := slices.Clone(c.order)
	slices.Reverse(order)
	slices.SortStableFunc(order, func(a, b *slot[T]) int { return strings.Compare(a.name, b.name) })
	var items []T
	for _, s := range slices.CompactFunc(order, func(a, b *slot[T]) bool { return a.name == b.name }) {
		if s.err == nil {
			items = append(items, s.item)
		}
	}
	return items
}

// Find returns the item of the last file of a name, or why that file did not load.
// A plugin's file also has its [File.FullName].
func (c *Collection[T]) Find(name string) (item T, found bool, err error) {
	for _, s := range slices.Backward(c.order) {
		if strings.EqualFold(s.name, name) || strings.EqualFold(s.fullName, name) {
			return s.item, true, s.err
		}
	}
	return item, false, nil
}

// Problems returns an [*Error] for each file that did not load.
func (c *Collection[T]) Problems() []error {
	var problems []error
	for _, s := range c.order {
		if s.err != nil {
			problems = append(problems, s.err)
		}
	}
	return problems
}
