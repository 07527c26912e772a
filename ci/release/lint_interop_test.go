//go:build interop

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// tracked lists the repository's files that match some pathspecs.
func tracked(t *testing.T, pathspecs ...string) []string {
	t.Helper()
	return strings.Fields(run(t, blitztest.Root(t), nil, "git", append([]string{"ls-files", "--"}, pathspecs...)...))
}

func TestInteropPythonIsLintedAndTyped(t *testing.T) {
	root := blitztest.Root(t)
	venv := t.TempDir()
	run(t, root, nil, blitztest.Need(t, "python3", "install Python 3.11 or later"), "-m", "venv", venv)
	run(t, root, nil, filepath.Join(venv, "bin", "pip"), "install", "--quiet", "--no-compile", "mypy==2.5.0", "ruff==0.17.8")
	run(t, root, nil, filepath.Join(venv, "bin", "ruff"), append([]string{"check", "--no-cache"}, tracked(t, "*.py")...)...)
	// The adapter's types are checked where Harbor is installed.
	typed := tracked(t, "*.py", ":!*/testdata/*", ":!examples/harbor")
	run(t, root, nil, filepath.Join(venv, "bin", "mypy"), append([]string{"--strict", "--cache-dir", t.TempDir()}, typed...)...)
}

const eslintConfig = `import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^_$" }] } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["**/*.js"], languageOptions: { globals: globals.browser } },
];
`

// A .mjs file is for Node.js, and a .js file for a browser.
func TestInteropJavaScriptIsLintedAndTyped(t *testing.T) {
	root := blitztest.Root(t)
	tools := t.TempDir()
	run(t, tools, nil, blitztest.Need(t, "npm", "install Node.js"), "install", "--silent", "--ignore-scripts", "--prefix", tools,
		"eslint@10.17.0", "@eslint/js@10.0.1", "globals@17.16.0", "typescript@7.1.2", "@types/node@20")
	modules := filepath.Join(tools, "node_modules")
	config := filepath.Join(tools, "eslint.config.mjs")
	if err := os.WriteFile(config, []byte(eslintConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, root, nil, filepath.Join(modules, ".bin", "eslint"), append([]string{"--config", config}, tracked(t, "*.js", "*.mjs")...)...)
	checkTypes := func(pathspec string, flags ...string) {
		flags = append(flags, "--allowJs", "--checkJs", "--noEmit", "--target", "es2023", "--module", "nodenext")
		run(t, root, nil, filepath.Join(modules, ".bin", "tsc"), append(flags, tracked(t, pathspec, ":!*/testdata/*")...)...)
	}
	checkTypes("*.mjs", "--strict", "--typeRoots", filepath.Join(modules, "@types"), "--types", "node")
	checkTypes("*.js", "--strict", "false")
}
