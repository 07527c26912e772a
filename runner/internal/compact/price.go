package compact

import (
	"context"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// nearTier is the share of a price tier's size at which the conversation is
// shortened. The rest allows for a wrong guess at the size.
const nearTier = 0.9

// A tariff is what a conversation of some size costs.
type tariff struct {
	read, write, output float64 // a token
	// tier, unless 0, is the size at which a dearer tier is near.
	tier int64
}

func newTariff(price *limits.Price, tokens int64) tariff {
	rates := price.Rates
	if price.LongAbove > 0 && tokens > price.LongAbove {
		rates = price.Long
	}
	return tariff{
		read:   float64(rates.CachedInput),
		write:  float64(max(rates.CacheWrite, rates.Input)),
		output: float64(rates.Output),
		tier:   int64(nearTier * float64(price.LongAbove)),
	}
}

// rewrite is what it costs to lose the cache of so many tokens. The model's reasoning
// goes with it, so even without a cache it is priced as one more read.
func (t tariff) rewrite(tokens int64) float64 {
	return float64(tokens) * max(t.write-t.read, t.read)
}

// pays reports whether a saving is due. Nobody knows how many steps are left, so it
// waits until doing without it has cost as much as it costs: whenever the session
// ends, that is at most twice what the best choice would have cost. It is also due
// if it keeps the conversation well clear of a dearer tier.
func (t tariff) pays(s saving, cost float64, tokens int64) bool {
	if s.tokens == 0 {
		return false
	}
	clearsTier := t.tier > 0 && tokens >= t.tier && float64(tokens-s.tokens) <= realRoom*float64(t.tier)
	return clearsTier || float64(s.reread)*t.read >= cost
}

// economise shortens the conversation once that is cheaper than reading it again.
func (c *Compactor) economise(ctx context.Context, tokens int64) error {
	if c.Price == nil {
		return nil
	}
	messages := c.Log.Messages()
	// A server that counts too few tokens must not make a rewrite look free.
	var weight int64
	for _, message := range messages {
		weight += weigh(message)
	}
	tokens = max(tokens, weight)
	t := newTariff(c.Price, tokens)
	if t.write == 0 {
		return nil
	}
	drop, dropped := c.Window.oldOutput(messages)
	if t.pays(dropped, t.rewrite(cachedWeight(messages)-dropped.tokens), tokens) {
		return c.apply(drop, tokens, "output_dropped", "old tool output cost more to keep than to drop")
	}
	if len(messages) < c.Window.noSummaryUntil {
		return nil
	}

	// A summary loses detail, so it is priced at its worst: it is as long as it may
	// be, and the agent reads again all that it replaced.
	pays := func(s saving) bool {
		cost := float64(tokens)*t.read + summaryTokens*t.output + t.rewrite(tokens-s.tokens) + float64(s.tokens)*t.write
		return t.pays(s, cost, tokens)
	}
	if _, most := oldSteps(messages, 0, summaryTokens); !pays(most) {
		return nil
	}
	state := c.Log.State()
	_, window, _ := c.Size()
	from := firstToSummarise(state, window)
	to, _ := oldSteps(messages, from, 0)
	repeated := weigh(model.UserText(kept(state, from, to, keptRoom(window))))
	if _, summarised := oldSteps(messages, from, summaryTokens+repeated); !pays(summarised) {
		return nil
	}
	return c.summariseToSave(ctx, from, to)
}

// firstToSummarise passes over a latest prompt that a summary could not repeat whole.
func firstToSummarise(state *transcript.State, window int64) int {
	turn := state.LastTurn()
	prompt := turn.Prompt.Message
	if prompt == nil || turn.Index < 0 {
		return 0
	}
	hasImage := slices.ContainsFunc(prompt.Blocks, func(b model.Block) bool { return b.Image != nil })
	if hasImage || len(prompt.Text()) > keptRoom(window) {
		return turn.Index + 1
	}
	return 0
}

// summariseToSave fails no turn for want of a summary: the conversation still fits.
func (c *Compactor) summariseToSave(ctx context.Context, from, to int) error {
	var failure error
	err := c.watched(ctx, "auto", func() error {
		var summary string
		if summary, failure = c.askInConversation(ctx, ""); failure != nil {
			return failure
		}
		return c.replace(from, to, summary)
	})
	if failure == nil || ctx.Err() != nil {
		return err
	}
	c.Window.noSummaryUntil = 2 * len(c.Log.Messages())
	c.noSummary(failure)
	return nil
}

func (c *Compactor) noSummary(why error) {
	c.Emit(&streamio.Notice{Code: "not_compacted", Text: fmt.Sprintf("the conversation was not summarised: %v", why)})
}

// cachedWeight is how much of the cache a change to the conversation can lose. The
// instructions and tools stay cached, and the latest step has yet to be written.
func cachedWeight(messages []*model.Message) (tokens int64) {
	var unsent int64
	for _, message := range messages {
		if message.Role == model.Assistant {
			tokens += unsent
			unsent = 0
		}
		unsent += weigh(message)
	}
	return tokens
}
