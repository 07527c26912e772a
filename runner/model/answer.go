package model

import "strings"

// ConfirmationQuestion starts the note that asks an agent whether its answer stands.
const ConfirmationQuestion = "Is the task done?"

// Answer is the part of a reply's text that is meant as its answer: neither
// commentary nor the thoughts that some servers leave in the text.
func (m *Message) Answer() string {
	if m.Censored != nil {
		return withoutThoughts(*m.Censored)
	}
	var text strings.Builder
	for _, block := range m.Blocks {
		if !block.Commentary {
			text.WriteString(block.Text)
		}
	}
	return withoutThoughts(text.String())
}

// withoutThoughts cuts the thoughts that a text starts with. One that is never
// closed runs to the end. Tags further on are the answer's own.
func withoutThoughts(text string) string {
	for _, tag := range []string{"think", "thinking", "thought"} {
		if thought, ok := strings.CutPrefix(strings.TrimSpace(text), "<"+tag+">"); ok {
			_, rest, _ := strings.Cut(thought, "</"+tag+">")
			return withoutThoughts(strings.TrimSpace(rest))
		}
	}
	// Many chat templates write the opening tag into the prompt, so only the
	// closing one arrives. It ends a line, and is not quoted as code.
	thought, rest, closed := strings.Cut(text, "</think>")
	endsLine := rest == "" || rest[0] == '\n' || rest[0] == '\r'
	if closed && endsLine && !strings.Contains(thought, "<think>") && strings.Count(thought, "```")%2 == 0 {
		return strings.TrimSpace(rest)
	}
	return text
}
