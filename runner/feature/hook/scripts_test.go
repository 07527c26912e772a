package hook_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

func TestScriptsAreWhatAHookRunsAndNotWhatItReadsOrWrites(t *testing.T) {
	project := fstest.MapFS{"cmd/check/main.go": {}}
	for command, want := range map[string]string{
		"./check.sh data.txt >> log.txt":                       "check.sh",
		`"$CLAUDE_PROJECT_DIR"/.claude/hooks/a.py`:             ".claude/hooks/a.py",
		"/work/ci/a; /usr/bin/b; ~/c; ../d":                    "ci/a",
		"python3.12 -W ignore tools/a.py out.json":             "tools/a.py",
		"env A=b/c timeout 5 node a.js | tee log.txt":          "a.js",
		"uv run python a.py && uv run b.py && uv sync":         "a.py b.py",
		"if x=$(bash -euo pipefail lint); then . ./lib.sh; fi": "lint lib.sh",
		`cd ci && bash -lc './a.sh "b c"'`:                     "ci/a.sh",
		"jq -f filter.jq in.json; jq -c . in.json":             "filter.jq",
		"go run tools/a.go; go run ./cmd/check; go vet x.go":   "tools/a.go",
		"gofmt -w main.go; ruff check a.py; python -m mypy x":  "",
		`python -c 'print(1)' a; "$tool"/x; cat NOTES.md`:      "",
	} {
		if got := strings.Join(hook.Scripts([]hook.Hook{{Hook: config.Hook{Command: command}}}, "/work", project), " "); got != want {
			t.Errorf("%s names %q, want %q", command, got, want)
		}
	}
}
