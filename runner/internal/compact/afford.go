package compact

import (
	"context"
	"slices"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

const (
	// extractBytes is how much of the record stands for the steps that no summary can be paid for.
	extractBytes = 2500
	extractNote  = "The money that is left cannot pay for a real summary, so this is an extract. Read only what you need, in small parts."
)

// Afford shortens the conversation until the cost of sending it is within a limit,
// and loses as little as it can. It calls no model. If nothing is short enough, the
// conversation stays as it is, for a run with more money.
func (c *Compactor) Afford(ctx context.Context, limit limits.Money, cost func([]*model.Message) limits.Money) error {
	messages := c.Log.Messages()
	latest := startOfLast(messages, 1)
	// The first three leave room for some more steps. Only the last two touch the latest step.
	ample := limits.Money(realRoom * float64(limit))
	for _, option := range []struct {
		compaction transcript.Compaction
		limit      limits.Money
	}{
		{transcript.Compaction{To: startOfLast(messages, 4)}, ample},
		{transcript.Compaction{To: latest}, ample},
		{c.extract(latest), ample},
		{transcript.Compaction{To: latest}, limit},
		{c.extract(latest), limit},
		{transcript.Compaction{To: len(messages)}, limit},
		{c.extract(len(messages)), limit},
	} {
		shorter, err := c.Log.Preview(option.compaction)
		if err != nil {
			return err
		}
		if cost(shorter) <= option.limit {
			tokens, _, _ := c.Size()
			return c.watched(ctx, "auto", func() error {
				return c.apply(option.compaction, tokens, "compacted", "the conversation was shortened to fit the money that is left")
			})
		}
	}
	return nil
}

// startOfLast returns where the last so many steps start, or 0 if there are fewer.
func startOfLast(messages []*model.Message, steps int) int {
	for i, message := range slices.Backward(messages) {
		if message.Role == model.Assistant {
			steps--
		}
		if steps == 0 {
			return i
		}
	}
	return 0
}

// extract returns a compaction that leaves of the messages before index to only
// the two ends of their record, and what any summary repeats.
func (c *Compactor) extract(to int) transcript.Compaction {
	state := c.Log.State()
	_, window, _ := c.Size()
	from := firstToSummarise(state, window)
	if to <= from+1 {
		return transcript.Compaction{To: to}
	}
	record := model.Excerpt(Record(state.Messages[from:to]), extractBytes)
	// The record holds what tools returned, which must not stand in Blitz's own note.
	text := model.Report(transcript.SummaryOpening+"\n\n"+extractNote, record).Text() + kept(state, from, to, keptRoom(window))
	return transcript.Compaction{From: from, To: to, Summary: text}
}
