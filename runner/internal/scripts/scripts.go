// Package scripts finds the files of a workspace that a command line runs. Hooks
// and MCP servers run outside the sandbox, so trust in one must cover those files.
//
// It reads the command line alone, and cannot see what a script goes on to load.
package scripts

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"

	"github.com/blitz-runner/blitz/runner/permission/shellscan"
)

// MaxBytes is the size of the largest file that trust takes in.
const MaxBytes = 16 << 20

// A Script is a file of the workspace that a command runs, or would run if it were there.
type Script struct {
	// Name is its path from the workspace.
	Name string
	// Start is its index in the arguments or, up to End, its bytes in the shell
	// text. One inside a quoted command is not Placed.
	Start, End int
	Placed     bool
}

// A word is an argument, and where it is written.
type word struct {
	text       string
	start, end int
	placed     bool
}

// InText finds the scripts of shell text that runs in the workspace dir.
func InText(text, dir string) []Script {
	f := finder{dir: filepath.ToSlash(dir)}
	f.shellText(text, true)
	return f.found
}

// InArgs finds those of a program and its arguments. cwd, if set, is where it starts.
func InArgs(args []string, dir, cwd string) []Script {
	f := finder{dir: filepath.ToSlash(dir)}
	f.below = f.resolve(filepath.ToSlash(cwd))
	words := make([]word, len(args))
	for i, arg := range args {
		words[i] = word{text: arg, start: i, placed: true}
	}
	f.call(words)
	return f.found
}

// Trustable reports whether trust can take in a file, or its absence.
func Trustable(project fs.FS, name string) bool {
	info, err := fs.Stat(project, name)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && info.Mode().IsRegular() && info.Size() <= MaxBytes
}

// A finder tells the files that a command runs from those that it only reads or
// writes, such as a log, which must be free to change.
type finder struct {
	dir string
	// below is where cd has led.
	below string
	found []Script
}

func (f *finder) shellText(text string, placed bool) {
	file, err := shellscan.Parse(text)
	if err != nil {
		return // The shell will say why.
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			var words []word
			for _, arg := range call.Args {
				words = append(words, word{unquote(text, arg.Parts), int(arg.Pos().Offset()), int(arg.End().Offset()), placed})
			}
			f.call(words)
		}
		return true
	})
}

// unquote leaves expansions as they are written.
func unquote(source string, parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\ `, " "))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquote(source, part.Parts))
		default:
			text.WriteString(source[part.Pos().Offset():part.End().Offset()])
		}
	}
	return text.String()
}

func isOneOf(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

const (
	shells       = "sh bash dash zsh ksh"
	interpreters = shells + " . source python pypy node tsx ts-node deno bun ruby perl php lua pwsh go uv"
	wrappers     = "env exec command time timeout nice nohup xargs sudo stdbuf npx poetry pipenv bundle"
)

func programName(w word) string {
	if w.text == "." {
		return w.text
	}
	return strings.TrimRight(path.Base(w.text), "0123456789.")
}

func (f *finder) call(words []word) {
	if len(words) == 0 {
		return
	}
	if strings.Contains(words[0].text, "/") {
		f.add(words[0])
	}
	switch name, rest := programName(words[0]), words[1:]; {
	case name == "cd" && len(rest) > 0:
		f.below = f.resolve(rest[0].text)
	case isOneOf(name, wrappers):
		if at := slices.IndexFunc(rest, func(w word) bool {
			return strings.Contains(w.text, "/") && !strings.Contains(w.text, "=") || isOneOf(programName(w), interpreters)
		}); at >= 0 {
			f.call(rest[at:])
		}
	case isOneOf(name, "awk gawk jq sed make"):
		if at := slices.IndexFunc(rest, func(w word) bool { return w.text == "-f" }); at >= 0 && at+1 < len(rest) {
			f.add(rest[at+1])
		}
	case isOneOf(name, interpreters):
		f.operand(name, rest)
	}
}

// operand finds what an interpreter is given to run.
func (f *finder) operand(name string, args []word) {
	for i, arg := range args {
		isOption := strings.HasPrefix(arg.text, "-")
		isLast := i == len(args)-1
		switch {
		case isOneOf(name, shells) && isOption && !strings.HasPrefix(arg.text, "--") && strings.Contains(arg.text, "c") && !isLast:
			f.shellText(args[i+1].text, false)
			return
		case !isOneOf(name, shells) && isOneOf(arg.text, "-c -e -m -p -r -ne -pe --eval"):
			return // The code is in the command, or is a module.
		case isOption:
		case isOneOf(name, "go uv") && i == 0 && arg.text != "run":
			return
		case arg.text == "run" && i == 0:
		case isOneOf(arg.text, interpreters) || isOneOf(programName(arg), "python"):
			f.call(args[i:])
			return
		case i > 0 && !isLast && strings.HasPrefix(args[i-1].text, "-") && !strings.ContainsAny(arg.text, "./"): // an option's value
		default:
			f.add(arg)
			return
		}
	}
}

// resolve returns a path from the workspace, or one that is not local.
func (f *finder) resolve(text string) string {
	for _, root := range []string{
		f.dir, "$BLITZ_PROJECT_DIR", "${BLITZ_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}", "$(git rev-parse --show-toplevel)",
		"${BLITZ_WORKSPACE}", "${workspaceFolder}",
	} {
		if rest, ok := strings.CutPrefix(text+"/", root+"/"); ok {
			return path.Clean(rest)
		}
	}
	for _, here := range []string{"$PWD/", "${PWD}/", "$(pwd)/"} {
		text = strings.TrimPrefix(text, here)
	}
	if path.IsAbs(text) || strings.HasPrefix(text, "~") {
		return "/"
	}
	return path.Join(f.below, text)
}

func (f *finder) add(w word) {
	if name := f.resolve(w.text); name != "." && fs.ValidPath(name) && !strings.ContainsAny(name, "$`*?\n") {
		f.found = append(f.found, Script{name, w.start, w.end, w.placed})
	}
}
