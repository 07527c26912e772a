package compact

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/internal/briefing"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// recentSteps is how many steps stay whole, whatever they cost.
const recentSteps = 10

// A saving is a way to shorten the conversation.
type saving struct {
	// tokens is how many it takes out.
	tokens int64
	// reread is how many the provider has read, over all steps, that it would have spared.
	reread int64
}

func (s *saving) add(tokens int64, steps int) {
	s.tokens += tokens
	s.reread += tokens * int64(steps)
}

// oldOutput returns the compaction that drops the output which the agent has stopped
// using. A read that a later one supersedes goes as soon as it is no longer recent;
// the latest stays until no recent call names its file.
func (w *Window) oldOutput(messages []*model.Message) (transcript.Compaction, saving) {
	var drop transcript.Compaction
	var saved saving
	lastNamed := map[string]int{}
	laterReads := map[string][]span{}
	age := 0 // in steps
	for i, message := range slices.Backward(messages) {
		if message.Role == model.Assistant {
			age++
		}
		result := message.Result()
		if result == nil {
			continue
		}
		idle := age
		if lines := w.spanOf(callOf(messages, i)); lines.Path != "" {
			if _, named := lastNamed[lines.Path]; !named {
				lastNamed[lines.Path] = age
			}
			isRead := result.Name == readTool && !result.IsError && result.RepeatOf == ""
			if isRead && !slices.ContainsFunc(laterReads[lines.Path], func(later span) bool { return later.covers(lines) }) {
				idle = lastNamed[lines.Path]
				if transcript.Droppable(result) {
					laterReads[lines.Path] = append(laterReads[lines.Path], lines)
				}
			}
		}
		// A repeat has no text of its own, but gets that of the first read if that goes.
		if idle < recentSteps || !transcript.Droppable(result) && result.RepeatOf == "" {
			continue
		}
		drop.From = i
		drop.To = max(drop.To, i+1)
		drop.Calls = append(drop.Calls, result.ID)
		saved.add(max(weigh(message)-remarkTokens, 0), idle-recentSteps+1)
	}
	slices.Reverse(drop.Calls)
	return drop, saved
}

// oldSteps returns where the recent steps start, and what a summary of the messages
// from index from up to there would save if it took so many tokens itself.
func oldSteps(messages []*model.Message, from int, summary int64) (to int, saved saving) {
	age := 0
	for _, message := range messages[from:] {
		if message.Role == model.Assistant {
			age++
		}
	}
	for to = from; to < len(messages); to++ {
		message := messages[to]
		if message.Role == model.Assistant {
			if age <= recentSteps {
				break
			}
			age--
		}
		if briefing.IsUpdate(message) { // It is told again after a summary.
			continue
		}
		tokens := weigh(message)
		saved.add(max(tokens-summary, 0), max(age-recentSteps+1, 0))
		summary = max(summary-tokens, 0)
	}
	return to, saved
}

// Sizes in tokens, for weighing one cost against another.
const (
	remarkTokens = 20
	imageTokens  = 1600
)

// weigh guesses a message's tokens from lengths alone, since every step weighs them all.
func weigh(message *model.Message) int64 {
	size := 0
	images := 0
	for _, block := range message.Blocks {
		size += len(block.Text)
		switch {
		case block.Image != nil:
			images++
		case block.Call != nil:
			size += len(block.Call.Args)
		case block.Result != nil:
			size += len(block.Result.Output)
			images += len(block.Result.Images)
		}
	}
	return int64(size/4 + images*imageTokens)
}
