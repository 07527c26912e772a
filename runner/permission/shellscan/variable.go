package shellscan

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func assigned(node *syntax.Assign) word {
	if node.Array != nil || node.Append {
		return unknownWords()
	}
	return readWord(node.Value)
}

func setting(name string, value word) word {
	return word{text: name + "=" + value.text, spelling: name + "=" + value.spelling}
}

// appendSetting keeps a NAME=value unless the variable cannot change what runs.
func appendSetting(prefix []word, setting word) []word {
	if name, _, _ := strings.Cut(setting.text, "="); isHarmless(name) {
		return prefix
	}
	return append(slices.Clip(prefix), setting)
}

func isHarmless(name string) bool {
	switch name {
	case "CI", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "TZ", "LANG", "LC_ALL", "LC_COLLATE", "NODE_ENV",
		"CGO_ENABLED", "GOOS", "GOARCH", "GOMAXPROCS", "RUST_BACKTRACE", "RUST_LOG", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE":
		return true
	}
	return false
}

// assignment records one that stands alone. It reaches later programs if the
// variable is already exported, as PATH is; a script's own are in lower case.
func (s *scanner) assignment(name string, value word) {
	isLocal := name == strings.ToLower(name) && !strings.HasSuffix(name, "_proxy") && !strings.HasPrefix(name, "npm_")
	if !isLocal && !isHarmless(name) {
		s.setsVariables = true
		words := []word{setting(name, value)}
		s.Calls = append(s.Calls, Call{words: words, written: words, place: s.place})
	}
}

// declaration records export, declare, local and readonly.
func (s *scanner) declaration(node *syntax.DeclClause) {
	s.setsVariables = true
	words := []word{literal(node.Variant.Value)}
	harmless := node.Variant.Value == "export" && len(node.Args) > 0
	for _, arg := range node.Args {
		harmless = harmless && arg.Name != nil && isHarmless(arg.Name.Value)
		switch {
		case arg.Name == nil:
			s.Evaluates = true // an option such as -i or -n, or a computed name
			words = append(words, readWord(arg.Value))
		case arg.Naked:
			words = append(words, literal(arg.Name.Value))
		default:
			words = append(words, setting(arg.Name.Value, assigned(arg)))
		}
	}
	s.Calls = append(s.Calls, Call{words: words, written: words, wrapper: harmless, place: s.place})
}

// evaluates reports whether bash would take a variable's value as an
// expression or a name, where "a[$(…)]" runs a command, or assign in passing.
func evaluates(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.FuncDecl, *syntax.CoprocClause, *syntax.LetClause, *syntax.CStyleLoop:
		return true
	case *syntax.ArithmExp:
		return !isConstant(node.X)
	case *syntax.ArithmCmd:
		return !isConstant(node.X)
	case *syntax.Assign:
		return !isConstant(node.Index)
	case *syntax.ArrayElem:
		return !isConstant(node.Index)
	case *syntax.UnaryTest:
		return node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar
	case *syntax.BinaryTest:
		return slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, node.Op.String())
	case *syntax.ParamExp:
		return node.Excl || !isConstant(node.Index) ||
			node.Slice != nil && (!isConstant(node.Slice.Offset) || !isConstant(node.Slice.Length)) ||
			node.Exp != nil && slices.Contains([]string{"=", ":=", "@"}, node.Exp.Op.String())
	}
	return false
}

// holdsSubscriptCode looks for text such as "a[$(…)]".
func holdsSubscriptCode(text string) bool {
	_, subscript, _ := strings.Cut(text, "[")
	return strings.Contains(subscript, "$(") || strings.Contains(subscript, "`")
}

func isConstant(expr syntax.ArithmExpr) bool {
	switch expr := expr.(type) {
	case *syntax.Word:
		return expr.Lit() != "" && strings.Trim(expr.Lit(), "0123456789@*") == ""
	case *syntax.BinaryArithm:
		return isConstant(expr.X) && isConstant(expr.Y)
	case *syntax.UnaryArithm:
		return isConstant(expr.X)
	case *syntax.ParenArithm:
		return isConstant(expr.X)
	}
	return expr == nil
}
