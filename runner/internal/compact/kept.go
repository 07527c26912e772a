package compact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// keptRoom is the unit, in bytes, in which room is given to what a summary repeats.
func keptRoom(window int64) int {
	return int(max(cmp.Or(window, assumedWindow)/8, 200) * bytesPerToken)
}

// kept returns what must survive word for word: the first and the latest prompt and
// what the user added to it, the active skills and the task list. It leaves out what
// is in the messages that stay.
func kept(state *transcript.State, from, to, room int) string {
	staying := slices.Concat(state.Messages[:from], state.Messages[to:])
	var text strings.Builder
	for i, turn := range state.Turns {
		replaced := turn.Index < to && (turn.Index >= from || (turn.Index < 0 && from == 0))
		if replaced && i == len(state.Turns)-1 {
			text.WriteString("\n\nMy latest request was:\n" + model.Excerpt(turn.Prompt.Message.Text(), 2*room))
		} else if replaced && i == 0 {
			text.WriteString("\n\nMy first request was:\n" + model.Excerpt(turn.Prompt.Message.Text(), room/2))
		}
	}
	var additions []string
	for _, message := range state.Steering() {
		if !slices.Contains(staying, message) {
			additions = append(additions, message.Text())
		}
	}
	if len(additions) > 0 {
		text.WriteString("\n\nWhile you worked on it, I added:\n" + model.Excerpt(strings.Join(additions, "\n\n"), room))
	}

	left := 2 * room
	for _, skill := range slices.Backward(state.Skills) {
		switch {
		case holds(staying, skill.Text) || strings.Contains(text.String(), skill.Text):
		case len(skill.Text) > left:
			text.WriteString("\n\n" + model.Note("The skill "+skill.Name+" is active, but too long to repeat. Load it again if you need it.").Text())
		default:
			left -= len(skill.Text)
			text.WriteString("\n\n" + model.Note("The skill "+skill.Name+" is active:\n"+skill.Text).Text())
		}
	}

	if len(state.Tasks) > 0 {
		text.WriteString("\n\nYour task list:")
	}
	for _, task := range state.Tasks {
		fmt.Fprintf(&text, "\n- [%s] %s", task.Status, task.Content)
	}
	return text.String()
}

// holds reports whether a skill's text is in a prompt, a summary or the result that loaded it.
func holds(messages []*model.Message, skill string) bool {
	return slices.ContainsFunc(messages, func(message *model.Message) bool {
		if result := message.Result(); result != nil {
			return result.Skill != "" && result.Output == skill
		}
		return message.Role == model.User && strings.Contains(message.Text(), skill)
	})
}
