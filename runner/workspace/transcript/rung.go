package transcript

import (
	"errors"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// A Rung entry ends one model's attempt at the latest turn. The conversation is again
// what it was at the prompt, with what the user has said since, and then Account.
type Rung struct {
	Ended   streamio.Rung  `json:"ended"`
	Account *model.Message `json:"account"`
}

// An opening is what the latest turn's next attempt starts from.
type opening struct {
	// messages end with the prompt.
	messages []*model.Message
	// turns are a copy from before the turn's first compaction, which moves their places.
	turns []Turn
	// steering are the prompts that have joined the turn.
	steering []*model.Message
}

// note keeps a message if the user wrote it.
func (o *opening) note(message *model.Message) {
	if message.Role == model.User && len(message.Blocks) > 0 && message.Blocks[0].Result == nil && !strings.HasPrefix(message.Blocks[0].Text, "<blitz>") {
		o.steering = append(slices.Clip(o.steering), message)
	}
}

func (o *opening) beforeCompaction(turns []Turn) {
	if o.turns == nil {
		o.turns = slices.Clone(turns)
	}
}

func (s *State) climb(rung *Rung) error {
	if len(s.Turns) == 0 || len(s.Open) > 0 || rung.Account == nil {
		return errors.New("the end of an attempt does not fit the conversation")
	}
	s.own()
	for i, was := range s.opening.turns {
		s.Turns[i].Index = was.Index
	}
	s.Messages = withoutReasoning(slices.Concat(s.opening.messages, s.opening.steering))
	s.Tasks = nil
	s.seen = nil
	turn := s.editLastTurn()
	turn.Rungs = append(slices.Clip(turn.Rungs), rung.Ended)
	turn.SpentBeforeRungUSD = s.Spend.KnownUSD()
	return s.add(rung.Account)
}
