package meter

import (
	"bytes"
	"cmp"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// A Gauge follows the size of one conversation, so that a step counts only the
// messages that are new. It starts afresh by itself when a request does not
// extend the last one. The zero Gauge is ready. Only [Meter.Scale] may read it
// while it is in use.
type Gauge struct {
	conversation
	scale atomic.Pointer[scale]
	// cached is the latest request, if the provider counted it.
	cached *cached
}

// A scale is how many tokens a model last counted for each one that was guessed.
type scale struct {
	model *Model
	ratio float64
}

type conversation struct {
	model    *Model
	system   string
	tools    []model.ToolSpec
	messages []*model.Message
	size     size
	// preambleMost bounds the system prompt and the tools.
	preambleMost int64
	// guessed is the likely size with no help from the provider.
	guessed int64
	// counted is the provider's last count of the input.
	counted int64
	// replyTokens is the count of the next message of the model's, with the
	// reasoning that it does not show.
	replyTokens int64
}

// size counts tokens twice: a bound for the budget, a guess for people and
// for compaction.
type size struct{ most, likely int64 }

func (s *size) add(t size) {
	s.most += t.most
	s.likely += t.likely
}

// What providers wrap around the text: role markers, ids, and their own
// instructions for using tools.
const (
	requestMost, requestLikely = 64, 8
	toolUseMost, toolUseLikely = 800, 300
	itemMost, itemLikely       = 48, 6
	// The most for a picture is that of the dearest model known.
	imageMost, imageLikely = 50_000, 1_600
)

// measure returns the size of req's input: the provider's last count, if there
// was one, and a count of what has been added since.
func (g *Gauge) measure(m *Model, req *model.Request) size {
	if g.model != m || !g.extendedBy(req) {
		g.restart(m, req)
	}
	g.extend(req.Messages[len(g.messages):])
	// A request that is longer than the window is refused, not billed.
	return size{min(g.size.most, max(cmp.Or(m.Spec.Window, g.size.most), g.size.likely)), g.size.likely}
}

// restart measures a request that does not extend the last one. What it has kept
// of the last one cannot count for more than all of that did, which is a much
// closer bound than its bytes are.
func (c *conversation) restart(m *Model, req *model.Request) {
	old := *c
	preamble := preambleSize(req)
	added := old.addedPreamble(req)
	carried := old.size.most + old.replyTokens + added
	if old.model == m {
		preamble.most = min(preamble.most, old.preambleMost+added)
	}
	*c = conversation{model: m, system: req.System, tools: slices.Clone(req.Tools), size: preamble, preambleMost: preamble.most, guessed: preamble.likely}
	kept := make(map[*model.Message]bool, len(old.messages))
	for _, message := range old.messages {
		kept[message] = true
	}
	for i, message := range req.Messages {
		before := c.size.most
		c.extend(req.Messages[i : i+1])
		if !kept[message] {
			carried += c.size.most - before
		}
		delete(kept, message)
	}
	if old.model == m {
		c.size.most = min(c.size.most, carried)
	}
}

// addedPreamble bounds what is new in req's system prompt and tools.
func (c *conversation) addedPreamble(req *model.Request) int64 {
	var added model.Request
	if req.System != c.system {
		added.System = req.System
	}
	for _, tool := range req.Tools {
		if !slices.ContainsFunc(c.tools, func(had model.ToolSpec) bool { return sameTool(had, tool) }) {
			added.Tools = append(added.Tools, tool)
		}
	}
	return preambleSize(&added).most
}

func (c *conversation) extend(messages []*model.Message) {
	for _, message := range messages {
		s := contentSize(message, cmp.Or(c.model.Spec.ImageTokens, imageMost))
		items := int64(len(message.Blocks) + 1)
		c.guessed += s.likely + items*itemLikely
		if message.Role == model.Assistant {
			s = size{max(s.most, c.replyTokens), max(s.likely, c.replyTokens)}
			c.replyTokens = 0
		}
		s.add(size{items * itemMost, items * itemLikely})
		c.size.add(s)
		c.messages = append(c.messages, message)
	}
}

func (c *conversation) extendedBy(req *model.Request) bool {
	return len(req.Messages) >= len(c.messages) && c.system == req.System &&
		slices.Equal(c.messages, req.Messages[:len(c.messages)]) && slices.EqualFunc(c.tools, req.Tools, sameTool)
}

func sameTool(a, b model.ToolSpec) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
}

// shortest bounds the conversation once it is cut down to its task and a brief account.
func (c *conversation) shortest() int64 {
	const taskAndAccount = 4000
	return c.preambleMost + taskAndAccount
}

// anchor replaces the counts of the request that was last measured with the
// provider's own.
func (g *Gauge) anchor(counted streamio.Tokens) {
	g.size = size{inputOf(counted), inputOf(counted)}
	g.preambleMost = min(g.preambleMost, g.size.most)
	g.counted = inputOf(counted)
	g.replyTokens = counted.Output
	g.scale.Store(&scale{g.model, float64(g.size.likely) / float64(g.guessed)})
}

func preambleSize(req *model.Request) size {
	s := size{requestMost, requestLikely}
	s.add(textSize(req.System))
	if len(req.Tools) > 0 {
		s.add(size{toolUseMost, toolUseLikely})
	}
	for _, tool := range req.Tools {
		s.add(size{itemMost, itemLikely})
		s.add(textSize(tool.Name + tool.Description + string(tool.Schema)))
	}
	return s
}

func contentSize(message *model.Message, imageTokens int64) size {
	var s size
	for _, block := range message.Blocks {
		s.add(textSize(block.Text))
		// Sealed reasoning is several times as long as its text.
		s.add(size{int64(len(block.Opaque)), int64(len(block.Opaque)) / 8})
		switch {
		case block.Image != nil:
			s.add(attachmentSize(*block.Image, imageTokens))
		case block.Call != nil:
			s.add(textSize(block.Call.Name + block.Call.WireID + string(block.Call.Args) + block.Call.Malformed))
		case block.Result != nil:
			s.add(textSize(block.Result.Name + block.Result.WireID))
			s.add(textSize(block.Result.Output))
			for _, image := range block.Result.Images {
				s.add(attachmentSize(image, imageTokens))
			}
		}
	}
	return s
}

// textSize bounds a text by its bytes, since no token is shorter than one. Text
// can grow on its way to the tokenizer, and is counted as grown: chat templates
// escape it as JSON, a bad byte becomes U+FFFD, and some tokenizers apply NFKC.
func textSize(text string) size {
	var escapes, wide int
	for i := range len(text) {
		switch c := text[i]; {
		case c >= utf8.RuneSelf:
			wide++
		case c == '\n' || c == '\t' || c == '\r' || c == '"' || c == '\\':
			escapes++
		case c < ' ':
			escapes += len(`\u0000`) - 1
		}
	}
	length := len(text)
	switch {
	case wide == 0:
	case utf8.ValidString(text):
		length = max(length, len(norm.NFKC.String(text)))
	default:
		valid := string([]rune(text))
		length = max(len(valid), len(norm.NFKC.String(valid)))
	}
	// Code runs to about 3.5 bytes a token, and other scripts to about 2.5.
	likely := (len(text)-wide)*2/7 + wide*2/5 + min(len(text), 1)
	return size{int64(length + escapes), int64(likely)}
}
