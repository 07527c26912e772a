package verify

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestOnlyTheFolderItselfIsReplaced(t *testing.T) {
	for command, want := range map[string]string{
		"cd /app && sh /app/run.sh":      "cd /copy && sh /copy/run.sh",
		"cc -I/app/h '/app' X=/app:/app": "cc -I/copy/h '/copy' X=/copy:/copy",
		"go test ./app/... /app/app":     "go test ./app/... /copy/app",
		"pytest tests/app /apps /app.d":  "pytest tests/app /apps /app.d",
	} {
		if got := replaceFolder(command, "/app", "/copy"); got != want {
			t.Errorf("%s became %s", command, got)
		}
	}
}

func TestAScriptInAFolderThatIsNamedLikeTheWorkspaceIsFound(t *testing.T) {
	if found := scriptsBehind([]string{"sh ./app/gate"}, "/app", func(string) string { return "" }); !found["app/gate"] {
		t.Errorf("found only %v", found)
	}
}

func TestTheCheckFilesOfEarlierWorkAreFound(t *testing.T) {
	altered := []string{"Makefile", "ci/unit", "a_test.go", "limits.txt", "main.go"}
	work := EarlierWork{
		Dir:     "/repo",
		Before:  fstest.MapFS{"Makefile": {Data: []byte("test:\n\t./ci/unit\n")}},
		After:   fstest.MapFS{"main_test.go": {Data: []byte("func TestMain(m *testing.M) {}")}},
		Changed: append(slices.Clone(altered), "makefile", "conftest.py", "main_test.go", "b_test.go", "tool/Makefile"),
		Altered: altered,
	}
	want := []string{"Makefile", "ci/unit", "a_test.go", "limits.txt", "makefile", "conftest.py", "main_test.go"}
	if got := work.CheckFiles([]string{"make test"}, []string{"*.txt"}); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
