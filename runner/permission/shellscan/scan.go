// Package shellscan reads bash text for what it would do, without running it:
// each program that it starts and each file that it redirects.
//
// It errs one way only. What depends on an expansion is marked unknown, and
// text that could start anything is reported as unreadable. It cannot see
// inside a program: what make or python goes on to do is the sandbox's concern.
package shellscan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxBytes = 128 << 10
	// maxDepth bounds wrappers and scripts inside one another.
	maxDepth = 16
	// maxDirs bounds the folders that a command may be in after its cds.
	maxDirs = 16
)

// A Script is what a command would do.
type Script struct {
	Calls     []Call
	Redirects []Redirect
	// Unreadable, if set, says why the command could do more than is listed.
	Unreadable string
	// Evaluates says that it defines a function, or has the shell compute with
	// a variable's value. Either can change what its other words mean.
	Evaluates bool

	source string
}

// A Call is one program with its arguments, or one assignment to a variable.
type Call struct {
	// prefix is what changes how the program runs: variables, and sudo.
	prefix []word
	words  []word
	// written is the whole simple command, with its wrappers.
	written []word
	// wrapper marks a call that only starts others, which are listed too.
	wrapper bool
	place
}

// A Redirect opens a file.
type Redirect struct {
	// Path is absolute, with its links unresolved, or "" when it is not known.
	Path   string
	Writes bool
}

// A place is what relative paths and ~ mean at some point of a command.
type place struct {
	home string
	// dirs are the folders that the shell may be in; "" is an unknown one.
	dirs []string
}

// paths lists what a word may name. An unknown path is "".
func (p place) paths(w word) []string {
	switch {
	case !w.known():
		return []string{""}
	case w.home && p.home != "" && (w.text == "~" || strings.HasPrefix(w.text, "~/")):
		return []string{p.home + w.text[1:]}
	case w.home:
		return []string{""}
	case strings.HasPrefix(w.text, "/") || filepath.IsAbs(w.text):
		return []string{w.text}
	}
	paths := make([]string, len(p.dirs))
	for i, dir := range p.dirs {
		if dir != "" {
			paths[i] = dir + "/" + w.text
		}
	}
	return paths
}

type scanner struct {
	Script
	place
	temp  string
	depth int
	// text is the script that is being walked.
	text string
	// quotesCode says that some quoted text would run if it were evaluated, and
	// setsVariables that something is done which can evaluate it.
	quotesCode, setsVariables bool
}

// Folders are where a command starts, and what ~ and $TMPDIR stand for, if that is known.
type Folders struct {
	Dir, Home, Temp string
}

// Scan reads a command. It opens no file.
func Scan(command string, folders Folders) *Script {
	s := &scanner{Script: Script{source: command}, place: place{folders.Home, []string{folders.Dir}}, temp: folders.Temp}
	switch {
	case len(command) > maxBytes:
		s.unreadable("it is longer than %d KiB", maxBytes>>10)
	case strings.ContainsAny(command, marks+"\r"):
		// The parser takes a carriage return for a space, and bash does not.
		s.unreadable("it holds a carriage return or another control character")
	default:
		s.script(command, syntax.LangBash)
	}
	if s.quotesCode && (s.Evaluates || s.setsVariables) {
		s.unreadable("it may evaluate quoted text as code")
	}
	return &s.Script
}

func (s *scanner) unreadable(format string, args ...any) {
	if s.Unreadable == "" {
		s.Unreadable = fmt.Sprintf(format, args...)
	}
}

func (s *scanner) script(text string, lang syntax.LangVariant) {
	file, err := Parse(text, syntax.Variant(lang), syntax.KeepComments(true))
	if err != nil {
		s.unreadable("it does not parse (%v)", err)
		return
	}
	if s.depth == 0 { // A script inside may be given other variables.
		fillTemp(file, text, s.temp)
	}
	outer := s.text
	s.text = text
	s.walk(file)
	s.text = outer
}

func (s *scanner) walk(node syntax.Node) { syntax.Walk(node, s.visit) }

func (s *scanner) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Stmt:
		s.statement(node)
		return false
	case *syntax.Comment:
		s.comment(node)
	case *syntax.DeclClause:
		s.declaration(node)
	case *syntax.WordIter:
		s.assignment(node.Name.Value, unknownWords())
	case *syntax.Word:
		s.quotesCode = s.quotesCode || holdsSubscriptCode(readWord(node).text)
	case *syntax.ExtGlob:
		s.extGlob(node)
	case *syntax.ParamExp:
		s.parameter(node)
		s.evaluation(node)
	default:
		s.evaluation(node)
	}
	return true
}

func (s *scanner) statement(stmt *syntax.Stmt) {
	for i := range stmt.Comments {
		s.comment(&stmt.Comments[i])
	}
	for _, redirect := range stmt.Redirs {
		s.walk(redirect)
		s.redirect(redirect)
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		s.walk(cmd)
		s.simple(cmd, stmt.Redirs)
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.AndStmt {
			s.chain(cmd)
		} else {
			s.walk(cmd)
		}
	case *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl:
		s.repeated(func() { s.walk(cmd) })
	default:
		s.walk(cmd)
	}
}

// chain reads "a && b && c". Only here is a cd known to have worked.
func (s *scanner) chain(cmd *syntax.BinaryCmd) {
	links := []*syntax.Stmt{cmd.Y}
	first := cmd.X
	for {
		inner, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || inner.Op != syntax.AndStmt || first.Negated || len(first.Redirs)+len(first.Comments) > 0 {
			break
		}
		links = append(links, inner.Y)
		first = inner.X
	}
	var visited []string
	for _, link := range slices.Backward(append(links, first)) {
		before := s.place
		s.statement(link)
		visited = union(visited, s.dirs)
		if call, ok := link.Cmd.(*syntax.CallExpr); ok && !link.Negated && len(call.Args) == 2 && call.Args[0].Lit() == "cd" {
			s.dirs = before.after([]word{readWord(call.Args[1])})
		}
	}
	s.dirs = visited
}

// repeated reads what may run many times. If that changes folder, its relative
// paths could be anywhere.
func (s *scanner) repeated(read func()) {
	calls := len(s.Calls)
	redirects := len(s.Redirects)
	dirs := s.dirs
	read()
	if slices.Equal(dirs, s.dirs) {
		return
	}
	s.dirs = union(s.dirs, []string{""})
	for i := calls; i < len(s.Calls); i++ {
		s.Calls[i].dirs = s.dirs
	}
	for _, redirect := range s.Redirects[redirects:] {
		if unknown := (Redirect{Writes: redirect.Writes}); !slices.Contains(s.Redirects[redirects:], unknown) {
			s.Redirects = append(s.Redirects, unknown)
		}
	}
}

// after lists the folders that a cd with these arguments leads to.
func (p place) after(args []word) []string {
	if len(args) != 1 || strings.HasPrefix(args[0].text, "-") || strings.HasPrefix(args[0].text, "+") {
		return []string{""}
	}
	var dirs []string
	for _, dir := range p.paths(args[0]) {
		if dir != "" {
			dir = filepath.Clean(dir) // as cd does, before it follows links
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

func union(a, b []string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	if len(all) > maxDirs {
		return []string{""}
	}
	return all
}

func (s *scanner) redirect(node *syntax.Redirect) {
	if node.N != nil && strings.HasPrefix(node.N.Value, "{") {
		s.Evaluates = true // {name}>file assigns to a variable
	}
	target := readWord(node.Word)
	switch node.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		s.heredoc(node)
		return
	case syntax.WordHdoc:
		return
	case syntax.DplIn, syntax.DplOut:
		if strings.Trim(target.text, "0123456789-") == "" {
			return
		}
	}
	if _, isPipe := node.Word.Parts[0].(*syntax.ProcSubst); isPipe && len(node.Word.Parts) == 1 || isStream(target.text) {
		return
	}
	for _, path := range s.paths(target) {
		if node.Op == syntax.RdrIn || node.Op == syntax.RdrInOut {
			s.Redirects = append(s.Redirects, Redirect{Path: path})
		}
		if node.Op != syntax.RdrIn {
			s.Redirects = append(s.Redirects, Redirect{Path: path, Writes: true})
		}
	}
}

func isStream(path string) bool {
	return path == "/dev/null" || path == "/dev/stdin" || path == "/dev/stdout" || path == "/dev/stderr"
}

func (s *scanner) simple(cmd *syntax.CallExpr, redirects []*syntax.Redirect) {
	var call Call
	for _, assign := range cmd.Assigns {
		if len(cmd.Args) == 0 {
			s.assignment(assign.Name.Value, assigned(assign))
			continue
		}
		setting := setting(assign.Name.Value, assigned(assign))
		call.written = append(call.written, setting)
		call.prefix = appendSetting(call.prefix, setting)
	}
	for _, arg := range cmd.Args {
		call.words = append(call.words, readWord(arg))
	}
	call.written = append(call.written, call.words...)
	s.call(call, fedText(redirects))
}

// fedText returns the here-document or here-string on standard input, if that
// is the command's only input.
func fedText(redirects []*syntax.Redirect) word {
	input := unknownWords()
	for _, node := range redirects {
		isHeredoc := node.Op == syntax.Hdoc || node.Op == syntax.DashHdoc
		switch {
		case node.N != nil && node.N.Value != "0":
		case node.N == nil && node.Op == syntax.WordHdoc:
			input = readWord(node.Word)
		case isHeredoc && node.Hdoc != nil && node.Hdoc.Lit() != "":
			input = literal(node.Hdoc.Lit())
			if !quotesDelimiter(node) {
				input = literal(unescape(input.text, "$`\\"))
			}
		case node.N != nil || strings.HasPrefix(node.Op.String(), "<"):
			input = unknownWords()
		}
	}
	return input
}
