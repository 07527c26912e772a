package compact

import (
	"bytes"
	"math"
	"path"
	"slices"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

const readTool = "read_file"

// A span is the lines of a file that a call names. Its Path is empty if the call names none.
type span struct {
	Path  string  `json:"path"`
	Start float64 `json:"start_line"`
	End   float64 `json:"end_line"`
}

func (s span) covers(other span) bool { return s.Start <= other.Start && s.End >= other.End }

// spanOf decodes each call's arguments once, since every step looks at all the calls.
func (w *Window) spanOf(call *model.Call) span {
	s, known := w.spans[call.ID]
	if known {
		return s
	}
	_ = json.Unmarshal(call.Args, &s) // Another tool's arguments name no file.
	if s.Path != "" {
		s.Path = path.Clean(s.Path)
	}
	s.Start = max(s.Start, 1)
	if s.End <= 0 {
		s.End = math.Inf(1)
	}
	if w.spans == nil {
		w.spans = map[string]span{}
	}
	w.spans[call.ID] = s
	return s
}

// callOf returns the call that the result in messages[i] answers.
func callOf(messages []*model.Message, i int) *model.Call {
	id := messages[i].Result().ID
	for messages[i].Result() != nil {
		i--
	}
	blocks := messages[i].Blocks
	return blocks[slices.IndexFunc(blocks, func(b model.Block) bool { return b.Call != nil && b.Call.ID == id })].Call
}

// skipRepeats spares the model a second copy of a file that it has just read again.
// These results have not been sent yet, so the cache loses nothing.
func (c *Compactor) skipRepeats() error {
	messages := c.Log.Messages()
	for i := len(messages) - 1; i >= 0 && messages[i].Role == model.User; i-- {
		earlier := sameRead(messages, i)
		if earlier == nil {
			continue
		}
		repeat := &transcript.Repeat{Call: messages[i].Result().ID, Of: earlier.ID}
		if err := c.Log.Append(transcript.Entry{Repeat: repeat}); err != nil {
			return err
		}
	}
	return nil
}

// sameRead returns the result of the last read like that in messages[i], if it has
// the same text. It looks only at results that have been sent.
func sameRead(messages []*model.Message, i int) *model.Result {
	result := messages[i].Result()
	if !transcript.Droppable(result) || result.Name != readTool || result.IsError || len(result.Images) > 0 {
		return nil
	}
	args := callOf(messages, i).Args
	for messages[i].Role == model.User {
		i--
	}
	for ; i >= 0; i-- {
		earlier := messages[i].Result()
		if earlier == nil || earlier.Name != readTool || earlier.RepeatOf != "" || !bytes.Equal(callOf(messages, i).Args, args) {
			continue
		}
		if earlier.Output != result.Output {
			return nil
		}
		return earlier
	}
	return nil
}
