package checkpoint

import (
	"maps"
	"os"
	"slices"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
)

// NotePath names a file of the store that belongs to this workspace, and expires with its checkpoints.
func (s *Store) NotePath(kind string) string { return s.workspaceFile(kind) }

// WriteNote replaces the file at [Store.NotePath], which may be the store's first.
func (s *Store) WriteNote(kind string, data []byte) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return plainfile.Replace(s.NotePath(kind), data, 0o600)
}

// After returns these changes as if they had begun with some earlier ones, oldest
// first. An earlier change to a file that someone else has edited since is left out.
func (c *Changes) After(earlier ...*Changes) *Changes {
	net := map[string]change{}
	for _, changes := range append(slices.Clip(earlier), c) {
		for _, step := range changes.list {
			if last, ok := net[step.name()]; ok && last.after.same(&step.before) {
				step.before = last.before
			}
			net[step.name()] = step
		}
	}
	joined := &Changes{store: c.store}
	for _, name := range slices.Sorted(maps.Keys(net)) {
		step := net[name]
		if _, own := c.find(name); !step.before.same(&step.after) && (own || c.store.stands(&step)) {
			joined.list = append(joined.list, step)
		}
	}
	return joined
}

// stands reports whether a file is still as a change left it.
func (s *Store) stands(c *change) bool {
	now, _, err := s.current(c)
	return err == nil && now.same(&c.after)
}

// Unstaged returns the changes that git's index does not show.
func (c *Changes) Unstaged() *Changes {
	lender := c.store.lenderAt(c.store.workspace)
	return &Changes{store: c.store, list: slices.DeleteFunc(c.files(), func(step change) bool {
		if tracked := lender.tracked(step.name()); tracked != nil {
			return tracked.Object != step.before.object
		}
		return !step.after.exists()
	})}
}
