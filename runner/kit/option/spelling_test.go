package option

import "testing"

func TestRespellRenamesOnlyBlitzsOwnFlags(t *testing.T) {
	t.Parallel()
	spelling := Spelling{Run: map[string]string{"verify": "verify in WORKER.md", "timeout": "limits.timeout"}}
	for text, want := range map[string]string{
		`--verify "pytest --timeout 5": raise --timeout`: `verify in WORKER.md "pytest --timeout 5": raise limits.timeout`,
		"`make --verify` failed\nusage: --timeout N":     "`make --verify` failed\nusage: --timeout N",
		"use --verify-all, or a--timeout":                "use --verify-all, or a--timeout",
	} {
		if got := spelling.Respell(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
