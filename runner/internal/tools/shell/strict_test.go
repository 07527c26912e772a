package shell

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAStrictScriptPassesOnlyIfEveryStatementDoes(t *testing.T) {
	passing := []string{
		"true", "true && true", "false || true", "! false", "echo a | cat", "false &\nwait", "true # a && b",
		"cat <<'END' && true\nfalse\nEND\ntrue", "if false; then false; fi", "echo 'é\nfalse'",
	}
	failing := []string{"false", "false && true", "true && false", "false || false", "! true", "false | cat", "cat <<END && false && true\nx\nEND\ntrue"}
	rapid.Check(t, func(t *rapid.T) {
		statements := rapid.SliceOfN(rapid.SampledFrom(passing), 1, 4).Draw(t, "statements")
		fails := rapid.Bool().Draw(t, "fails")
		if fails {
			statements[rapid.IntRange(0, len(statements)-1).Draw(t, "place")] = rapid.SampledFrom(failing).Draw(t, "failure")
		}
		script := Strict(strings.Join(statements, "\n"))
		if output, err := exec.Command("bash", "-c", script).CombinedOutput(); (err != nil) != fails {
			t.Fatalf("got %v, %s from\n%s", err, output, script)
		}
	})
}
