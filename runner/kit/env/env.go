// Package env is an environment that is passed around as a value, so that
// sessions in one process never share or change the real one.
package env

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// List holds NAME=value entries. Its methods never change it.
type List []string

// Get returns a variable's value, or "". The last entry wins, as in exec.
func (l List) Get(name string) string {
	for _, entry := range slices.Backward(l) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// With returns a copy in which name has the value.
func (l List) With(name, value string) List {
	return append(l.Without(name), name+"="+value)
}

// Without returns a copy that lacks the named variables.
func (l List) Without(names ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, key)
	})
}

// Home is the user's home folder, or "" when the environment names none.
func (l List) Home() string {
	return cmp.Or(l.Get("HOME"), l.Get("USERPROFILE"))
}

// ExpandHome puts the home folder in place of a leading "~/".
func (l List) ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && l.Home() != "" {
		return filepath.Join(l.Home(), rest)
	}
	return path
}

// BlitzHome is the folder of the user's settings and all state, or "" when
// the environment has neither BLITZ_HOME nor a home.
func (l List) BlitzHome() string {
	if dir := l.Get("BLITZ_HOME"); dir != "" || l.Home() == "" {
		return dir
	}
	return filepath.Join(l.Home(), ".blitz")
}
