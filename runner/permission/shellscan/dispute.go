package shellscan

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser and bash read a few rare forms differently, so that bash runs what
// the parser took for text. Each is refused here.

// comment refuses a final backslash, which only the parser takes to join lines,
// and a # that bash could take for the rest of a word.
func (s *scanner) comment(node *syntax.Comment) {
	if strings.HasSuffix(strings.TrimSuffix(node.Text, "\n"), `\`) {
		s.unreadable("a comment ends with a backslash")
	}
	before := s.text[:min(int(node.Hash.Offset()), len(s.text))]
	if before != "" && (strings.IndexByte(" \t\n;", before[len(before)-1]) < 0 || strings.HasSuffix(before, "\\\n")) {
		s.unreadable("a comment does not follow a space")
	}
}

// extGlob refuses expansions in a pattern, which the parser keeps as text.
func (s *scanner) extGlob(node *syntax.ExtGlob) {
	if strings.ContainsAny(node.Pattern.Value, "$`<>'\"\\") {
		s.unreadable("an extended glob holds an expansion or a quote")
	}
}

// parameter refuses code inside ${…} that the parser keeps as text. Single
// quotes there protect nothing when the whole stands in double quotes.
func (s *scanner) parameter(node *syntax.ParamExp) {
	var words []*syntax.Word
	if node.Exp != nil {
		words = append(words, node.Exp.Word)
		if node.Exp.Op == syntax.OtherParamOps && node.Exp.Word != nil && node.Exp.Word.Lit() == "P" {
			s.unreadable("${…@P} runs the text of a variable")
		}
	}
	if node.Repl != nil {
		words = append(words, node.Repl.Orig, node.Repl.With)
	}
	for _, w := range words {
		for i := 0; w != nil && i < len(w.Parts); i++ {
			quoted, isQuoted := w.Parts[i].(*syntax.SglQuoted)
			lit, isLit := w.Parts[i].(*syntax.Lit)
			if isQuoted && (quoted.Dollar || strings.ContainsAny(quoted.Value, "$`\"}\\")) || isLit && strings.Contains(lit.Value, "(") {
				s.unreadable("a ${…} holds text that could be code")
			}
		}
	}
}

// evaluation notes what evaluates. Single quotes protect nothing in arithmetic.
func (s *scanner) evaluation(node syntax.Node) {
	if !evaluates(node) {
		return
	}
	s.Evaluates = true
	if _, isFunction := node.(*syntax.FuncDecl); !isFunction {
		if _, quoted, _ := strings.Cut(s.sourceOf(node), "'"); strings.Contains(quoted, "$(") || strings.Contains(quoted, "`") {
			s.unreadable("it may evaluate quoted text as code")
		}
	}
}

func (s *scanner) sourceOf(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.text))
	return s.text[min(int(node.Pos().Offset()), end):end]
}

// heredoc refuses a body that bash would end sooner: it joins continued lines
// and looks for the delimiter before it reads any expansion.
func (s *scanner) heredoc(node *syntax.Redirect) {
	delimiter := readWord(node.Word)
	if !delimiter.known() {
		s.unreadable("the delimiter of a here-document is not plain text")
	}
	if node.Hdoc == nil {
		return
	}
	body := s.sourceOf(node.Hdoc)
	if !quotesDelimiter(node) {
		body = strings.ReplaceAll(body, "\\\n", "")
	}
	for line := range strings.Lines(body) {
		if node.Op == syntax.DashHdoc {
			line = strings.TrimLeft(line, "\t")
		}
		rest, starts := strings.CutPrefix(line, delimiter.text)
		if starts && (rest == "\n" || strings.Contains(rest, ")")) {
			s.unreadable("a line of a here-document could be taken for its end")
		}
	}
}

func quotesDelimiter(node *syntax.Redirect) bool {
	return node.Word.Lit() == "" || strings.Contains(node.Word.Lit(), `\`)
}
