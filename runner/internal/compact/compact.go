// Package compact keeps a conversation within its model's window, and shortens it
// sooner when that is cheaper than reading it again.
//
// It drops old tool output first, and summarises only if that is not enough. The
// task, the active skills, the task list and the recent steps stay, a call is never
// parted from its result, and only a whole summary takes the place of any history.
// [Compactor.Afford] alone goes further, when the turn would otherwise end for want of money.
package compact

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/limits"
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
	// realRoom is the share of a limit that a shortened conversation must be within,
	// or the cache is lost again in a few steps.
	realRoom = 0.6
)

// Window is what compaction has learnt about one conversation.
type Window struct {
	// refused is a size that the provider has refused, whatever the table says.
	refused int64
	futile  int
	// noSummaryUntil is the number of messages at which a summary that failed, and
	// was only to save money, is tried again.
	noSummaryUntil int
	// spans are by the id of their call.
	spans map[string]span
}

// A Compactor shortens the conversation in Log.
type Compactor struct {
	Log    *transcript.Log
	Window *Window
	// Threshold is the share of the window at which it acts.
	Threshold float64
	// Price, unless nil, has it act sooner where that costs less.
	Price *limits.Price
	// Measure returns the next request's tokens, and the window or 0.
	Measure func() (tokens, window int64)
	// Estimate sizes a request with other messages, with no help from the provider.
	Estimate func([]*model.Message) int64
	// Generate makes a request of its own, and Continue the agent's with one more message.
	Generate func(context.Context, *model.Request) (*model.Reply, error)
	Continue func(ctx context.Context, message *model.Message, maxTokens int) (*model.Reply, error)
	Emit     func(streamio.Event)
	// Shortened, if set, is called whenever output was dropped or a summary made.
	Shortened func() error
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

// KeepRoom shortens the conversation if it is about to fill the window, or
// costs more to read again than to shorten. Call it before each step.
func (c *Compactor) KeepRoom(ctx context.Context) error {
	if err := c.skipRepeats(); err != nil {
		return err
	}
	tokens, _, threshold := c.Size()
	if threshold == 0 || tokens < threshold {
		c.Window.futile = 0
		return c.economise(ctx, tokens)
	}
	// What cannot be shortened may still fit, so the provider gets to say.
	if c.Window.futile == maxTries {
		return nil
	}
	err := c.shorten(ctx, true)
	if isUnusable(err) {
		c.noSummary(err)
		err = c.dropOutput(c.recent())
	}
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
	err := c.shorten(ctx, try == 0)
	if try == 0 && isUnusable(err) {
		c.noSummary(err)
		return c.dropOutput(c.recent())
	}
	return err
}

// Summarise replaces the messages from index from up to to with a summary.
// focus, if any, is the user's word on what matters.
func (c *Compactor) Summarise(ctx context.Context, from, to int, focus string) error {
	whole := from == 0 && to == len(c.Log.Messages())
	return c.watched(ctx, "manual", func() error { return c.summarise(ctx, from, to, whole, focus) })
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
	tokens, _, threshold := c.Size()
	cut := len(messages)
	if keepRecent {
		cut = c.recent()
	}
	pruned := transcript.WithoutOutput(messages, transcript.Compaction{To: cut})
	if keepRecent && float64(tokens)*float64(c.Estimate(pruned))/float64(c.Estimate(messages)) <= realRoom*float64(threshold) {
		return c.dropOutput(cut)
	}
	if cut <= 1 { // A summary of the prompt alone would free nothing.
		cut = len(messages)
	}
	return c.summarise(ctx, 0, cut, true, "")
}

// dropOutput drops the output before index cut, if there is any.
func (c *Compactor) dropOutput(cut int) error {
	if !slices.ContainsFunc(c.Log.Messages()[:cut], func(m *model.Message) bool { return transcript.Droppable(m.Result()) }) {
		return nil
	}
	tokens, _, _ := c.Size()
	return c.apply(transcript.Compaction{To: cut}, tokens, "compacted", "old tool output was dropped")
}

// recent returns where the steps start that a full window has room to keep whole.
func (c *Compactor) recent() int {
	messages := c.Log.Messages()
	_, window, _ := c.Size()
	tokens := min(window/5, maxRecent)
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

func (c *Compactor) apply(compaction transcript.Compaction, before int64, code, what string) error {
	if err := c.Log.Append(transcript.Entry{Compact: &compaction}); err != nil {
		return err
	}
	if c.Shortened != nil {
		if err := c.Shortened(); err != nil {
			return err
		}
	}
	after, _, _ := c.Size()
	c.Emit(&streamio.Notice{Code: code, Text: fmt.Sprintf("%s: from about %d tokens to %d", what, before, after), TokensBefore: before, TokensAfter: after})
	return nil
}
