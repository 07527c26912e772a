package checkpoint

import (
	"io/fs"
	"slices"
	"sort"
	"strings"
)

// A snapshot is a checkpoint in memory. It never changes once it has an id.
type snapshot struct {
	id    ID
	roots []string
	// entries are sorted by name.
	entries []entry
	// rescued are copies of what the checkpoint before had only borrowed from
	// git, and has changed since.
	rescued []entry
	// base is the whole snapshot that this one is stored as a difference from.
	base *snapshot
}

// unscanned is the name of an entry that says that only the snapshot's own entries
// are known. No file has it, and it sorts first.
const unscanned = ""

func (snap *snapshot) scanned() bool {
	return len(snap.entries) == 0 || snap.entries[0].name != unscanned
}

// An entry is a file, a link, or a folder, whose name ends in a slash.
type entry struct {
	name string
	// object is git's id for the exact bytes, raw. It is empty if they were not read.
	object string
	place
	size int64
	// stamp is a digest of the times and size, which every write changes.
	stamp uint64
	mode  fs.FileMode
	flags flags
}

// A place is where content is kept: in a checkpoint's file, in git, or nowhere.
type place struct {
	pack   ID
	offset int64
}

const (
	inGit ID = "git"
	// inSelf stands for the checkpoint being written, whose id is not yet known.
	inSelf ID = "self"
)

type flags uint8

const (
	// absent marks a name that is known not to exist.
	absent flags = 1 << iota
	// opaque marks what was not looked into: ignored, blocked or unreadable.
	opaque
	// racy marks a file so fresh that another write might leave its stamp the same.
	racy
	// adopted marks what the turn moved here from an ignored or blocked name.
	adopted
	// dropped marks, in a stored difference, a name that only the base has.
	dropped
	// unlisted marks an ignored file that is covered all the same.
	unlisted
)

func (e *entry) exists() bool { return e.flags&absent == 0 }
func (e *entry) isDir() bool  { return strings.HasSuffix(e.name, "/") }
func (e *entry) isLink() bool { return e.mode&fs.ModeSymlink != 0 }

// hasContent is true of the files and links that a checkpoint covers.
func (e *entry) hasContent() bool { return e.flags&(absent|opaque) == 0 && !e.isDir() }

// same reports whether nothing that is restored differs between two entries.
func (e *entry) same(other *entry) bool {
	switch {
	case !e.exists() || !other.exists():
		return e.exists() == other.exists()
	case e.mode != other.mode || e.isDir():
		return e.mode == other.mode
	case e.object == "" || other.object == "":
		return e.stamp == other.stamp
	}
	return e.object == other.object
}

func sortEntries(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
}

func search(entries []entry, name string) int {
	return sort.Search(len(entries), func(i int) bool { return entries[i].name >= name })
}

func find(entries []entry, name string) *entry {
	if i := search(entries, name); i < len(entries) && entries[i].name == name {
		return &entries[i]
	}
	return nil
}

// parentOf returns the name of an entry's folder, or "".
func parentOf(name string) string {
	return name[:strings.LastIndexByte(strings.TrimSuffix(name, "/"), '/')+1]
}

// stateIn returns what a snapshot knows of a name. Not knowing differs from
// absence: a file that stops being ignored was not created, and undoing the
// turn must not delete it.
func (s *Store) stateIn(snap *snapshot, name string) (state entry, known bool) {
	if e := find(snap.entries, name); e != nil {
		return *e, e.flags&opaque == 0 || e.isDir()
	}
	state = entry{name: name, flags: absent}
	for dir := parentOf(name); dir != ""; dir = parentOf(dir) {
		if e := find(snap.entries, dir); e != nil && e.exists() {
			return state, e.flags&opaque == 0
		}
		if slices.Contains(snap.roots, s.pathOf(dir)) {
			break
		}
	}
	return state, snap.scanned() && rootOf(snap.roots, s.pathOf(name)) != ""
}

// pair visits each name of two sorted lists once, with nil for a missing side.
func pair(left, right []entry, visit func(l, r *entry)) {
	for len(left) > 0 || len(right) > 0 {
		switch {
		case len(left) > 0 && len(right) > 0 && left[0].name == right[0].name:
			visit(&left[0], &right[0])
			left = left[1:]
			right = right[1:]
		case len(right) == 0 || (len(left) > 0 && left[0].name < right[0].name):
			visit(&left[0], nil)
			left = left[1:]
		default:
			visit(nil, &right[0])
			right = right[1:]
		}
	}
}

// overlay returns the entries with those of top added, replaced or dropped.
func overlay(entries, top []entry) []entry {
	merged := make([]entry, 0, len(entries)+len(top))
	pair(entries, top, func(below, above *entry) {
		if above == nil {
			merged = append(merged, *below)
		} else if above.flags&dropped == 0 {
			merged = append(merged, *above)
		}
	})
	return merged
}

// difference is the inverse of overlay.
func difference(base, entries []entry) (top []entry) {
	pair(base, entries, func(old, now *entry) {
		if now == nil {
			top = append(top, entry{name: old.name, flags: dropped})
		} else if old == nil || *old != *now {
			top = append(top, *now)
		}
	})
	return top
}
