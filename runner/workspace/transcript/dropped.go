package transcript

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/model"
)

const (
	// RecallTool reads back what a compaction took out of the conversation.
	RecallTool = "recall"
	// WholeRecord is the id that it takes for all the steps, in place of one call's.
	WholeRecord = "history"
	// SummaryOpening starts the note that holds a summary.
	SummaryOpening = "Part of the conversation was replaced by this summary. " +
		RecallTool + " id=" + WholeRecord + " has the steps themselves."

	droppedOpening = "[Dropped to save context; " + RecallTool + " id="
	repeatRemark   = "[Unchanged: the same call above returned exactly this text, so it is not sent again.]"

	// keptOutput is the longest tool output that is not worth dropping.
	keptOutput = 200
)

// A Repeat says that the result of Call is that of the earlier call Of, word for word.
// The model then sees a remark in its place, for as long as it sees the earlier one.
type Repeat struct {
	Call string `json:"call"`
	Of   string `json:"of"`
}

// Droppable reports whether a result is long enough to drop, and is not a skill's instructions.
func Droppable(result *model.Result) bool {
	return result != nil && result.Skill == "" && (len(result.Output) > keptOutput || len(result.Images) > 0)
}

// NeedsRecall reports whether a message stands for something that [RecallTool] can read back.
func NeedsRecall(message *model.Message) bool {
	if result := message.Result(); result != nil {
		return strings.HasPrefix(result.Output, droppedOpening)
	}
	return message.Role == model.User && strings.HasPrefix(message.Blocks[0].Text, "<blitz>"+SummaryOpening)
}

// WithoutOutput returns the messages with a remark in place of the output that a compaction drops.
func WithoutOutput(messages []*model.Message, c Compaction) []*model.Message {
	shorter := restoreRepeats(messages, c)
	for i := c.From; i < c.To; i++ {
		result := shorter[i].Result()
		if !Droppable(result) || !c.covers(result) {
			continue
		}
		dropped := *result
		dropped.Output = fmt.Sprintf("%s%s]", droppedOpening, result.ID)
		dropped.Images = nil
		shorter[i] = resultMessage(dropped)
	}
	return shorter
}

func (c Compaction) covers(result *model.Result) bool {
	return len(c.Calls) == 0 || slices.Contains(c.Calls, result.ID)
}

// restoreRepeats returns a copy of the messages in which no remark points to a
// result that the compaction takes away.
func restoreRepeats(messages []*model.Message, c Compaction) []*model.Message {
	restored := slices.Clone(messages)
	leaving := map[string]string{}
	for i := c.From; i < len(messages); i++ {
		result := messages[i].Result()
		if result == nil {
			continue
		}
		if output, ok := leaving[result.RepeatOf]; ok {
			whole := *result
			whole.Output = output
			whole.RepeatOf = ""
			restored[i] = resultMessage(whole)
		}
		if i < c.To && c.covers(result) {
			leaving[result.ID] = result.Output
		}
	}
	return restored
}

func (s *State) repeat(r *Repeat) error {
	i := slices.IndexFunc(s.Messages, func(m *model.Message) bool { return m.Result() != nil && m.Result().ID == r.Call })
	if i < 0 {
		return errors.New("a repeated result is not in the conversation")
	}
	short := *s.Messages[i].Result()
	short.Output = repeatRemark
	short.RepeatOf = r.Of
	s.Messages = slices.Clone(s.Messages)
	s.Messages[i] = resultMessage(short)
	return nil
}

func resultMessage(result model.Result) *model.Message {
	return &model.Message{Role: model.User, Blocks: []model.Block{{Result: &result}}}
}
