package claude

import (
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// Claude Code looks for a /name in the last block of a message, and Blitz at the start
// of a prompt. So the blocks before such a one go first, as a preface that wants no reply.

// prefaceID is that of every preface. The client never sees their results.
const prefaceID = "preface"

// sendPreface sends the preface of a user line, if it has one, and takes it out of the prompt.
func (c *Conn) sendPreface(line []byte, prompt *streamio.User) {
	var user struct {
		Message struct{ Content []struct{ Text string } }
	}
	if prompt.Literal || prompt.NoReply || c.launch.Verbatim || json.Unmarshal(line, &user) != nil || len(user.Message.Content) < 2 {
		return
	}
	last := user.Message.Content[len(user.Message.Content)-1].Text
	preface, isLast := strings.CutSuffix(prompt.Text, last)
	if !isLast || !strings.HasPrefix(last, "/") || strings.HasPrefix(preface, "/") || strings.TrimSpace(preface) == "" {
		return
	}
	c.session.Send(&streamio.User{Source: prompt.Source, ID: prefaceID, Text: strings.TrimSpace(preface), NoReply: true})
	prompt.Text = last
	prompt.Steer = false // It must not overtake its preface.
}

func (c *Conn) endPreface(result *streamio.Result) {
	c.joinable.Store(false)
	if result.IsError {
		c.notice("prompt_ignored", "the text before the command was left out: "+result.Error)
	}
}
