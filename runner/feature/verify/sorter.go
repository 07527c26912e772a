package verify

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A Role is what a file is to some checks.
type Role int

// The roles.
const (
	// Code is what the checks examine.
	Code Role = iota
	// Test is a test, its data, a protected file or a script that a check names.
	Test
	// Tooling decides how tests run: build files, settings and installed dependencies.
	Tooling
	// Sourced is a script that a check's script runs, and that is not named like a
	// check. In a project of shell scripts, that is the code.
	Sourced
)

// A Sorter tells the role of any path, whether or not it has a file.
type Sorter struct {
	protect        []string
	named, scripts map[string]bool
	// modules are those that the commands run with -m, and that the project does not have.
	modules []string
}

// NewSorter reads from files, the project in dir, what the commands' scripts run in turn.
func NewSorter(commands, protect []string, dir string, files fs.FS) Sorter {
	s := Sorter{protect: protect, named: scriptsBehind(commands, dir, func(string) string { return "" })}
	s.scripts = scriptsBehind(commands, dir, func(name string) string {
		data, _ := plainfile.ReadFS(files, name, maxSourceBytes) // A command may name a file that is not there.
		return string(data)
	})
	words := strings.Fields(strings.Join(commands, " "))
	for i := 1; i < len(words); i++ {
		if _, err := fs.Lstat(files, words[i]); words[i-1] == "-m" && err != nil {
			s.modules = append(s.modules, words[i])
		}
	}
	return s
}

// Role takes a path with slashes, from the project's folder.
func (s Sorter) Role(name string) Role {
	top, _, _ := strings.Cut(name, "/")
	switch {
	case isProtected(s.protect, name):
		return Test
	case pathpolicy.IsInstalledOrCached(name) || isSettings(name) || matchesName(buildNames, name) || matchesName(overridingNames, name):
		return Tooling
	case IsTest(name) || s.named[name]:
		return Test
	case slices.Contains(s.modules, strings.TrimSuffix(top, ".py")):
		return Tooling // Python would run it in place of the installed one.
	case s.scripts[name] && matchesName([]string{"*test*", "*check*", "*lint*", "*verify*", "*assert*"}, name):
		return Test
	case s.scripts[name]:
		return Sourced
	}
	return Code
}

// HoldsTests reports whether a file of code may have tests in it, as Rust's do.
func HoldsTests(name string) bool { return path.Ext(name) == ".rs" }

// WithTestsOf returns such a file's code with the tests of another version of it,
// and whether those differ from its own.
func WithTestsOf(other, code []byte) (mixed []byte, differ bool) {
	if mixed, differ = withOriginalTests(other, code); differ {
		return mixed, true
	}
	return code, false
}
