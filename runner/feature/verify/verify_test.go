package verify

import (
	"testing"

	"pgregory.net/rapid"
)

func TestTestsAreKnownByTheirNames(t *testing.T) {
	for name, want := range map[string]bool{
		"pkg/sum_test.go": true, "test_api.py": true, "app/tests.py": true, "src/a.spec.tsx": true, "src/test/java/A.java": true,
		"lib/UserTest.php": true, "spec/models/user.rb": true, "x/__snapshots__/a.js.snap": true, "App.Tests/Login.cs": true, "Tests/A.swift": true,
		"src/latest.go": false, "contest/rules.py": false, "Testament.md": false, "src/attestation.rs": false, "specification.md": false,
	} {
		if IsTest(name) != want {
			t.Errorf("IsTest(%q) is %v", name, !want)
		}
	}
}

func TestAGlobProtectsAsItWouldIgnore(t *testing.T) {
	for _, c := range []struct {
		glob, file string
		want       bool
	}{
		{"tests", "tests/a/b.py", true}, {"tests/", "pkg/tests/b.py", true}, {"./tests/**", "tests/b.py", true}, {"/tests", "pkg/tests/b.py", false},
		{"*_test.go", "a/b_test.go", true}, {"a/*.json", "a/b/c.json", false}, {"tests", "tests2/a", false},
	} {
		if isProtected([]string{c.glob}, c.file) != c.want {
			t.Errorf("%s on %s: want %v", c.glob, c.file, c.want)
		}
	}
}

func TestTheScriptsBehindACheckAreFound(t *testing.T) {
	files := map[string]string{
		"Makefile":         "test:\n\t@./ci/unit --fast\nrun:\n\tpython3 app.py\n",
		"ci/unit":          ". ./common.sh\n",
		"web/package.json": `{"scripts": {"test": "NODE_ENV=test node scripts/run.js && tsc"}}`,
	}
	for _, c := range []struct {
		command, file string
		want          bool
	}{
		{"make test", "ci/unit", true}, {"make test", "ci/common.sh", true}, {"make test", "app.py", false},
		{"cd web && npm test", "web/scripts/run.js", true}, {"npm --prefix web test", "web/scripts/run.js", true},
		{"timeout 60s uv run python -u grade.py", "grade.py", true}, {"CI=1 /repo/gate --all | tail", "gate", true},
		{"bash -e 'smoke.sh'", "smoke.sh", true}, {"mypy src/app.py", "src/app.py", false}, {"grep -q fixed notes.txt", "notes.txt", false},
	} {
		if got := scriptsBehind([]string{c.command}, "/repo", func(name string) string { return files[name] })[c.file]; got != c.want {
			t.Errorf("%s runs %s: got %v", c.command, c.file, got)
		}
	}
}

func TestAnyTextCanBeSearchedForScripts(t *testing.T) {
	words := rapid.SampledFrom([]string{"make", "cd", "sh", "./a.sh", "..", "-C", "&&", "\n", "'", "x=1", "npm", "/", "run", "5"})
	rapid.Check(t, func(t *rapid.T) {
		var text string
		for _, word := range rapid.SliceOf(words).Draw(t, "words") {
			text += word + " "
		}
		// Every file has the same text, so each leads on to all the others.
		if found := scriptsBehind([]string{text}, "/repo", func(string) string { return text }); len(found) > maxScripts {
			t.Fatalf("%d files were read", len(found))
		}
	})
}
