package plugin

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/blitz-runner/blitz/runner/permission/shellscan"
)

// keepWhole rewrites shell text so that each of the variables stands for its
// value as one word, however it was quoted. Authors write them as placeholders,
// and cannot know whether a user's home has a space in its name.
func keepWhole(command string, names []string) string {
	file, err := shellscan.Parse(command)
	if err != nil {
		return command // The shell says what is wrong.
	}
	var outOfQuotes []string
	for _, name := range names {
		outOfQuotes = append(outOfQuotes, "${"+name+"}", `'"${`+name+`}"'`)
	}
	var parts []syntax.WordPart
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			for _, word := range call.Args {
				parts = append(parts, word.Parts...)
			}
		} else if redirect, ok := node.(*syntax.Redirect); ok && redirect.Hdoc == nil {
			parts = append(parts, redirect.Word.Parts...)
		}
		return true
	})
	slices.SortFunc(parts, func(a, b syntax.WordPart) int { return int(b.Pos().Offset()) - int(a.Pos().Offset()) })
	rewritten := command
	for _, part := range parts {
		start := part.Pos().Offset()
		end := part.End().Offset()
		switch part := part.(type) {
		case *syntax.ParamExp:
			if written := command[start:end]; slices.Contains(names, strings.Trim(written, "${}")) {
				rewritten = rewritten[:start] + `"` + written + `"` + rewritten[end:]
			}
		case *syntax.SglQuoted:
			if !part.Dollar {
				rewritten = rewritten[:start] + strings.NewReplacer(outOfQuotes...).Replace(command[start:end]) + rewritten[end:]
			}
		}
	}
	return rewritten
}
