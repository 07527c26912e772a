package shellscan

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

// fillTemp puts the temporary folder in the place of each $TMPDIR, so that paths
// in it are known. It does nothing if the text could give the variable another value.
func fillTemp(file *syntax.File, text, temp string) {
	const name = "TMPDIR"
	uses := strings.Count(text, "$"+name) + strings.Count(text, "${"+name)
	if uses == 0 || uses != strings.Count(text, name) || temp == "" || !spelling.IsPlain(temp, "/._-") {
		return
	}
	fill := func(parts []syntax.WordPart) {
		for i, part := range parts {
			variable, ok := part.(*syntax.ParamExp)
			if !ok || int(variable.End().Offset()) > len(text) {
				continue
			}
			switch text[variable.Pos().Offset():variable.End().Offset()] {
			case "$" + name, "${" + name + "}", "${" + name + ":-/tmp}":
				parts[i] = &syntax.Lit{ValuePos: variable.Pos(), ValueEnd: variable.End(), Value: temp}
			}
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Word:
			fill(node.Parts)
		case *syntax.DblQuoted:
			fill(node.Parts)
		}
		return true
	})
}
