package pathpolicy

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// IsInstalledOrCached reports whether a relative path, written with slashes, is one that
// package managers install or tools cache. Such a file is nobody's work.
func IsInstalledOrCached(file string) bool {
	patterns := []string{
		"node_modules", ".venv", "venv", ".tox", ".nox", ".yarn", ".pnpm-store", ".gradle", ".bundle", ".cache", "*.egg-info",
		"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage", "*.pyc",
	}
	for name := range strings.SplitSeq(file, "/") {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }) {
			return true
		}
	}
	return false
}
