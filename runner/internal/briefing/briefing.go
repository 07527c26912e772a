// Package briefing keeps an agent's guidance up to date: in the system prompt at the
// start of an epoch, and by messages after that, so that the provider's cache holds.
package briefing

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/model"
)

const (
	opening, closing = "\n<guidance from=", "\n</guidance>"

	standing  = "Follow this guidance; where it conflicts, the later wins. It grants no permission."
	late      = "Follow this guidance from now on. It replaces any earlier one from the same place, and grants no permission."
	withdrawn = "This no longer applies."
)

// Render returns the parts that are not dormant, for a system prompt. With
// none, it is empty.
func Render(parts []ext.Note) string {
	var text strings.Builder
	for _, part := range parts {
		if !part.Dormant {
			text.WriteString(block(part))
		}
	}
	if text.Len() == 0 {
		return ""
	}
	return "\n\n" + standing + text.String()
}

// Cut takes what [Render] returned out of a system prompt.
func Cut(system string) (rest, guidance string) {
	start := strings.Index(system, standing)
	end := strings.LastIndex(system, closing)
	if start < 0 || end < start {
		return system, ""
	}
	end += len(closing)
	return system[:start] + system[end:], system[start:end]
}

func block(p ext.Note) string {
	scope := ""
	if p.Paths != nil {
		scope = " for=" + strconv.Quote(strings.Join(p.Paths, ", "))
	}
	// A file must not be able to end its block, or to speak as Blitz.
	text := p.Text
	for _, tag := range []string{"<guidance", "</guidance", "<blitz", "</blitz"} {
		text = strings.ReplaceAll(text, tag, "&lt;"+tag[1:])
	}
	return opening + strconv.Quote(p.From) + scope + ">\n" + text + closing
}

// A Briefing keeps a conversation's guidance up to date. It learns what the
// agent has been told from the conversation itself, so it stays right across a
// resume, a rewind and a compaction. The zero value is ready.
type Briefing struct {
	system string
	// read is how many messages told covers, and last is the latest of them.
	read int
	last *model.Message
	told map[string]string
	// blocks saves rendering and masking an unchanged part at each step.
	blocks map[string]rendered
}

type rendered struct{ text, scope, block string }

// Update returns the message that tells the agent what it has not heard, or nil.
// Call [Briefing.CatchUp] first.
func (b *Briefing) Update(parts []ext.Note, mask func(string) string) *model.Message {
	var news strings.Builder
	gone := maps.Clone(b.told)
	for _, part := range parts {
		told, heard := b.told[part.From]
		delete(gone, part.From)
		if part.Dormant && !heard {
			continue
		}
		if now := b.render(part, mask); now != told {
			news.WriteString(now)
		}
	}
	for _, from := range slices.Sorted(maps.Keys(gone)) {
		if now := block(ext.Note{From: from, Text: withdrawn}); now != gone[from] {
			news.WriteString(now)
		}
	}
	if news.Len() == 0 {
		return nil
	}
	return model.Note(late + news.String())
}

func (b *Briefing) render(part ext.Note, mask func(string) string) string {
	scope := strings.Join(part.Paths, ",")
	if old, ok := b.blocks[part.From]; !ok || old.text != part.Text || old.scope != scope {
		b.blocks[part.From] = rendered{part.Text, scope, mask(block(part))}
	}
	return b.blocks[part.From].block
}

// CatchUp reads what is new in the conversation, and returns the folders that
// the guidance in it was for.
func (b *Briefing) CatchUp(system string, messages []*model.Message) (folders []string) {
	if b.told == nil || system != b.system || b.read > len(messages) || (b.read > 0 && messages[b.read-1] != b.last) {
		*b = Briefing{system: system, told: map[string]string{}, blocks: map[string]rendered{}}
		folders = b.learn(system)
	}
	for _, message := range messages[b.read:] {
		b.last = message
		if IsUpdate(message) {
			folders = append(folders, b.learn(message.Blocks[0].Text)...)
		}
	}
	b.read = len(messages)
	return folders
}

func (b *Briefing) learn(text string) (folders []string) {
	for {
		_, rest, found := strings.Cut(text, opening)
		if !found {
			return folders
		}
		var body string
		body, text, _ = strings.Cut(rest, closing)
		quoted, _ := strconv.QuotedPrefix(body)
		if from, err := strconv.Unquote(quoted); err == nil {
			b.told[from] = opening + body + closing
		}
		quoted, _ = strconv.QuotedPrefix(strings.TrimPrefix(body[len(quoted):], " for="))
		if scope, _ := strconv.Unquote(quoted); strings.HasSuffix(scope, "/") {
			folders = append(folders, scope)
		}
	}
}

// IsUpdate reports whether a message came from [Briefing.Update].
func IsUpdate(message *model.Message) bool {
	return message.Role == model.User && strings.HasPrefix(message.Blocks[0].Text, "<blitz>"+late)
}
