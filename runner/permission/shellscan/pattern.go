package shellscan

import (
	"errors"
	"path"
	"slices"
	"strings"
)

const (
	// escapable are the characters that a backslash makes literal in a pattern.
	escapable    = `\*'"() `
	operators    = "|&;<>"
	noBreakSpace = "\u00a0"
)

// A Pattern matches calls. It is written like a command, in which * stands for
// any text, and a final " *" or ":*" for any arguments or none.
type Pattern struct {
	forms []string
	// compound is set for a pattern with an operator, such as "curl * | sh",
	// which is compared with a command's whole text.
	compound bool
	flagged  *flagged
}

// ParsePattern reads a pattern.
func ParsePattern(text string) (Pattern, error) {
	if strings.ContainsAny(text, marks) {
		return Pattern{}, errors.New("the pattern holds a control character")
	}
	var p Pattern
	var form strings.Builder
	var quote byte
	text = strings.TrimSpace(text)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && strings.IndexByte(escapable+operators, text[i+1]) >= 0:
			i++
			form.WriteByte(text[i])
		case c == '*':
			form.WriteString(wildcard)
		case c == quote:
			quote = 0
		case quote != 0:
			form.WriteByte(c)
		case strings.HasPrefix(text[i:], noBreakSpace):
			return Pattern{}, errors.New("it holds a no-break space, as text copied from a page may; type a plain space")
		case c == '\'' || c == '"':
			quote = c
		case c == ' ' || c == '\t':
			form.WriteString(gap)
			for i+1 < len(text) && (text[i+1] == ' ' || text[i+1] == '\t') {
				i++
			}
		default:
			p.compound = p.compound || strings.IndexByte(operators, c) >= 0
			form.WriteByte(c)
		}
	}
	if quote != 0 {
		return Pattern{}, errors.New("a quote is not closed")
	}
	p.forms = []string{form.String()}
	p.flagged = readFlagged(form.String())
	if stem, ok := strings.CutSuffix(form.String(), ":"+wildcard); ok {
		p.forms = append(p.forms, stem, stem+gap+wildcard)
		p.flagged = readFlagged(stem + gap + wildcard)
	} else if stem, ok := strings.CutSuffix(form.String(), gap+wildcard); ok {
		p.forms = append(p.forms, stem)
	}
	return p, nil
}

// Compound reports whether the pattern spans several commands. Such a pattern
// can stop a command and never covers one.
func (p Pattern) Compound() bool { return p.compound }

// Covers reports whether the call matches, whatever its expansions turn out to be.
func (p Pattern) Covers(c Call) bool {
	words := slices.Concat(c.prefix, []word{literal(c.Program())}, c.words[1:])
	for _, form := range p.forms {
		if overlaps(form, join(words), false) || overlaps(form, spell(words), false) {
			return true
		}
		// "timeout 60 make *" covers make under timeout, but "timeout *" does not.
		if slices.Contains(strings.Split(form, gap), c.words[0].text) && overlaps(form, join(c.written), false) {
			return true
		}
	}
	return false
}

// MayMatch reports whether any call that was read could match, under any
// spelling and for some value of its expansions.
func (p Pattern) MayMatch(s *Script) bool { return p.matches(s, true) }

// Matches reports whether any call that was read matches under some spelling,
// whatever its expansions turn out to be.
func (p Pattern) Matches(s *Script) bool {
	return p.matches(s, false) || slices.ContainsFunc(s.Calls, p.Covers)
}

func (p Pattern) matches(s *Script, loose bool) bool {
	if p.compound {
		squeeze := strings.NewReplacer(gap, "", " ", "", "\t", "", `"`, "", "'", "")
		return slices.ContainsFunc(p.forms, func(form string) bool {
			return overlaps(wildcard+squeeze.Replace(form)+wildcard, squeeze.Replace(s.source), false)
		})
	}
	for _, c := range s.Calls {
		if p.flagged != nil && p.flagged.matches(c, loose) {
			return true
		}
		for _, text := range c.spellings() {
			if slices.ContainsFunc(p.forms, func(form string) bool { return overlaps(form, text, loose) }) {
				return true
			}
		}
	}
	return false
}

// spellings lists the ways to write the same call: with its variables and
// without, with its program's folder and without, and without the options
// before a subcommand, as in "git -C dir push".
func (c Call) spellings() []string {
	const maxOptions = 32
	all := []string{join(c.words)}
	if len(c.written) > len(c.words) {
		all = append(all, join(c.written), join(slices.Concat(c.prefix, c.words)))
	}
	program := []word{literal(path.Base(c.words[0].text))}
	args := c.words[1:]
	if name, _, found := strings.Cut(c.words[0].text, "="); found && !strings.Contains(name, "/") {
		return all // an assignment
	}
	optionAt := func(i int) bool { return i >= 0 && strings.HasPrefix(args[i].text, "-") }
	for i := 0; i <= len(args); i++ {
		if i == maxOptions {
			return append(all, program[0].text+gap+anyText)
		}
		if i == 0 || i < len(args) && (args[i-1].text != "-C" || args[i].known() || args[i].splits) {
			all = append(all, join(slices.Concat(program, args[i:])))
		}
		if i < len(args) && !optionAt(i) && !optionAt(i-1) {
			break
		}
	}
	return slices.Compact(all)
}

// overlaps matches text against a pattern. When loose, the marks in text stand
// for whatever would make it match; otherwise only a wildcard matches them.
func overlaps(pattern, text string, loose bool) bool {
	// reached[i] says that the text so far can match pattern[:i].
	reached := make([]bool, len(pattern)+1)
	next := make([]bool, len(pattern)+1)
	reached[0] = true
	for j := 0; ; j++ {
		var c string
		if j < len(text) {
			c = text[j : j+1]
		}
		open := loose && (c == anyText || c == anyName)
		// An expansion that is empty takes the gap beside it along.
		optional := open || loose && c == gap && (strings.HasPrefix(text[j+1:], anyText) || strings.HasSuffix(text[:j], anyText))
		clear(next)
		for i := range len(pattern) {
			if !reached[i] {
				continue
			}
			switch p := pattern[i : i+1]; {
			case p == wildcard:
				reached[i+1] = true
				next[i] = true
			case open && (c == anyText || p != "/" && p != "~"):
				reached[i+1] = true
			case p == c || loose && p == gap && c == " ":
				next[i+1] = true
			}
		}
		if j == len(text) {
			return reached[len(pattern)]
		}
		for i := range reached {
			next[i] = next[i] || optional && reached[i]
		}
		if !slices.Contains(next, true) {
			return false
		}
		reached, next = next, reached
	}
}

// Program is the call's first word. The system's own folders are dropped from
// it; any other path may be a different program of the same name.
func (c Call) Program() string {
	if dir, name := path.Split(c.words[0].text); dir == "/bin/" || dir == "/usr/bin/" {
		return name
	}
	return c.words[0].text
}

// OnlyWraps reports whether the call does nothing but start other listed calls.
func (c Call) OnlyWraps() bool { return c.wrapper }

// Pattern returns a pattern that covers the call. It is narrow if it covers
// only this call or, for a build or test command, its other arguments.
func (c Call) Pattern() (pattern string, narrow bool) {
	const maxLength = 200
	words := slices.Concat(c.prefix, []word{{spelling: c.Program()}}, c.words[1:])
	keep, narrow := len(words), true
	if stem := routineStem(texts(c.words)); stem > 0 {
		keep = len(c.prefix) + stem
	} else if text := spell(words); len(text) > maxLength || strings.ContainsFunc(text, func(r rune) bool { return r > 3 && r < ' ' }) {
		keep = len(c.prefix) + 1
		narrow = false
	}
	var quoted []string
	for _, w := range words[:keep] {
		narrow = narrow && !strings.Contains(w.spelling, anyText)
		quoted = append(quoted, quotePattern(w.spelling))
	}
	if keep < len(words) || routineStem(texts(c.words)) > 0 {
		quoted = append(quoted, "*")
	}
	return strings.Join(quoted, " "), narrow
}

// routineStem counts the words that name a build or test command, which is run
// again and again with other arguments. It is 0 for any other command.
func routineStem(words []string) int {
	is := func(i int, names string) bool {
		return i < len(words) && slices.Contains(strings.Fields(names), words[i])
	}
	switch {
	case is(0, "pytest tsc eslint"):
		return 1
	case is(0, "go cargo npm pnpm yarn dotnet") && is(1, "test build vet check clippy fmt lint"), is(0, "git") && is(1, "add commit"):
		return 2
	case is(0, "python python3") && is(1, "-m") && is(2, "pytest unittest"):
		return 3
	}
	return 0
}

func quotePattern(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if c != ' ' && strings.IndexByte(escapable, c) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(c)
	}
	quoted := strings.ReplaceAll(out.String(), anyText, "*")
	if text == "" || strings.ContainsAny(text, " \t"+noBreakSpace+operators) {
		return `"` + quoted + `"`
	}
	return quoted
}
