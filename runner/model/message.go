package model

import (
	"encoding/json"
	"strings"
	"sync/atomic"
)

// Role says who a message is from. Results of calls are the user's.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Message never changes once it is in a request, so that each request
// extends the one before it. Its JSON form is part of the transcript's format.
type Message struct {
	Role   Role    `json:"role"`
	Blocks []Block `json:"blocks"`
	// Origin names the wire API and the model that wrote a reply. An adapter
	// sets it, and sends Opaque back only when Origin is its own.
	Origin string `json:"origin,omitempty"`
	// Censored, unless nil, is what a guardrail left of a reply's text.
	Censored *string `json:"censored,omitempty"`

	wire atomic.Pointer[encoding]
}

// A Block has at most one of Text, Image, Call and Result. With none, it is
// reasoning.
type Block struct {
	Text   string  `json:"text,omitempty"`
	Image  *Image  `json:"image,omitempty"`
	Call   *Call   `json:"call,omitempty"`
	Result *Result `json:"result,omitempty"`
	// Commentary marks text that the model wrote on its way, and not as its answer.
	Commentary bool `json:"commentary,omitempty"`
	// Opaque is the provider's own: a reasoning block, or the signature that
	// came with this text or call. It is stored and sent back unchanged.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Image is a PNG, JPEG, GIF or WebP picture, or a PDF.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
	// Pages and TextBytes size a PDF, for the budget.
	Pages     int `json:"pages,omitempty"`
	TextBytes int `json:"text_bytes,omitempty"`
}

// PDF is the media type of a PDF.
const PDF = "application/pdf"

// IsPDF tells a PDF from a picture.
func (i Image) IsPDF() bool { return i.MediaType == PDF }

// Call is a model's request to run a tool.
type Call struct {
	// ID is Blitz's own, unique in the session. Adapters leave it empty.
	ID string `json:"id"`
	// WireID is the provider's id. The runner replaces one that is missing,
	// reused or not of the form [A-Za-z0-9_-]{1,40}.
	WireID string `json:"wire_id"`
	// Signature is what a gateway had appended to the provider's id. It goes
	// back there, and only to the model that made the call.
	Signature string `json:"signature,omitempty"`
	Name      string `json:"name"`
	// Args is always a JSON object.
	Args json.RawMessage `json:"args"`
	// Malformed holds arguments that were not a JSON object. Args is then what they
	// can only have meant, or {}.
	Malformed string `json:"malformed,omitempty"`
}

// Result answers a [Call], whose ID, WireID and Name it repeats.
type Result struct {
	ID      string  `json:"id"`
	WireID  string  `json:"wire_id"`
	Name    string  `json:"name"`
	Output  string  `json:"output"`
	Images  []Image `json:"images,omitempty"`
	IsError bool    `json:"is_error,omitempty"`
	// Skill, if set, names the skill whose instructions Output is.
	Skill string `json:"skill,omitempty"`
	// RepeatOf, if set, is the id of the earlier result that Output points to in place of repeating it.
	RepeatOf string `json:"-"`
}

// UserText returns a message from the user that holds only text.
func UserText(text string) *Message {
	return &Message{Role: User, Blocks: []Block{{Text: text}}}
}

// Text joins the message's text blocks.
func (m *Message) Text() string {
	var text strings.Builder
	for _, block := range m.Blocks {
		text.WriteString(block.Text)
	}
	return text.String()
}

// Shown is the text for any reader but the model.
func (m *Message) Shown() string {
	if m.Censored != nil {
		return *m.Censored
	}
	return m.Text()
}

// Calls returns the message's calls, in order.
func (m *Message) Calls() []*Call {
	var calls []*Call
	for _, block := range m.Blocks {
		if block.Call != nil {
			calls = append(calls, block.Call)
		}
	}
	return calls
}

// Result returns the result that the message holds, or nil.
func (m *Message) Result() *Result {
	if len(m.Blocks) == 0 {
		return nil
	}
	return m.Blocks[0].Result
}

type encoding struct {
	origin string
	bytes  []byte
}

// Wire returns the message as the adapter named origin sends it. It calls
// encode once, so that a step does not pay again for the steps before it.
func (m *Message) Wire(origin string, encode func(*Message) []byte) []byte {
	if kept := m.wire.Load(); kept != nil && kept.origin == origin {
		return kept.bytes
	}
	encoded := encode(m)
	m.wire.Store(&encoding{origin, encoded})
	return encoded
}
