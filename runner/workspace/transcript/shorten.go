package transcript

import (
	"errors"
	"slices"

	"github.com/blitz-runner/blitz/runner/model"
)

func (s *State) compact(c *Compaction) error {
	if c.From < 0 || c.From > c.To || c.To > len(s.Messages) || len(s.Open) > 0 {
		return errors.New("a compaction does not fit the conversation")
	}
	if c.Images {
		s.Messages = s.WithoutImages()
	}
	s.Messages = WithoutOutput(s.Messages, *c)
	middle := s.Messages[c.From:c.To]
	if c.Summary != "" {
		if !CanCut(s.Messages, c.From) || !CanCut(s.Messages, c.To) {
			return errors.New("a summary parts a call from its result")
		}
		middle = []*model.Message{model.UserText(c.Summary)}
		s.own()
		for i := range s.Turns {
			if turn := &s.Turns[i]; turn.Index >= c.To {
				turn.Index += 1 - (c.To - c.From)
			} else if turn.Index >= c.From {
				turn.Index = -1
			}
		}
	}
	// Signed reasoning is tied to all that came before it.
	s.Messages = slices.Concat(s.Messages[:c.From], withoutReasoning(slices.Concat(middle, s.Messages[c.To:])))
	return nil
}

// Preview returns the conversation as a compaction would leave it.
func (l *Log) Preview(c Compaction) ([]*model.Message, error) {
	state := l.State()
	err := state.compact(&c)
	return state.Messages, err
}

// CanCut reports whether a cut before messages[i] keeps each call with its result.
func CanCut(messages []*model.Message, i int) bool {
	return i == len(messages) || messages[i].Blocks[0].Result == nil
}

// WithoutImages returns the messages with a remark in place of their images. The
// latest prompt keeps its own, since an answer without them would be a guess.
func (s *State) WithoutImages() []*model.Message {
	const remark = "[The model's provider refused a request with images, so the one here was dropped.]"
	plain := slices.Clone(s.Messages)
	for i, message := range s.Messages {
		if !slices.ContainsFunc(message.Blocks, hasImage) || len(s.Turns) > 0 && i == s.Turns[len(s.Turns)-1].Index {
			continue
		}
		plain[i] = &model.Message{Role: message.Role, Blocks: slices.Clone(message.Blocks)}
		for j, block := range message.Blocks {
			if block.Result != nil {
				result := *block.Result
				result.Output = result.Output + "\n" + remark
				result.Images = nil
				plain[i].Blocks[j].Result = &result
			} else if block.Image != nil {
				plain[i].Blocks[j] = model.Block{Text: remark}
			}
		}
	}
	return plain
}

func hasImage(block model.Block) bool {
	return block.Image != nil || block.Result != nil && len(block.Result.Images) > 0
}

// HasReasoning reports whether a message holds anything that its provider signed.
func HasReasoning(message *model.Message) bool {
	return slices.ContainsFunc(message.Blocks, func(b model.Block) bool { return b.Opaque != nil || b.Call != nil && b.Call.Signature != "" })
}

// withoutReasoning keeps every message in its place, since compactions and
// turns refer to places. A reply is only ever stored with text or a call.
func withoutReasoning(messages []*model.Message) []*model.Message {
	plain := slices.Clone(messages)
	for i, message := range messages {
		if !HasReasoning(message) {
			continue
		}
		var blocks []model.Block
		for _, block := range message.Blocks {
			block.Opaque = nil
			if block.Text != "" || block.Call != nil || block.Image != nil {
				blocks = append(blocks, block)
			}
		}
		if len(blocks) > 0 {
			plain[i] = &model.Message{Role: message.Role, Blocks: blocks, Censored: message.Censored}
		}
	}
	return plain
}
