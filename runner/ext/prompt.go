package ext

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/streamio"
)

// A Resolver finds what "/name" stands for.
type Resolver interface {
	// Find returns nil if it has nothing of that name.
	Find(name string) (*Prompt, error)
	List() []*Prompt
}

// The groups in which help lists prompts.
const (
	Commands  = "Prompt commands and skills"
	Workflows = "Workflows"
)

// A Prompt is something that a user can send by name.
type Prompt struct {
	Name        string
	Description string
	// Hint describes its arguments.
	Hint  string
	Group string
	// File is nil if it comes from another program.
	File *markdown.File
	// Agents are the profiles that it names.
	Agents []string
	// Expand returns the prompt that the typed one stands for. It may direct the turn.
	Expand func(ctx context.Context, turn *Turn, args string) (*streamio.User, error)
}

// FindPrompt returns the prompt of a name, or nil. Of two, the one from the later
// source wins, and then that of the later feature.
func (s *Set) FindPrompt(name string) (best *Prompt, err error) {
	for _, parts := range s.parts {
		if parts.Prompts == nil {
			continue
		}
		found, broken := parts.Prompts.Find(name)
		switch {
		case broken != nil:
			best = nil
			err = broken
		case found != nil && !best.beats(found):
			best = found
			err = nil
		}
	}
	return best, err
}

func (p *Prompt) beats(other *Prompt) bool {
	return p != nil && p.File != nil && other.File != nil && p.File.Source.Origin.Beats(other.File.Source.Origin)
}

// Prompts lists those of a group that win their names, in order.
func (s *Set) Prompts(group string) (listed []*Prompt) {
	for _, parts := range s.parts {
		if parts.Prompts == nil {
			continue
		}
		for _, prompt := range parts.Prompts.List() {
			if best, _ := s.FindPrompt(prompt.Name); prompt.Group == group && best != nil && best.File == prompt.File {
				listed = append(listed, prompt)
			}
		}
	}
	slices.SortStableFunc(listed, func(a, b *Prompt) int { return strings.Compare(a.Name, b.Name) })
	return listed
}

// Invocation finds what a prompt that starts with "/name" stands for. It returns
// nil for any other, and for a name that is not known and may be mere text.
func (s *Set) Invocation(typed *streamio.User) (found *Prompt, args string, err error) {
	name, args, ok := SplitInvocation(typed.Text)
	if !ok || typed.Literal {
		return nil, "", nil
	}
	if found, err = s.FindPrompt(name); found != nil || err != nil {
		return found, args, err
	}
	const asText = "To send it as text, put a word before it or set literal"
	if slices.ContainsFunc(s.parts, func(parts Parts) bool { return slices.Contains(parts.RefusedPrompts, name) }) {
		return nil, "", fmt.Errorf("/%s is another agent's own command, which Blitz does not run, so nothing has changed. %s", name, asText)
	}
	// Whoever gives this as a run's one prompt expects the command, and not a bill.
	if _, unknown := s.FindCommand(name); unknown == nil && !s.session.Attended {
		return nil, "", fmt.Errorf("/%s is a built-in command, which a prompt never runs; use it in the REPL, or as a command line with --input-format stream-json. %s", name, asText)
	}
	var names []string
	for _, known := range slices.Concat(s.Prompts(Commands), s.Prompts(Workflows)) {
		names = append(names, known.Name)
	}
	// A slip must not spend money on a prompt that means nothing.
	if nearest := spelling.Nearest(name, names); spelling.IsSlip(name, nearest) {
		return nil, "", fmt.Errorf("there is no command /%s; did you mean /%s? %s", name, nearest, asText)
	}
	return nil, "", nil
}

// SplitInvocation reads "/name args". A path such as /usr/bin is no name.
func SplitInvocation(text string) (name, args string, ok bool) {
	name, ok = strings.CutPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), "/")
	if i := strings.IndexFunc(name, unicode.IsSpace); ok && i >= 0 {
		name, args = name[:i], strings.TrimSpace(name[i:])
	}
	if !ok || !IsPromptName(name) {
		return "", "", false
	}
	return strings.ToLower(name), args, true
}

// IsPromptName reports whether a name can be typed after a slash.
func IsPromptName(name string) bool {
	return name != "" && len(name) <= 200 && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("-_:.", r)
	})
}
