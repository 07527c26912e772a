package pathpolicy

import (
	"path/filepath"
	"runtime"
	"strings"
)

// Within reports whether a clean, absolute path is dir or lies below it.
func Within(dir, abs string) bool {
	_, inside := below(normal(dir), normal(abs))
	return inside
}

// below returns abs relative to dir. Both are in normal form.
func below(dir, abs string) (rel string, inside bool) {
	rest, ok := strings.CutPrefix(abs, strings.TrimSuffix(dir, "/"))
	if !ok || rest == "" {
		return "", ok
	}
	return rest[1:], rest[0] == '/'
}

// normal is the spelling in which paths are compared: with forward slashes,
// and in lower case where file systems ignore case by default.
func normal(name string) string {
	switch runtime.GOOS {
	case "darwin":
		return strings.ToLower(name)
	case "windows":
		return windowsName(strings.ToLower(filepath.ToSlash(name)))
	}
	return name
}

// windowsName drops from a path with slashes what Windows itself drops from each
// name: dots and spaces at its end, and a stream, as in .blitz::$INDEX_ALLOCATION.
func windowsName(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		isDrive := len(part) == 2 && part[1] == ':'
		if plain, _, _ := strings.Cut(part, ":"); !isDrive && strings.Trim(plain, ". ") != "" {
			parts[i] = strings.TrimRight(plain, ". ")
		}
	}
	return strings.Join(parts, "/")
}

// Absolute returns a clean path, which starts in dir if it was relative. It follows no link.
func Absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// Shorten spells a path inside dir from there, with slashes, and leaves any other as it is.
func Shorten(dir, abs string) string {
	if rel, err := filepath.Rel(dir, abs); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	return abs
}
