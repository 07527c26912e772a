package meter

import (
	"context"
	"fmt"

	"github.com/blitz-runner/blitz/runner/model"
)

// checkFit refuses a request on behalf of a server that would not. Ollama answers one that
// is too long without its oldest messages, which hold the task, and does not say so.
// The conversation is then compacted, as after any provider's refusal.
func (m *Model) checkFit(ctx context.Context, call *Call, input size) error {
	if m.CutsAt == nil {
		return nil
	}
	window := m.CutsAt(ctx)
	if window <= 0 {
		return nil
	}
	m.refused.Store(&model.Limits{Window: window, MaxOutput: m.limits().MaxOutput})
	if input.likely < window {
		return nil
	}
	err := fmt.Errorf("%s has a window of %d tokens, and would drop the start of a request of about %d; "+
		"raise OLLAMA_CONTEXT_LENGTH on the server", m.Name, window, input.likely)
	// If the compaction then fails, its error does not have this remedy.
	call.notice("retry", "%v", err)
	return &model.Error{Fault: model.TooLong, Err: err}
}
