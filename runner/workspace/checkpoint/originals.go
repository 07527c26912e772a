package checkpoint

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// A File is a file or a link as it was before some changes.
type File struct {
	Name string
	// Absent says that there was none.
	Absent bool
	Mode   fs.FileMode
	// Data is the content, or the target of a link.
	Data []byte
}

func (c *Changes) find(name string) (change, bool) {
	i, found := slices.BinarySearchFunc(c.list, name, func(c change, name string) int { return strings.Compare(c.name(), name) })
	if !found {
		return change{}, false
	}
	return c.list[i], true
}

// Only returns the changes to some files.
func (c *Changes) Only(names []string) *Changes {
	only := &Changes{store: c.store}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if change, found := c.find(name); found {
			only.list = append(only.list, change)
		}
	}
	return only
}

// Created reports whether a file is among the changes, and did not exist before them.
func (c *Changes) Created(name string) bool {
	change, found := c.find(name)
	return found && !change.before.exists()
}

// Originals returns each changed file as it was. One that was too large to copy
// counts as absent.
func (c *Changes) Originals(ctx context.Context) ([]File, error) {
	changed := c.files()
	if len(changed) == 0 {
		return nil, nil
	}
	entries := make([]*entry, len(changed))
	for i := range changed {
		entries[i] = &changed[i].before
	}
	r, err := c.store.newReader(ctx, entries)
	if err != nil {
		return nil, err
	}
	defer r.close()
	files := make([]File, len(entries))
	for i, e := range entries {
		files[i] = File{Name: e.name, Absent: !e.exists() || !kept(e), Mode: e.mode}
		if files[i].Absent {
			continue
		}
		content, err := r.content(e)
		if err != nil {
			return nil, err
		}
		files[i].Data = []byte(content)
	}
	return files, nil
}

// Digest is the same for two sets of changes only if they leave the files the same.
func (c *Changes) Digest() string {
	hash := sha256.New()
	for _, change := range c.files() {
		fmt.Fprintf(hash, "%q %v %x %d\n", change.name(), change.after.mode, change.after.object, change.after.size)
	}
	return string(hash.Sum(nil))
}
