package prompts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/model"
)

// maxGrowth bounds what a prompt with many placeholders makes of long arguments.
const maxGrowth = 64 << 20

// Expand returns the prompt with $ARGUMENTS and $1 to $9 filled in. What no
// placeholder takes is appended, so nothing that was typed or piped is lost.
func (p *Prompt) Expand(args string) (string, error) {
	words, rests := ext.CutWords(args)
	var text strings.Builder
	taken := make([]bool, len(words))
	used := 0
	all := false
	for rest := p.body; rest != ""; {
		if text.Len()-len(args) > maxGrowth {
			return "", p.tooLarge()
		}
		before, after, found := strings.Cut(rest, "$")
		text.WriteString(before)
		position, size := placeholder(after)
		rest = after[size:]
		switch {
		case !found:
		// A skill is also written for use with no arguments, where $1 is a shell's.
		case size == 0 || (p.Skill && position > len(words)):
			text.WriteString("$" + after[:size])
		case position == 0:
			text.WriteString(args)
			all = true
		case position <= len(words):
			text.WriteString(words[position-1])
			taken[position-1] = true
			used = max(used, position)
		}
	}
	left := rests[used]
	for i, word := range slices.Backward(words[:used]) {
		if !taken[i] {
			left = word + " " + left
		}
	}
	if left = strings.TrimSuffix(left, " "); !all && left != "" {
		text.WriteString("\n\n" + left)
	}
	if strings.Contains(p.body, "!`") || strings.Contains(p.body, "!{") {
		text.WriteString(inlineNote())
	}
	return text.String(), nil
}

// inlineNote leaves a prompt's inline commands to the agent.
func inlineNote() string {
	return "\n\n" + model.Note("Where this prompt has !`command` or !{command}, first run the command, and read its output as standing there.").Text()
}

func (p *Prompt) tooLarge() error {
	return fmt.Errorf("/%s repeats its arguments until they add more than %d MiB; put them in a file and name it", p.Name, maxGrowth>>20)
}

// placeholder reads what follows a $. The position is 0 for all of the
// arguments, and the size is 0 if it is no placeholder, as in $10 or $2.50.
func placeholder(text string) (position, size int) {
	digit := func(i int) bool { return i < len(text) && text[i] >= '0' && text[i] <= '9' }
	const all = "ARGUMENTS"
	switch {
	case strings.HasPrefix(text, all+"[") && digit(len(all)+1) && strings.HasPrefix(text[len(all)+2:], "]"):
		return int(text[len(all)+1]-'0') + 1, len(all) + 3
	case strings.HasPrefix(text, all):
		return 0, len(all)
	case digit(0) && text[0] != '0' && !digit(1) && (!digit(2) || text[1] != '.'):
		return int(text[0] - '0'), 1
	}
	return 0, 0
}
