package loop

import "context"

// A Censor stands between an agent's text and its readers. The conversation
// keeps the text as the model wrote it, since it may be signed.
type Censor interface {
	// Deltas starts a text that arrives in pieces. The function that it returns
	// gives what may be shown of each, and with last, of all that it held back.
	Deltas() func(delta string, last bool) string
	// Text returns what may be shown of a whole text. An answer is one that
	// comes with no call. An error ends the turn.
	Text(ctx context.Context, text string, answer bool) (string, error)
}

// uncensored is the Censor of a turn that has none.
type uncensored struct{}

func (uncensored) Deltas() func(string, bool) string {
	return func(delta string, _ bool) string { return delta }
}

func (uncensored) Text(_ context.Context, text string, _ bool) (string, error) { return text, nil }
