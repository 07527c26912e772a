package wire

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
)

// JSON encodes one of an adapter's own types, which cannot fail unless a
// message breaks its contract by holding invalid JSON.
func JSON(value any) []byte {
	encoded, err := json.MarshalWithOption(value, json.DisableHTMLEscape())
	if err != nil {
		panic(fmt.Sprintf("encoding a request: %v", err))
	}
	return encoded
}

// Items encodes values as the inside of a JSON array.
func Items[T any](values []T) []byte {
	if len(values) == 0 {
		return nil
	}
	encoded := JSON(values)
	return encoded[1 : len(encoded)-1]
}

// Open encodes an object that has fields, and leaves it open at the start of
// one more, a list.
func Open(object any, list string) []byte {
	encoded := JSON(object)
	return fmt.Appendf(encoded[:len(encoded)-1], `,%q:[`, list)
}

// Body is a request in pieces. The history's pieces belong to its messages, so
// a step encodes and copies only what is new.
type Body struct {
	Pieces [][]byte

	comma []byte
	// listed is set when the open list has an item.
	listed bool
}

// A head is what comes before the messages, and all that it is made from.
type head struct {
	system, effort, cacheKey string
	sharedSystem             int
	summaries                bool
	tools                    []model.ToolSpec
	encoded                  []byte
}

// NewBody starts a body for req. encodeHead returns all up to the start of the
// messages' list, and is asked only when that would differ from the last.
func (a *Adapter) NewBody(req *model.Request, encodeHead func(*model.Request) []byte) *Body {
	h := a.head.Load()
	if h == nil || h.system != req.System || h.effort != req.Effort || h.cacheKey != req.CacheKey || h.sharedSystem != req.SharedSystem ||
		h.summaries != req.ThoughtSummaries || !slices.EqualFunc(h.tools, req.Tools, sameSpec) {
		h = &head{system: req.System, effort: req.Effort, cacheKey: req.CacheKey, sharedSystem: req.SharedSystem, summaries: req.ThoughtSummaries, tools: slices.Clone(req.Tools)}
		h.encoded = encodeHead(&model.Request{
			System: h.system, SharedSystem: h.sharedSystem, Effort: h.effort, CacheKey: h.cacheKey, Tools: h.tools,
			ThoughtSummaries: h.summaries, OnNotice: req.OnNotice,
		})
		a.head.Store(h)
	}
	pieces := make([][]byte, 0, 2*len(req.Messages)+8)
	return &Body{Pieces: append(pieces, h.encoded), comma: []byte(",")}
}

// Item adds to the open list what [Items] returned.
func (b *Body) Item(items []byte) {
	if len(items) == 0 {
		return
	}
	if b.listed {
		b.Pieces = append(b.Pieces, b.comma)
	}
	b.Pieces = append(b.Pieces, items)
	b.listed = true
}

// Raw adds punctuation that closes the open list, or opens another.
func (b *Body) Raw(piece []byte) {
	b.Pieces = append(b.Pieces, piece)
	b.listed = false
}

// SplitSystem parts a system prompt into what other conversations share and the
// rest. ok is false unless both have text and the request is to be cached.
func SplitSystem(req *model.Request) (shared, own string, ok bool) {
	cut := min(req.SharedSystem, len(req.System))
	shared = req.System[:cut]
	own = req.System[cut:]
	return shared, own, req.CacheKey != "" && strings.TrimSpace(shared) != "" && strings.TrimSpace(own) != ""
}

// Sendable returns the blocks of m that the adapter named origin can send. It
// leaves out what APIs refuse: another model's reasoning and signatures, blank
// text that is not signed, and reasoning that led to nothing. A user's message is never empty.
func Sendable(m *model.Message, origin string) []model.Block {
	var blocks []model.Block
	for _, block := range m.Blocks {
		if m.Origin != origin {
			block.Opaque = nil
		}
		if block.Opaque != nil || strings.TrimSpace(block.Text) != "" || block.Text == "" && !IsReasoning(block) {
			blocks = append(blocks, block)
		}
	}
	if !slices.ContainsFunc(blocks, func(block model.Block) bool { return !IsReasoning(block) }) {
		blocks = nil
	}
	if len(blocks) == 0 && m.Role == model.User {
		return []model.Block{{Text: "(empty)"}}
	}
	return blocks
}

// WithoutTrailingReasoning is for APIs that refuse a reply that ends in thought.
func WithoutTrailingReasoning(blocks []model.Block) []model.Block {
	for len(blocks) > 0 && IsReasoning(blocks[len(blocks)-1]) {
		blocks = blocks[:len(blocks)-1]
	}
	return blocks
}

// IsReasoning reports whether a block holds nothing but its Opaque.
func IsReasoning(block model.Block) bool {
	return block.Text == "" && block.Image == nil && block.Call == nil && block.Result == nil
}

// DataURL is an image as OpenAI's formats take it.
func DataURL(image model.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}
