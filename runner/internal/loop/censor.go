package loop

import (
	"context"
)

// uncensored is the Censor of a turn that has none.
type uncensored struct{}

func (uncensored) Deltas() func(string, bool) string {
	return func(delta string, _ bool) string { return delta }
}

func (uncensored) Text(_ context.Context, text string, _ bool) (string, error) { return text, nil }
