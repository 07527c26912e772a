package shellscan

import (
	"path"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

// A flagged pattern is one such as "git reset --hard *": a command, then options
// that a call may have anywhere among its arguments and in any order.
type flagged struct {
	// heads are the command without arguments and with any.
	heads []string
	// options each hold a flag and the words that follow it, such as its value.
	options [][]string
}

// readFlagged is nil for a pattern that has no option, or fixes all its arguments.
func readFlagged(form string) *flagged {
	if !strings.HasSuffix(form, wildcard) {
		return nil
	}
	words := strings.Split(form, gap)
	first := slices.IndexFunc(words, isOption)
	if first < 1 {
		return nil
	}
	head := strings.Join(slices.DeleteFunc(slices.Clone(words[:first]), func(w string) bool { return w == wildcard }), gap)
	f := &flagged{heads: []string{head, head + gap + wildcard}}
	for _, w := range words[first:] {
		last := len(f.options) - 1
		switch {
		case isOption(w):
			f.options = append(f.options, []string{w})
		case w != wildcard:
			f.options[last] = append(f.options[last], w)
		}
	}
	return f
}

func isOption(text string) bool { return len(text) > 1 && text[0] == '-' && text != "--" }

func (f *flagged) matches(c Call, loose bool) bool {
	args := mayBeOptions(c)
	for _, option := range f.options {
		if !hasFlag(path.Base(c.words[0].text), args, option, loose) {
			return false
		}
	}
	return slices.ContainsFunc(c.spellings(), func(text string) bool {
		return overlaps(f.heads[0], text, loose) || overlaps(f.heads[1], text, loose)
	})
}

// mayBeOptions leaves out what follows "--", and git's messages and folders, which may hold any text.
func mayBeOptions(c Call) (args []word) {
	isGit := path.Base(c.words[0].text) == "git"
	for i := 1; i < len(c.words); i++ {
		if isGit && c.words[i].text == "--" {
			break
		}
		takesText := isGit && slices.Contains([]string{"-m", "-am", "-qm", "--message", "-F", "-C"}, c.words[i-1].text)
		if !takesText || c.words[i].splits {
			args = append(args, c.words[i])
		}
	}
	return args
}

// hasFlag looks for a flag with the words after it.
func hasFlag(program string, args []word, option []string, loose bool) bool {
	flag := option[0]
	values := option[1:]
	for i, arg := range args {
		if arg.splits && loose {
			return true
		}
		rest := args[i+1:]
		name, attached, hasValue := strings.Cut(arg.text, "=")
		if hasValue && !strings.Contains(flag, "=") {
			rest = slices.Concat([]word{literal(attached)}, rest)
		} else {
			name = arg.text
		}
		if !overlaps(flag, name, loose) && !(usesGetopt(program) && abbreviates(name, flag)) {
			continue
		}
		if len(rest) >= len(values) && overlaps(strings.Join(values, gap), join(rest[:len(values)]), loose) {
			return true
		}
	}
	return len(values) == 0 && usesGetopt(program) && hasLetters(args, flag)
}

// usesGetopt names the programs that are known to bundle letters, as in -rf, and to take the start of a long name.
func usesGetopt(program string) bool {
	return slices.Contains([]string{"git", "rm", "cp", "mv", "ln", "chmod", "chown", "sed", "curl"}, program)
}

func abbreviates(name, flag string) bool {
	return len(name) > len("--x") && strings.HasPrefix(name, "--") && strings.HasPrefix(flag, name) &&
		flag[len(name):] != "" && flag[len(name)] != '-' // --force is an option of its own, and no short --force-with-lease
}

// hasLetters reports whether each letter of a flag such as -rf is given, in whatever bundles.
func hasLetters(args []word, flag string) bool {
	isBundle := func(text string) bool { return isOption(text) && spelling.IsPlain(text[1:], "") }
	if !isBundle(flag) {
		return false
	}
	var given string
	for _, arg := range args {
		if isBundle(arg.text) {
			given += arg.text
		}
	}
	return !strings.ContainsFunc(flag, func(letter rune) bool { return !strings.ContainsRune(given, letter) })
}
