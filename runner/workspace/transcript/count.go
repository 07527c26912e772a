package transcript

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// A Count is a provider's own count of a request. It spares a resumed run from
// assuming a token for every byte of the conversation.
type Count struct {
	Model  string
	Tokens streamio.Tokens
	// Epoch and Messages are what was counted.
	Epoch    Epoch
	Messages []*model.Message
}

func (s *State) count(call *Settlement) {
	s.Count = &Count{Model: call.Model, Tokens: call.Tokens, Epoch: s.Epoch, Messages: slices.Clip(s.Messages)}
}
