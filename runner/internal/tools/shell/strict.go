package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Strict returns a user's script in a form that stops at its first failure, also
// in a pipe. Checks, setup, prechecks and workflow steps all run so. Lines keep
// their numbers.
func Strict(script string) string {
	var strict strings.Builder
	strict.WriteString("set -e -o pipefail; ")
	copied := 0
	// What does not parse is left for the shell to complain of.
	if file, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err == nil {
		for i := 1; i < len(file.Stmts); i++ {
			if escapesErrexit(file.Stmts[i-1]) {
				next := int(file.Stmts[i].Pos().Offset())
				strict.WriteString(script[copied:next] + "(exit $?); ")
				copied = next
			}
		}
	}
	return strict.String() + script[copied:]
}

// escapesErrexit reports whether "set -e" can miss a statement's failure, as it
// does that of build in "build && test", and of "! grep".
func escapesErrexit(statement *syntax.Stmt) bool {
	_, isList := statement.Cmd.(*syntax.BinaryCmd)
	return !statement.Background && (isList || statement.Negated)
}
