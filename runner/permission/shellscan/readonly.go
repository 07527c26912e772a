package shellscan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// A Reading describes a call to one of the programs that only read.
type Reading struct {
	// Inert says that the call changes nothing: no option makes it write or run more.
	Inert bool
	// Paths are the existing files and folders that its arguments name, with
	// their links unresolved. One that is not known is "".
	Paths []string
	// Descends says that it may show the content of files that it does not name.
	Descends bool
	// Searched are the files and folders that grep or rg then looks through.
	Searched []string
	// Args are the arguments of a call that descends, with globs expanded.
	Args []string
}

// A reader is a program that only reads, unless it is given certain options.
type reader struct {
	// unsafe lists those options: single letters, which may be bundled, and
	// long names, which may be shortened.
	unsafe string
	// accepts, if set, must hold for its arguments.
	accepts func(args []string) bool
	// noFiles says that its arguments are only text.
	noFiles  bool
	descends bool
}

func readerFor(program string) (reader, bool) {
	switch program {
	case "echo", "true", "false", ":", "exit", "pwd", "basename", "dirname", "tr", "which", "uname", "whoami", "nproc":
		return reader{noFiles: true}, true
	case "printf":
		return reader{noFiles: true, unsafe: "-v"}, true
	case "test", "[":
		return reader{unsafe: "-v -R"}, true
	case "set":
		return reader{noFiles: true, accepts: only("-e -u -x -o -eu -eo -ex -eux -euo -euxo pipefail")}, true
	case "cd", "cat", "head", "tail", "nl", "cut", "cmp", "stat":
		return reader{}, true
	case "ls":
		return reader{unsafe: "-L --dereference"}, true
	case "wc":
		return reader{unsafe: "--files0-from"}, true
	case "sort":
		return reader{unsafe: "-o -T --output --temporary-directory --compress-program --files0-from"}, true
	case "uniq":
		return reader{accepts: only("-c -d -u -i")}, true // a second operand would be its output
	case "sed":
		return reader{accepts: printsLines}, true
	case "grep":
		return reader{unsafe: "-R -S --dereference-recursive"}, true
	case "rg":
		return reader{unsafe: "-L -z --follow --pre --search-zip --hostname-bin", descends: true}, true
	case "find":
		return reader{accepts: findOnlyLists}, true
	case "git":
		return reader{unsafe: "-O --output --ext-diff --textconv --no-index --open-files-in-pager --help --show-signature", accepts: gitOnlyReads, descends: true}, true
	}
	return reader{}, false
}

func only(allowed string) func([]string) bool {
	return func(args []string) bool {
		return !slices.ContainsFunc(args, func(arg string) bool { return !slices.Contains(strings.Fields(allowed), arg) })
	}
}

// printsLines accepts "sed -n 10,20p FILE…" and no other use of sed.
func printsLines(args []string) bool {
	return len(args) >= 2 && args[0] == "-n" && strings.Trim(args[1], "0123456789,$;p") == "" &&
		!slices.ContainsFunc(args[2:], func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// findOnlyLists lets -exec pass, since its command is listed as a call of its own.
func findOnlyLists(args []string) bool {
	return !slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-fprint") || slices.Contains([]string{"-delete", "-fls", "-L", "-follow", "-files0-from"}, arg)
	})
}

func gitOnlyReads(args []string) bool {
	if len(args) == 0 {
		return false
	}
	if args[0] == "branch" {
		return only("-a -r -v -vv --all --list --show-current")(args[1:])
	}
	return only("status diff log show blame grep ls-files ls-tree rev-parse merge-base")(args[:1])
}

func hasOption(args []string, options string) bool {
	for option := range strings.FieldsSeq(options) {
		for _, arg := range args {
			name, _, _ := strings.Cut(arg, "=")
			if strings.HasPrefix(name, "--") {
				if len(name) > 2 && strings.HasPrefix(option, name) {
					return true
				}
			} else if len(option) == 2 && strings.HasPrefix(arg, "-") && strings.Contains(arg, option[1:]) {
				return true
			}
		}
	}
	return false
}

// Reading looks at the files that the call names. It is the zero Reading for
// any program but the few that are known only to read.
func (c Call) Reading() Reading {
	if isLookup(c.words) {
		return Reading{Inert: len(c.prefix) == 0}
	}
	r, ok := readerFor(c.Program())
	if !ok {
		return Reading{}
	}
	args := c.words[1:]
	if r.noFiles && r.unsafe != "" && len(args) > 0 {
		args = args[:1] // only printf's first argument can be an option
	}
	if !r.noFiles {
		args = c.expand(args)
	}
	reading := Reading{
		Inert:    len(c.prefix) == 0 && !hasOption(texts(args), r.unsafe) && (r.accepts == nil || r.accepts(texts(args))),
		Descends: r.descends || c.Program() == "grep" && hasOption(texts(args), "-r -d --recursive --directories"),
	}
	if c.Program() == "git" && len(args) > 0 && only("status ls-files rev-parse branch")(texts(args[:1])) {
		reading.Descends = args[0].text == "status" && hasOption(texts(args), "-v --verbose") // which adds the diff
	}
	if r.unsafe != "" || r.accepts != nil {
		reading.Inert = reading.Inert && !slices.ContainsFunc(args, func(w word) bool { return w.mayBeOption() || strings.HasPrefix(w.text, anyName) })
	}
	if !r.noFiles {
		reading.Paths = c.named(args)
	}
	if reading.Descends {
		reading.Args = texts(args)
		reading.Searched = c.searched(args)
	}
	return reading
}

// searched lists the operands of grep or rg. The folder that it runs in counts
// too, unless some operand other than the pattern is sure to be a path.
func (c Call) searched(args []word) (paths []string) {
	valueless := "nliwxFHcovsPaq"
	if c.Program() == "grep" {
		valueless += "rEhI"
	}
	operands := 0
	mayBeValue := false
	for _, arg := range args {
		if strings.HasPrefix(arg.text, "-") {
			mayBeValue = strings.Trim(arg.text[1:], valueless) != "" && !strings.Contains(arg.text, "=")
			continue
		}
		paths = append(paths, c.paths(arg)...)
		if !mayBeValue {
			operands++
		}
		mayBeValue = false
	}
	if operands < 2 {
		paths = append(paths, c.dirs...)
	}
	return paths
}

// expand replaces each glob by the names that it matches now, as bash will.
func (c Call) expand(args []word) []word {
	const maxWildcards = 3
	var expanded []word
	for _, arg := range args {
		pattern := strings.ReplaceAll(pathpolicy.Escape(arg.text), anyName, "*")
		// Glob cleans "link/.." away, and with many wildcards could walk the whole disk.
		unsure := strings.Contains(pattern, "..") || strings.Count(strings.ReplaceAll(pattern, "**", "*"), "*") > maxWildcards
		if arg.known() || arg.home || unsure || !literal(pattern).known() || slices.Contains(c.dirs, "") {
			expanded = append(expanded, arg)
			continue
		}
		expanded = append(expanded, literal(arg.spelling)) // what bash passes if nothing matches
		for _, dir := range c.dirs {
			dir = strings.TrimSuffix(dir, "/") + "/"
			if filepath.IsAbs(pattern) {
				dir = ""
			}
			matches, _ := filepath.Glob(pathpolicy.Escape(dir) + pattern) // both parts were escaped, so it is valid
			for _, match := range matches {
				switch match = strings.TrimPrefix(match, dir); {
				case strings.HasPrefix(match, "-"):
					expanded = append(expanded, unknownWords()) // a file's name would pass for an option
				case !strings.HasPrefix(filepath.Base(match), ".") || strings.HasPrefix(filepath.Base(pattern), "."):
					expanded = append(expanded, literal(match)) // only a leading dot matches a hidden name
				}
			}
		}
	}
	return expanded
}

// named lists the folders that the call runs in and each argument, or value of
// an option, that is the name of something. A search pattern seldom is.
func (c Call) named(args []word) []string {
	paths := slices.Clone(c.dirs)
	if c.Program() == "cd" {
		return c.after(args)
	}
	for _, arg := range args {
		candidates := []word{arg}
		if _, value, found := strings.Cut(arg.text, "="); found && strings.HasPrefix(arg.text, "--") {
			candidates = append(candidates, literal(value))
		} else if _, value, found := strings.Cut(arg.text, "f"); found && strings.HasPrefix(arg.text, "-") {
			candidates = append(candidates, literal(value)) // grep -fFILE
		}
		for _, candidate := range candidates {
			for _, path := range c.paths(candidate) {
				if _, err := os.Lstat(path); path == "" || err == nil && !isStream(path) {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}
