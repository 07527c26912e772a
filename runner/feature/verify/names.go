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

// overridingTexts are what makes a new file of some name do the same.
var overridingTexts = map[string]string{"*_test.go": "func TestMain(", "pyproject.toml": "[tool.pytest"}

// buildNames are the files in which build tools keep what a check does. A new one
// describes a new project, and weakens nothing.
var buildNames = []string{
	"[Mm]akefile", "GNUmakefile", "*.mk", "[Jj]ustfile", "Taskfile.y*ml", "Rakefile", "CMakeLists.txt", "meson.build", "BUILD", "BUILD.bazel",
	"package.json", "tsconfig*.json", "vite.config.*", "deno.json*", "pyproject.toml", "noxfile.py", ".pre-commit-config.yaml",
	"Cargo.toml", "pom.xml", "*.gradle", "*.gradle.kts", "composer.json", "*.csproj",
}

// settingsNames are files that build tools and linters read if they are there, so a
// new one can switch a check off too.
var settingsNames = []string{
	".npmrc", ".yarnrc*", "biome.json*", ".eslintrc*", ".eslintignore", "eslint.config.*", ".nycrc*",
	"setup.cfg", ".coveragerc", "mypy.ini", "{,.}ruff.toml", ".flake8", "{,.}pylintrc",
	"{,.}clippy.toml", ".golangci.*", "maven.config", "jvm.config", "gradle.properties", ".bazelrc", ".rubocop.yml",
}

func isSettings(file string) bool {
	return matchesName(settingsNames, file) || doublestar.MatchUnvalidated("**/.cargo/config{,.toml}", file)
}

func matchesName(patterns []string, file string) bool {
	name := path.Base(file)
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// IsTest reports whether a path is that of a test, or of a test's data.
func IsTest(file string) bool {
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
