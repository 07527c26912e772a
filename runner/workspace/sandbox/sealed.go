package sandbox

import (
	"path/filepath"
	"slices"
)

// This file has what [Policy.Sealed] changes.

// sealedKey names the home of a sealed run, which has its Cache to itself.
const sealedKey = "sealed"

// SealedCaches is the folder, in a sealed run's Cache, of the build and download
// caches that hold plain files. A copy of it gives another such run a warm start.
func SealedCaches(cache string) string { return filepath.Join(cache, "builds", sealedKey+sharedSuffix) }

// mayHoldProject reports whether a store can have a build or a release of the very
// project that commands work on. The others hold tools.
func (s store) mayHoldProject() bool {
	return s.kind == sharedCache || slices.Contains([]string{
		".cache/yarn", ".cache/cargo-target", ".cache/deno", ".nuget/packages", ".cargo/registry", ".cargo/git", ".m2/repository", ".gradle/caches",
		".yarn/berry", ".cache/pnpm", ".cache/composer", ".cache/coursier", ".cache/sccache", ".ccache", ".ivy2/cache", ".conda/pkgs",
	}, s.path)
}

// withholds reports whether commands get an empty store in place of the user's.
func (p Policy) withholds(s store) bool { return p.Sealed && s.mayHoldProject() }
