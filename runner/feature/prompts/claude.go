package prompts

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// This file reads a command or a skill as Claude Code does.

// claudeKeys are the keys that only a file for Claude Code has.
type claudeKeys struct {
	// Name is a second name of a skill, beside its folder's.
	Name string
	// Arguments names the positions.
	Arguments []string
	// Context is "fork" for a skill that a sub-agent carries out.
	Context string
}

// IgnoredKeys returns a notice's text if a file, which may be nil, is for Claude Code and has some of the keys.
func IgnoredKeys(file *markdown.File, keys ...string) string {
	if file == nil || !file.Claude {
		return ""
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return !file.Has(key) || slices.Contains([]string{"inherit", "bash", "false"}, file.Value(key)) // These ask for nothing.
	})
	if len(keys) == 0 {
		return ""
	}
	return file.Label + ": Blitz ignores " + strings.Join(keys, ", ")
}

func isClaudeHome(source *markdown.Source) bool {
	return source.Origin == markdown.User && source.Claude
}

func (p *Prompt) isAlsoNamed(name string) bool {
	name = strings.TrimPrefix(strings.ToLower(name), p.File.Source.Name+":")
	return p.claude.Name != "" && strings.EqualFold(p.claude.Name, name)
}

// placeholders matches $NAME, $1 and $ARGUMENTS[1], with the backslashes before them.
// It takes in the rest of $1st and $1.50, which then stand for nothing.
func placeholders() *regexp.Regexp {
	return regexp.MustCompile(`(\\*)\$(ARGUMENTS\[\d+\]|ARGUMENTS|\d+[.,]\d|\w+)`)
}

// awkPrograms matches where $1 is a field.
func awkPrograms() *regexp.Regexp {
	return regexp.MustCompile(`\b[gmn]?awk\b[^'\n|]*'[^'\n]*\{[^'\n]*'`)
}

// inlineCommands matches a block that opens with ```!, and !`command` at the start of a word.
func inlineCommands() *regexp.Regexp {
	return regexp.MustCompile("(?s)```!\\s*(.*?)\\s*```|(?:^|\\s)(!`[^`]+`)")
}

// A piece of a prompt is text, or an inline command.
type piece struct {
	text      string
	isCommand bool
}

// cutPieces comes before the arguments are filled in, so none of them can add a command.
func cutPieces(body string) (pieces []piece) {
	if !strings.Contains(body, "!`") && !strings.Contains(body, "```!") {
		return []piece{{text: body}}
	}
	from := 0
	for _, at := range inlineCommands().FindAllStringSubmatchIndex(body, -1) {
		start := at[0]
		var command string
		if at[2] >= 0 {
			command = body[at[2]:at[3]]
		} else {
			start = at[4]
			command = strings.Trim(body[start+1:at[5]], "`")
		}
		line := body[max(from, strings.LastIndexByte(body[:start], '\n')+1):start]
		if isInCodeSpan := strings.Count(line, "`")%2 == 1; isInCodeSpan || strings.TrimSpace(command) == "" {
			continue
		}
		pieces = append(pieces, piece{text: body[from:start]}, piece{text: command, isCommand: true})
		from = at[1]
	}
	return append(pieces, piece{text: body[from:]})
}

// filling puts one use's arguments into the pieces of a prompt.
type filling struct {
	args  string
	words func() []string
	names []string
	// used says that a placeholder has taken an argument, and usedAll that one took all.
	used    bool
	usedAll bool
	// added counts the bytes that were put in.
	added int
}

// fillIn returns the prompt's pieces with the arguments in them.
func (p *Prompt) fillIn(args string) ([]piece, error) {
	f := &filling{args: args, names: p.claude.Arguments}
	f.words = sync.OnceValue(func() []string { return ext.Words(args) })
	pieces := cutPieces(p.body)
	for i := range pieces {
		pieces[i].text = f.fill(pieces[i].text)
	}
	if f.isTooLarge() {
		return nil, p.tooLarge()
	}
	// Claude Code drops the words that no position takes. Piped lines are kept all the same.
	if args != "" && (!f.used || !f.usedAll && strings.Contains(args, "\n")) {
		pieces = append(pieces, piece{text: "\n\nARGUMENTS: " + args})
	}
	return pieces, nil
}

func (f *filling) isTooLarge() bool { return f.added-len(f.args) > maxGrowth }

func (f *filling) fill(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	programs := awkPrograms().FindAllStringIndex(text, -1)
	var filled strings.Builder
	from := 0
	for _, at := range placeholders().FindAllStringSubmatchIndex(text, -1) {
		dollar := at[3]
		name := text[at[4]:at[5]]
		_, notNumber := strconv.Atoi(name)
		inProgram := slices.ContainsFunc(programs, func(span []int) bool { return span[0] < dollar && dollar < span[1] })
		isPlaceholder := notNumber == nil || strings.HasPrefix(name, "ARGUMENTS") || slices.Contains(f.names, name)
		if !isPlaceholder || notNumber == nil && inProgram || f.isTooLarge() {
			continue
		}
		if isEscaped := dollar-at[2] == 1; isEscaped {
			filled.WriteString(text[from : dollar-1])
			from = dollar
		} else if value, given := f.value(name); given {
			filled.WriteString(text[from:dollar])
			filled.WriteString(value)
			from = at[1]
			f.used = true
			f.added += len(value)
		}
	}
	return filled.String() + text[from:]
}

// value returns what a placeholder stands for. A position with no argument stays as
// it is written, while a name becomes nothing.
func (f *filling) value(name string) (value string, given bool) {
	if name == "ARGUMENTS" {
		f.usedAll = true
		return f.args, true
	}
	position := slices.Index(f.names, name)
	isNamed := position >= 0
	if !isNamed {
		// A number that is too large comes back as the largest.
		position, _ = strconv.Atoi(strings.Trim(strings.TrimPrefix(name, "ARGUMENTS"), "[]"))
	}
	if words := f.words(); position < len(words) {
		return words[position], true
	}
	return "", isNamed
}
