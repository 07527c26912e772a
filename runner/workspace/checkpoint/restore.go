package checkpoint

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/prose"
)

// A ConflictError lists the files that someone changed after the turns did.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string {
	return "nothing was restored, because later changes to " + prose.List(e.Paths, 10) + " would be lost; revert or move them first"
}

// Restored says what [Changes.Restore] did.
type Restored struct {
	// Paths are as they were before the turns. Skipped are left as they are: they
	// have no copy of one side, being too large or unreadable, or were moved here
	// from an ignored name.
	Paths, Skipped []string
}

// Restore puts the changed files back as they were. With a [*ConflictError] or
// [ErrExpired] it has changed nothing. After any other error, such as a full
// disk, calling it again goes on from where it stopped. The caller holds the lock.
func (c *Changes) Restore(ctx context.Context) (Restored, error) {
	steps, result, err := c.plan()
	if err != nil {
		return Restored{}, err
	}
	needed := make([]*entry, len(steps))
	for i := range steps {
		needed[i] = &steps[i].before
	}
	if err := c.keepReplaced(); err != nil {
		return Restored{}, err
	}
	r, err := c.store.newReader(ctx, needed)
	if err != nil {
		return Restored{}, err
	}
	defer r.close()
	for _, e := range needed {
		if _, err := r.content(e); err != nil {
			return Restored{}, err
		}
	}
	if ctx.Err() != nil {
		return Restored{}, context.Cause(ctx)
	}
	if err := c.store.apply(steps, r); err != nil {
		return Restored{}, fmt.Errorf("restore stopped part of the way; mend the cause and repeat it: %w", err)
	}
	return result, nil
}

// Reversed returns the changes that take these back, so that restoring those
// makes these again.
func (c *Changes) Reversed() *Changes {
	reversed := &Changes{store: c.store}
	for _, step := range c.list {
		if step.after.flags&adopted == 0 { // Restoring left it in place.
			reversed.list = append(reversed.list, change{before: step.after, after: step.before})
		}
	}
	return reversed
}

// keepReplaced makes sure that what a restore overwrites can be had back.
func (c *Changes) keepReplaced() error {
	checked := map[ID]bool{"": true, inGit: true}
	for _, step := range c.list {
		if id := step.after.pack; !checked[id] && !c.store.touch(id) {
			return fmt.Errorf("%w: the copy of %s is gone", ErrExpired, step.name())
		}
		checked[step.after.pack] = true
	}
	return nil
}

// plan returns the changes that are still to be undone, with each after set to
// what is there now.
func (c *Changes) plan() (steps []change, result Restored, err error) {
	var conflicts []string
	obstacles := map[string]bool{}
	removed := map[string]bool{}
	for _, step := range c.list {
		name := step.name()
		if !step.recorded() || step.after.flags&adopted != 0 || rootOf(c.store.config.Roots, c.store.pathOf(name)) == "" {
			if !step.before.isDir() {
				result.Skipped = append(result.Skipped, name)
			}
			continue
		}
		now, obstacle, err := c.store.current(&step)
		if err != nil {
			return nil, result, err
		}
		if !now.isDir() {
			result.Paths = append(result.Paths, name)
		}
		untouched := now.same(&step.after) && len(step.foreign) == 0
		switch {
		case now.same(&step.before):
			continue
		case now.isDir() && (!untouched || (step.before.flags&opaque != 0 && !now.exists())):
			continue // an ignored folder would come back empty
		case !untouched:
			conflicts = append(conflicts, name)
		case obstacle != "":
			obstacles[obstacle] = true
		}
		step.after, removed[name] = now, !step.before.exists()
		steps = append(steps, step)
	}
	for obstacle := range obstacles {
		conflicts = append(conflicts, c.store.survivors(obstacle, removed)...)
	}
	slices.Sort(conflicts)
	if len(conflicts) > 0 {
		return nil, result, &ConflictError{Paths: slices.Compact(conflicts)}
	}
	return steps, result, nil
}

// current describes a changed name as it is now, with its content's hash.
func (s *Store) current(c *change) (now entry, obstacle string, err error) {
	now, obstacle, err = s.inspect(c.name(), time.Time{})
	idSize := max(len(c.before.object), len(c.after.object))
	if err != nil || !now.hasContent() || idSize == 0 {
		return now, obstacle, err
	}
	src, err := s.openSource(&now)
	if err != nil {
		return now, "", fmt.Errorf("%s: %w", now.name, err)
	}
	defer func() { _ = src.close() }()
	now.object, err = src.digest(idSize, io.Discard, nil)
	return now, "", err
}

// survivors lists what would be left of a file or folder that is in the way.
func (s *Store) survivors(name string, removed map[string]bool) (left []string) {
	if !removed[name] {
		return []string{name}
	}
	if strings.HasSuffix(name, "/") {
		children, _ := os.ReadDir(s.pathOf(name))
		for _, child := range children {
			below := name + child.Name()
			if child.IsDir() {
				below += "/"
			}
			left = append(left, s.survivors(below, removed)...)
		}
	}
	return left
}

// apply removes from the bottom up, writes from the top down, and last gives
// folders their modes, which may forbid writing.
func (s *Store) apply(steps []change, r *reader) error {
	for _, step := range steps {
		if step.after.exists() && step.after.isDir() {
			// If this fails, so does the step that needs it, with a better error.
			_ = s.within(step.name(), func(root *os.Root, rel string) error { return root.Chmod(rel, step.after.mode|0o700) })
		}
	}
	for _, step := range slices.Backward(steps) {
		if !step.before.exists() {
			// A new folder stays if it holds anything that the checkpoints do not cover.
			if err := s.within(step.name(), (*os.Root).Remove); err != nil && !step.before.isDir() {
				return err
			}
		}
	}
	for _, step := range steps {
		if step.before.exists() {
			data, err := r.content(&step.before)
			if err != nil {
				return err
			}
			if err := s.within(step.name(), func(root *os.Root, rel string) error { return put(root, rel, &step.before, data) }); err != nil {
				return err
			}
		}
	}
	for _, step := range slices.Backward(steps) {
		if step.before.exists() && step.before.isDir() {
			if err := s.within(step.name(), func(root *os.Root, rel string) error { return root.Chmod(rel, step.before.mode) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// within acts on a name through its root, which no link can lead out of.
func (s *Store) within(name string, act func(root *os.Root, rel string) error) error {
	path := s.pathOf(name)
	root, err := os.OpenRoot(rootOf(s.config.Roots, path))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	rel, err := filepath.Rel(root.Name(), path)
	if err != nil {
		return err
	}
	return act(root, rel)
}

// put makes a folder, or replaces a file or link in one step.
func put(root *os.Root, rel string, e *entry, data string) error {
	if e.isDir() {
		return root.MkdirAll(rel, 0o700)
	}
	if err := root.MkdirAll(filepath.Dir(rel), 0o777); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(rel), ".blitz-"+rand.Text())
	var err error
	if e.isLink() {
		err = root.Symlink(data, temp)
	} else if err = root.WriteFile(temp, []byte(data), 0o600); err == nil {
		err = root.Chmod(temp, e.mode&fs.ModePerm)
	}
	if err == nil {
		err = root.Rename(temp, rel)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}
