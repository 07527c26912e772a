package verify

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// testFolders hold nothing but tests and their data.
var testFolders = []string{
	"test", "tests", "__tests__", "spec", "e2e", "t", "testdata", "test_data", "test-data",
	"fixtures", "__fixtures__", "__mocks__", "snapshots", "__snapshots__",
}

// testNames are how languages name a file of tests.
var testNames = []string{
	"test_*", "test-*", "test.*", "tests.*", "*_test.*", "*_tests.*", "*-test.*", "*_unittest.*", "*.test.*",
	"*_spec.*", "*.spec.*", "*.cy.*", "*Test.*", "*Tests.*", "*IT.java", "Test[A-Z]*.*",
	"*.snap", "*.golden", "*.feature", "*.bats", "*.t",
}

// overridingNames are files that change how existing tests run merely by being
// there, so even a new one is a change to the checks.
var overridingNames = []string{
	"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "sitecustomize.py", "pytest.py", "unittest.py",
	"jest.config.*", "vitest.config.*", "vitest.workspace.*", ".mocharc*", "playwright.config.*", "karma.conf.*",
	"phpunit.xml*", ".rspec", "junit-platform.properties", "nextest.toml",
}

// buildNames are the files in which build tools and linters keep what a check does.
var buildNames = []string{
	"[Mm]akefile", "GNUmakefile", "*.mk", "[Jj]ustfile", "Taskfile.y*ml", "Rakefile", "CMakeLists.txt", "meson.build", "BUILD", "BUILD.bazel",
	"package.json", ".npmrc", "tsconfig*.json", "vite.config.*", "deno.json*", "biome.json*", ".eslintrc*", ".eslintignore", "eslint.config.*", ".nycrc*",
	"pyproject.toml", "setup.cfg", "noxfile.py", ".coveragerc", "mypy.ini", "{,.}ruff.toml", ".flake8", "{,.}pylintrc", ".pre-commit-config.yaml",
	"Cargo.toml", "{,.}clippy.toml", ".golangci.*", "pom.xml", "maven.config", "*.gradle", "*.gradle.kts", "composer.json", "*.csproj", ".rubocop.yml",
}

func matchesName(patterns []string, file string) bool {
	name := path.Base(file)
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// isTest reports whether a path is that of a test, or of a test's data.
func isTest(file string) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if slices.Contains(testFolders, strings.ToLower(folder)) || strings.HasSuffix(folder, ".Tests") {
			return true
		}
	}
	return matchesName(testNames, file)
}

// isProtected reports whether a glob names a file or a folder above it. As in
// .gitignore, a glob with no slash matches at any depth.
func isProtected(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.TrimSuffix(glob, "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		return doublestar.MatchUnvalidated(path.Join(strings.TrimPrefix(glob, "/"), "**"), file) ||
			doublestar.MatchUnvalidated(path.Clean(strings.TrimPrefix(glob, "/")), file)
	})
}

// dependencyFolders are what package managers install and tools cache. No patch
// is expected to carry them.
var dependencyFolders = []string{
	"node_modules", ".venv", "venv", ".tox", ".nox", ".yarn", ".pnpm-store", ".gradle", ".bundle", ".cache", "*.egg-info",
	"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage", "*.pyc",
}

func isDependency(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool { return matchesName(dependencyFolders, name) })
}
