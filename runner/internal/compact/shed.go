package compact

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Shed drops the images or the reasoning that the provider has refused, which
// would otherwise fail every later request of the session too. It returns the
// refusal if that is about something else, or nothing is left to drop.
func (c *Compactor) Shed(refusal *model.Error) error {
	state := c.Log.State()
	var compaction transcript.Compaction // Even an empty one drops the reasoning.
	var what string
	switch {
	case refusal.Fault == model.BadImage && !slices.Equal(state.WithoutImages(), state.Messages):
		what = "images"
		compaction.Images = true
	case refusal.Fault == model.StaleReasoning && slices.ContainsFunc(state.Messages, transcript.HasReasoning):
		what = "earlier reasoning"
	default:
		return refusal
	}
	if err := c.Log.Append(transcript.Entry{Compact: &compaction}); err != nil {
		return err
	}
	cause := cmp.Or(errors.Unwrap(refusal.Err), refusal.Err) // without its remedy, which is not needed yet
	c.Emit(&streamio.Notice{Code: "retry", Text: fmt.Sprintf("asking again without the conversation's %s: %v", what, cause)})
	return nil
}
