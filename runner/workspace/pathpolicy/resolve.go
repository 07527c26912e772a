package pathpolicy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Resolve follows the links in as much of an absolute path as exists, and a
// link whose target does not exist yet: a write would create that target.
func Resolve(abs string) string {
	const maxLinks = 40
	var missing []string
	for links := 0; ; {
		resolved, err := filepath.EvalSymlinks(abs)
		// Split, unlike Dir, leaves "link/.." for the file system to answer.
		dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(abs), string(filepath.Separator)))
		if err != nil && dir == "" {
			resolved = abs
			err = nil
		}
		if err == nil {
			slices.Reverse(missing)
			return filepath.Join(resolved, filepath.Join(missing...))
		}
		switch target, err := os.Readlink(dir + name); {
		case err != nil || links == maxLinks:
			abs = dir
			missing = append(missing, name)
		case filepath.IsAbs(target):
			abs = target
			links++
		default:
			abs = dir + target
			links++
		}
	}
}

// A resolver resolves many clean paths that share their folders, and looks at
// each folder once. The tables are made before the first request is sent.
type resolver map[string]resolution

type resolution struct {
	path   string
	exists bool
}

func (r resolver) resolve(abs string) resolution {
	found, known := r[abs]
	if known {
		return found
	}
	found = resolution{abs, true}
	if dir := filepath.Dir(abs); dir != abs {
		parent := r.resolve(dir)
		found = resolution{path: filepath.Join(parent.path, filepath.Base(abs))}
		if parent.exists {
			info, err := os.Lstat(found.path)
			if found.exists = err == nil; found.exists && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
				found.path = Resolve(found.path)
			}
		}
	}
	r[abs] = found
	return found
}

// add appends a pattern, and its resolved spelling if that is another.
func (r resolver) add(patterns []Pattern, pattern Pattern) []Pattern {
	patterns = append(patterns, pattern)
	if dir := normal(r.resolve(filepath.FromSlash(pattern.dir)).path); dir != pattern.dir {
		pattern.dir = dir
		patterns = append(patterns, pattern)
	}
	return patterns
}
