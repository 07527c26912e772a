package shellscan

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A wrapper is a program that runs the rest of its arguments as a command.
type wrapper struct {
	// flags and valued are its options without and with a value. Any other
	// makes the command unreadable, since its start cannot then be found.
	flags, valued string
	// operands come between the options and the command.
	operands int
	// elevates says that a rule must name the wrapper too.
	elevates bool
}

func wrapperFor(program string) (wrapper, bool) {
	switch program {
	case "builtin", "nohup", "busybox":
		return wrapper{}, true
	case "command":
		return wrapper{flags: "-p"}, true
	case "exec":
		return wrapper{flags: "-c -l"}, true
	case "env":
		return wrapper{flags: "- -i --ignore-environment -0", valued: "-u --unset"}, true
	case "time":
		return wrapper{flags: "-p -v -l --verbose", valued: "-f --format"}, true
	case "timeout":
		return wrapper{flags: "-v --foreground --preserve-status --verbose", valued: "-s -k --signal --kill-after", operands: 1}, true
	case "nice":
		return wrapper{valued: "-n --adjustment"}, true
	case "ionice":
		return wrapper{flags: "-t", valued: "-c -n"}, true
	case "setsid":
		return wrapper{flags: "-c -f -w --fork --wait"}, true
	case "stdbuf":
		return wrapper{valued: "-i -o -e --input --output --error"}, true
	case "xargs":
		return wrapper{
			flags:  "-0 -r -t -x --null --no-run-if-empty --verbose",
			valued: "-I -n -P -L -d -s -E --max-args --max-procs --delimiter",
		}, true
	case "sudo", "doas":
		return wrapper{flags: "-n -E -H", valued: "-u -g --user --group", elevates: true}, true
	}
	return wrapper{}, false
}

// options splits a wrapper's arguments into its options and what follows.
func (w wrapper) options(args []word) (values map[string]string, rest []word, ok bool) {
	flags := strings.Fields(w.flags)
	valued := strings.Fields(w.valued)
	values = map[string]string{}
	for len(args) > 0 && strings.HasPrefix(args[0].text, "-") {
		if !args[0].known() {
			return nil, nil, false
		}
		option := args[0].text
		args = args[1:]
		if option == "--" {
			break
		}
		for len(option) > 2 && option[1] != '-' && option[2] != '-' && slices.Contains(flags, option[:2]) {
			option = "-" + option[2:]
		}
		name, value, attached := strings.Cut(option, "=")
		if len(option) > 2 && option[1] != '-' {
			name = option[:2]
			value = option[2:]
			attached = true
		}
		switch {
		case slices.Contains(flags, option):
		case slices.Contains(valued, name) && attached:
			values[name] = value
		case slices.Contains(valued, name) && len(args) > 0 && args[0].known():
			values[name] = args[0].text
			args = args[1:]
		default:
			return nil, nil, false
		}
	}
	skipped := min(w.operands, len(args))
	return values, args[skipped:], !slices.ContainsFunc(args[:skipped], func(operand word) bool { return !operand.known() })
}

// call records a simple command and whatever it would start in turn.
func (s *scanner) call(c Call, input word) {
	if len(c.words) == 0 {
		return
	}
	s.depth++
	if s.depth > maxDepth {
		s.unreadable("commands are nested more than %d deep", maxDepth)
	} else if !c.words[0].known() {
		s.unreadable("the name of a program is computed at run time")
	} else {
		c.place = s.place
		at := len(s.Calls)
		s.Calls = append(s.Calls, c)
		// ./env may be any program, so it needs a rule of its own as well.
		onlyWraps := s.inner(c, input) && c.Program() == path.Base(c.words[0].text)
		s.Calls[at].wrapper = onlyWraps
	}
	s.depth--
}

// inner records what a call starts, and reports whether that is all it does.
func (s *scanner) inner(c Call, input word) (onlyWraps bool) {
	program := path.Base(c.words[0].text)
	args := c.words[1:]
	switch program {
	case "cd", "pushd", "popd":
		s.dirs = union(s.dirs, s.after(args))
	case "sh", "dash", "ash":
		return s.shell(args, input, syntax.LangPOSIX) && len(c.prefix) == 0
	case "bash":
		return s.shell(args, input, syntax.LangBash) && len(c.prefix) == 0
	case "zsh", "ksh", "fish", "csh", "tcsh", "su":
		if len(args) == 0 || slices.ContainsFunc(args, func(w word) bool { return w.mayBeOption() || strings.HasPrefix(w.text, "-") && w.text != "--version" }) {
			s.unreadable("%s runs text that is not bash", program)
		}
	case "eval", "watch":
		for len(args) > 0 && (args[0].text == "--" || program == "watch" && strings.IndexAny(args[0].text, "-0123456789") == 0) {
			args = args[1:]
		}
		s.code(word{text: strings.Join(texts(args), " ")}, syntax.LangBash)
		return program == "eval" && len(c.prefix) == 0
	case "trap":
		s.trap(args)
	case "alias":
		if len(args) > 0 {
			s.unreadable("an alias changes what later words mean")
		}
	case "source", ".":
		if len(args) > 0 && isComputedScript(args[0]) {
			s.unreadable("%s runs text that is computed at run time", program)
		}
	case "find":
		s.find(c)
	case "read", "unset", "mapfile", "readarray", "getopts", "wait", "let", "declare", "typeset", "export", "local":
		s.setsVariables = true
	case "printf", "test", "[":
		s.Evaluates = s.Evaluates || slices.ContainsFunc(args, func(w word) bool { return strings.HasPrefix(w.text, "-v") }) || program == "printf" && mayAssign(args)
	default:
		if w, ok := wrapperFor(program); ok && !isLookup(c.words) {
			return s.unwrap(program, w, c, input)
		}
	}
	return false
}

// mayAssign reports whether printf's format may have %n, which sets the variable that an argument names.
func mayAssign(args []word) bool {
	if len(args) > 0 && args[0].text == "--" {
		args = args[1:]
	}
	if len(args) < 2 {
		return false
	}
	conversions := strings.Split(strings.ReplaceAll(args[0].text, "%%", ""), "%")[1:]
	return !args[0].known() || slices.ContainsFunc(conversions, func(rest string) bool {
		return strings.HasPrefix(strings.TrimLeft(rest, "#'-+ 0123456789.*hjlLtz"), "n")
	})
}

// isLookup reports whether words are "command -v NAME", which runs nothing.
func isLookup(words []word) bool {
	return len(words) > 1 && words[0].text == "command" && strings.EqualFold(words[1].text, "-v")
}

func (s *scanner) unwrap(program string, w wrapper, c Call, input word) bool {
	if len(c.words) == 2 && (c.words[1].text == "--version" || c.words[1].text == "--help") {
		return false
	}
	values, rest, ok := w.options(c.words[1:])
	if !ok {
		s.unreadable("the options of %s hide where its command starts", program)
		return false
	}
	if w.elevates {
		c.prefix = slices.Concat(c.prefix, c.words[:len(c.words)-len(rest)])
	}
	for (program == "env" || w.elevates) && len(rest) > 0 && !rest[0].splits {
		if name, _, found := strings.Cut(rest[0].text, "="); !found || !literal(name).known() {
			break
		}
		c.prefix = appendSetting(c.prefix, rest[0])
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return false
	}
	if program == "xargs" {
		// With -I nothing is appended, unless a later option cancels it.
		if placeholder := values["-I"]; placeholder != "" {
			rest = fill(rest, placeholder)
		}
		if values["-I"] == "" || values["-n"]+values["-L"]+values["--max-args"] != "" {
			rest = append(slices.Clip(rest), unknownWords())
			c.written = append(slices.Clip(c.written), unknownWords())
		}
		input = unknownWords()
	}
	c.words = rest
	s.call(c, input)
	return true
}

func fill(words []word, placeholder string) []word {
	filled := make([]word, len(words))
	for i, w := range words {
		filled[i] = w.filled(placeholder)
	}
	return filled
}

// shell reads the script that a shell is given, and reports whether that is
// all that it runs. A script in a file is a program like any other.
func (s *scanner) shell(args []word, input word, lang syntax.LangVariant) bool {
	var letters string
	plain := true
	for len(args) > 0 && args[0].known() && strings.IndexAny(args[0].text, "-+") == 0 {
		option := args[0].text
		args = args[1:]
		if option == "--version" || option == "--help" {
			return false
		}
		if option == "--" || option == "-" {
			break
		}
		values := strings.Count(strings.ToLower(option), "o")
		if strings.HasPrefix(option, "--") {
			values = 0
			plain = false
			if option == "--rcfile" || option == "--init-file" {
				values = 1
			}
		} else {
			letters += option[1:]
		}
		for ; values > 0 && len(args) > 0 && args[0].known(); values-- {
			plain = plain && args[0].text == "pipefail"
			args = args[1:]
		}
	}
	switch {
	case strings.Contains(letters, "c") && len(args) > 0:
		input = args[0]
	case len(args) > 0 && isComputedScript(args[0]):
		input = unknownWords()
	case len(args) > 0 && !strings.Contains(letters, "s"):
		return false
	}
	s.code(input, lang)
	return plain && strings.Trim(letters, "celosux") == ""
}

// isComputedScript reports whether a script's name may stand for a pipe or an option.
func isComputedScript(name word) bool {
	return name.mayBeOption() || strings.HasPrefix(name.text, "/dev/") || strings.HasPrefix(name.text, "/proc/")
}

func (s *scanner) code(text word, lang syntax.LangVariant) {
	if !text.known() {
		s.unreadable("a shell is given text that is computed at run time")
		return
	}
	s.script(text.text, lang)
}

// trap reads code that runs later, in whatever folder the shell is in by then.
func (s *scanner) trap(args []word) {
	if len(args) > 0 && args[0].text == "--" {
		args = args[1:]
	}
	if len(args) > 0 && !slices.Contains([]string{"-", "-l", "-p"}, args[0].text) {
		s.elsewhere(func() { s.code(args[0], syntax.LangBash) })
	}
}

// elsewhere reads something that runs in an unknown folder.
func (s *scanner) elsewhere(read func()) {
	dirs := s.dirs
	s.dirs = []string{""}
	read()
	s.dirs = dirs
}

// find records the commands of -exec and its kin.
func (s *scanner) find(c Call) {
	args := c.words[1:]
	ends := func(i int) bool { return args[i].text == ";" || args[i].text == "+" && args[i-1].text == "{}" }
	for i := 0; i < len(args); i++ {
		action := args[i]
		start := i + 1
		// A computed word may be -exec, unless an option follows or nothing could end it.
		if action.splits || action.mayBeOption() && start < len(args) && !strings.HasPrefix(args[start].text, "-") &&
			slices.ContainsFunc(args[start+1:], func(w word) bool { return w.mayBeOption() || w.text == ";" || w.text == "+" }) {
			s.unreadable("the arguments of find are computed at run time and could include -exec")
			return
		}
		if !isFindAction(action) {
			continue
		}
		computed := false // a computed word may end the command, and a later one start another
		for i = start; i < len(args) && !ends(i); i++ {
			if args[i].splits || isFindAction(args[i]) || computed && args[i].mayBeOption() {
				s.unreadable("it is not clear where the command of find's %s ends", action.text)
				return
			}
			computed = computed || args[i].mayBeOption()
		}
		read := func() { s.call(Call{prefix: c.prefix, words: fill(args[start:i], "{}")}, unknownWords()) }
		if strings.HasSuffix(action.text, "dir") {
			s.elsewhere(read)
		} else {
			read()
		}
	}
}

func isFindAction(w word) bool {
	return w.text == "-exec" || w.text == "-execdir" || w.text == "-ok" || w.text == "-okdir"
}
