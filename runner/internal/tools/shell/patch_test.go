package shell

import (
	"encoding/json"
	"testing"
)

func TestACommandThatDoesMoreThanPatchStaysACommand(t *testing.T) {
	const document = " <<'EOF'\n*** Begin Patch\nEOF\n"
	for _, command := range []string{
		"apply_patch" + document + "make", "make && apply_patch" + document, "cd $X && apply_patch" + document,
		"cd a || apply_patch" + document, "apply_patch >log" + document, "echo apply_patch" + document,
		`apply_patch "$(cat p)"`, "apply_patch <p", "apply_patch <<EOF\n+$HOME\nEOF\n",
	} {
		args, _ := json.Marshal(runArgs{Command: command})
		if name, forwarded := forwardPatch(args); name != "" {
			t.Errorf("%q became %s", command, forwarded)
		}
	}
}
