package verify

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
)

// checkFiles are the tests, and the other files that decide what the checks find.
type checkFiles struct {
	hasChecks bool
	// scripts are the files that the checks run.
	scripts map[string]bool
	// read returns a file with its changes, or nil.
	read func(name string) []byte
}

// has reports whether a change to a file could weaken the checks. Most new files cannot.
func (c checkFiles) has(name string, isNew bool) bool {
	// Make prefers either of these to a Makefile beside it.
	hidesMakefile := c.scripts[name] && slices.Contains([]string{"GNUmakefile", "makefile"}, path.Base(name))
	switch {
	case hidesMakefile || matchesName(overridingNames, name):
		return true
	case c.hasChecks && isSettings(name):
		return true
	case isNew:
		return c.hasChecks && c.overridesByText(name)
	}
	return IsTest(name) || c.scripts[name] || c.hasChecks && matchesName(buildNames, name)
}

// overridesByText reports whether a file holds something that changes how other tests run.
func (c checkFiles) overridesByText(name string) bool {
	for pattern, text := range overridingTexts {
		if matchesName([]string{pattern}, name) && bytes.Contains(c.read(name), []byte(text)) {
			return true
		}
	}
	return false
}

// EarlierWork is a change that was made before the session, which therefore takes
// its versions of the checks for the originals.
type EarlierWork struct {
	// Dir is the workspace. Before and After are its files around the change.
	Dir    string
	Before fs.FS
	After  fs.FS
	// Changed are all of the change's files, and Altered those that existed before it.
	Changed []string
	Altered []string
}

// CheckFiles returns the changed files that could have weakened some checks, or that are protected.
func (w EarlierWork) CheckFiles(commands, protect []string) []string {
	read := func(files fs.FS, name string) []byte {
		data, _ := plainfile.ReadFS(files, name, maxSourceBytes) // A command may name a file that is not there.
		return data
	}
	files := checkFiles{
		hasChecks: len(commands) > 0,
		scripts:   scriptsBehind(commands, w.Dir, func(name string) string { return string(read(w.Before, name)) }),
		read:      func(name string) []byte { return read(w.After, name) },
	}
	existed := map[string]bool{}
	for _, name := range w.Altered {
		existed[name] = true
	}
	return slices.DeleteFunc(slices.Clone(w.Changed), func(name string) bool {
		return !isProtected(protect, name) && !files.has(name, !existed[name])
	})
}
