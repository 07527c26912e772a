package shell

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/blitz-runner/blitz/runner/permission/shellscan"
)

// patchAdvice follows a command that took apply_patch for a program.
const patchAdvice = "apply_patch is not a program here; make the change with a file tool"

func namesPatch(command string) bool {
	return strings.Contains(command, "apply_patch") || strings.Contains(command, "applypatch")
}

// forwardPatch reads a command that does nothing but apply a patch as a call of
// apply_patch. Some models were trained where that is a program.
func forwardPatch(raw []byte) (name string, args []byte) {
	var call runArgs
	if !namesPatch(string(raw)) || json.Unmarshal(raw, &call) != nil {
		return "", nil
	}
	script, err := shellscan.Parse(call.Command)
	if err != nil || len(script.Stmts) != 1 {
		return "", nil
	}
	statement := script.Stmts[0]
	dir := call.Workdir
	if chain, ok := statement.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt {
		cd := plainWords(chain.X)
		if len(cd) != 2 || cd[0] != "cd" || len(chain.X.Redirs) > 0 || strings.IndexAny(cd[1], "-~") == 0 {
			return "", nil
		}
		dir = below(dir, cd[1])
		statement = chain.Y
	}
	patch := patchOf(statement)
	if patch == "" {
		return "", nil
	}
	args, _ = json.Marshal(map[string]string{"input": movePatch(patch, dir)}) // Any text can be encoded.
	return "apply_patch", args
}

// patchOf returns what a statement gives apply_patch, as an argument or a here-document, or "".
func patchOf(statement *syntax.Stmt) string {
	words := plainWords(statement)
	if len(words) == 0 || words[0] != "apply_patch" && words[0] != "applypatch" {
		return ""
	}
	if len(words) == 2 && len(statement.Redirs) == 0 {
		return words[1]
	}
	if len(words) > 1 || len(statement.Redirs) != 1 {
		return ""
	}
	document := statement.Redirs[0]
	if document.Op != syntax.Hdoc || document.Hdoc == nil {
		return ""
	}
	// Under a bare delimiter the shell would change the text, which the model may or may not intend.
	delimiter := document.Word.Lit()
	isBare := delimiter != "" && !strings.Contains(delimiter, `\`)
	if isBare && (len(document.Hdoc.Parts) > 1 || strings.Contains(document.Hdoc.Lit(), `\`)) {
		return ""
	}
	return document.Hdoc.Lit()
}

// plainWords returns the words of a simple command, or nil if the shell would expand any.
func plainWords(statement *syntax.Stmt) []string {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || statement.Negated || statement.Background {
		return nil
	}
	plain := true
	syntax.Walk(call, func(node syntax.Node) bool {
		switch node.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst, *syntax.ArithmExp, *syntax.ProcSubst:
			plain = false
		}
		return plain
	})
	if !plain {
		return nil
	}
	var words []string
	for word, err := range expand.FieldsSeq(&expand.Config{}, call.Args...) {
		if err != nil || len(words) == 2 { // Neither cd nor apply_patch takes more.
			return nil
		}
		words = append(words, word)
	}
	return words
}

// movePatch makes a patch's paths, which start at dir, start at the workspace.
func movePatch(patch, dir string) string {
	var moved strings.Builder
	for line := range strings.Lines(patch) {
		for _, heading := range []string{"*** Add File:", "*** Delete File:", "*** Update File:", "*** Move to:"} {
			if name, ok := strings.CutPrefix(line, heading); ok {
				line = heading + " " + below(dir, strings.TrimSpace(name)) + "\n"
			}
		}
		moved.WriteString(line)
	}
	return moved.String()
}

// below joins without cleaning, since ".." after a link is the target's parent.
func below(dir, name string) string {
	if dir == "" || filepath.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}
