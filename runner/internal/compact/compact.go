// Package compact keeps a conversation within its model's window.
//
// It drops stale tool output first, which costs nothing, and summarises only if
// that is not enough. The task, the task list and the recent steps stay, and a
// call is never parted from its result.
package compact

import (
	"cmp"
	"context"
	"fmt"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// maxTries bounds compactions in a row that do not make enough room.
	maxTries = 2
	// assumedWindow sizes a summary for a model whose window is unknown.
	assumedWindow = 128_000
	// maxRecent is the most tokens of recent steps that are kept whole.
	maxRecent = 40_000
)

// Window is what compaction has learnt about one conversation.
type Window struct {
	// refused is a size that the provider has refused, whatever the table says.
	refused int64
	futile  int
}

// A Compactor shortens the conversation in Log.
type Compactor struct {
	Log    *transcript.Log
	Window *Window
	// Threshold is the share of the window at which it acts.
	Threshold float64
	// Measure returns the next request's tokens, and the window or 0.
	Measure func() (tokens, window int64)
	// Estimate sizes a request with other messages, with no help from the provider.
	Estimate func([]*model.Message) int64
	Generate func(context.Context, *model.Request) (*model.Reply, error)
	Emit     func(streamio.Event)
	// Watch, if set, is called before a compaction, whose trigger is "auto" or
	// "manual", and what it returns after one that succeeded.
	Watch func(ctx context.Context, trigger string) (done func() error)
}

// Size returns the next request's tokens, the window, and the size at which
// compaction starts. The last two are 0 while the window is unknown.
func (c *Compactor) Size() (tokens, window, threshold int64) {
	tokens, window = c.Measure()
	if refused := c.Window.refused; refused > 0 {
		window = min(cmp.Or(window, refused), refused)
	}
	return tokens, window, int64(float64(window) * c.Threshold)
}

// KeepRoom shortens the conversation if it is about to fill the window.
func (c *Compactor) KeepRoom(ctx context.Context) error {
	tokens, _, threshold := c.Size()
	if threshold == 0 || tokens < threshold {
		c.Window.futile = 0
		return nil
	}
	// What cannot be shortened may still fit, so the provider gets to say.
	if c.Window.futile == maxTries {
		return nil
	}
	err := c.shorten(ctx, true)
	if tokens, _, _ = c.Size(); tokens >= threshold {
		c.Window.futile++
	}
	return err
}

// Recover shortens the conversation after the provider refused it as too long
// for the try-th time in a row, counting from 0.
func (c *Compactor) Recover(ctx context.Context, try int, refusal error) error {
	if try == maxTries {
		return fmt.Errorf("the conversation does not fit the model's window even after compaction; use a model with a larger one, or fewer tools and instructions: %w", refusal)
	}
	c.Window.refused, _, _ = c.Size()
	return c.shorten(ctx, try == 0)
}

// Summarise replaces the messages from index from up to to with a summary.
// focus, if any, is the user's word on what matters.
func (c *Compactor) Summarise(ctx context.Context, from, to int, focus string) error {
	return c.watched(ctx, "manual", func() error { return c.summarise(ctx, from, to, focus) })
}

func (c *Compactor) watched(ctx context.Context, trigger string, compact func() error) error {
	if c.Watch == nil {
		return compact()
	}
	done := c.Watch(ctx, trigger)
	if err := compact(); err != nil {
		return err
	}
	return done()
}

func (c *Compactor) shorten(ctx context.Context, keepRecent bool) error {
	return c.watched(ctx, "auto", func() error { return c.makeRoom(ctx, keepRecent) })
}

func (c *Compactor) makeRoom(ctx context.Context, keepRecent bool) error {
	messages := c.Log.Messages()
	tokens, window, threshold := c.Size()
	cut := len(messages)
	if keepRecent {
		cut = c.recent(messages, min(window/5, maxRecent))
	}
	// Dropping output must buy real room, or the cache is lost again in a few steps.
	pruned := append(transcript.WithoutOutput(messages[:cut]), messages[cut:]...)
	if keepRecent && float64(tokens)*float64(c.Estimate(pruned))/float64(c.Estimate(messages)) <= 0.6*float64(threshold) {
		return c.apply(transcript.Compaction{To: cut}, tokens, "old tool output was dropped")
	}
	if cut <= 1 { // A summary of the prompt alone would free nothing.
		cut = len(messages)
	}
	return c.summarise(ctx, 0, cut, "")
}

// recent returns where the steps start that fit in so many tokens.
func (c *Compactor) recent(messages []*model.Message, tokens int64) int {
	cut := len(messages)
	fixed := c.Estimate(nil)
	for i := len(messages) - 1; i >= 0; i-- {
		tokens -= c.Estimate(messages[i:i+1]) - fixed
		if tokens < 0 {
			break
		}
		if transcript.CanCut(messages, i) {
			cut = i
		}
	}
	return cut
}

func (c *Compactor) apply(compaction transcript.Compaction, before int64, what string) error {
	if err := c.Log.Append(transcript.Entry{Compact: &compaction}); err != nil {
		return err
	}
	after, _, _ := c.Size()
	c.Emit(&streamio.Notice{Code: "compacted", Text: fmt.Sprintf("%s: from about %d tokens to %d", what, before, after)})
	return nil
}
