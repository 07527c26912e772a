package chat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/repair"
	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
)

type head struct {
	Model         string          `json:"model"`
	Stream        bool            `json:"stream"`
	StreamOptions json.RawMessage `json:"stream_options"`
	Effort        string          `json:"reasoning_effort,omitempty"`
	wire.OpenAICache
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
	// SessionID keeps a conversation with the one of OpenRouter's hosts that has it cached.
	SessionID string          `json:"session_id,omitempty"`
	Tools     json.RawMessage `json:"tools,omitempty"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters"`
		Strict      *bool           `json:"strict,omitempty"`
	} `json:"function"`
}

type message struct {
	Role string `json:"role"`
	// Content is a string, or parts if there is an image. Many templates of
	// local models fail on null.
	Content    any        `json:"content,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	thought
}

// thought is the Opaque of a reply's reasoning. One of its fields is set.
type thought struct {
	Content   string          `json:"reasoning_content,omitempty"`
	Reasoning string          `json:"reasoning,omitempty"`
	Details   json.RawMessage `json:"reasoning_details,omitempty"`
	Blocks    json.RawMessage `json:"thinking_blocks,omitempty"`
	Items     json.RawMessage `json:"reasoning_items,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
	// Extra carries Gemini's signature of a call.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type part struct {
	Type     string    `json:"type"`
	Text     string    `json:"text,omitempty"`
	ImageURL *imageURL `json:"image_url,omitempty"`
	File     *file     `json:"file,omitempty"`
}

type file struct {
	Name string `json:"filename"`
	Data string `json:"file_data"`
}

type imageURL struct {
	URL string `json:"url"`
}

func declare(id, name, description string, schema wire.Schema) (any, error) {
	t := tool{Type: "function"}
	t.Function.Name = name
	t.Function.Description = description
	t.Function.Parameters = schema.JSON
	// A gateway sends these models to Responses, where a tool is strict unless it says not.
	if wire.GPTVersion(id) >= 5.6 {
		t.Function.Strict = new(false)
	}
	return t, nil
}

func (p *Provider) head(req *model.Request) []byte {
	h := head{
		Model: p.ID, Stream: true, StreamOptions: json.RawMessage(`{"include_usage":true}`),
		Effort: wire.OpenAIEffort(p.ID, req.Effort), Tools: p.Tools(req),
	}
	switch host := p.Client.Host(); {
	case wire.AtOpenAI(host):
		h.OpenAICache = wire.NewOpenAICache(p.ID, req)
	case p.atOpenRouter():
		h.SessionID = req.CacheKey
		if strings.Contains(p.ID, "anthropic/") && req.CacheKey != "" {
			h.CacheControl = json.RawMessage(wire.CacheMarker)
		}
		if wire.GPTVersion(p.ID) == 0 {
			h.Effort = req.Effort
		}
	}
	return wire.Open(h, "messages")
}

func (p *Provider) atOpenRouter() bool {
	return strings.HasSuffix("."+p.Client.Host(), ".openrouter.ai")
}

// limitField names the limit on tokens. OpenAI's reasoning models refuse the
// older name, and Ollama ignores the newer.
func (p *Provider) limitField() string {
	name := path.Base(p.ID)
	oSeries := len(name) > 1 && name[0] == 'o' && name[1] >= '1' && name[1] <= '9'
	if wire.GPTVersion(name) >= 5 || oSeries || wire.AtOpenAI(p.Client.Host()) {
		return "max_completion_tokens"
	}
	return "max_tokens"
}

func (p *Provider) body(req *model.Request) [][]byte {
	body := p.NewBody(req, p.head)
	encode := p.encode
	if req.System != "" {
		body.Item(wire.JSON(message{Role: "system", Content: req.System}))
	}
	// Claude caches only up to a marker. They go where its own API has them.
	systemEnd := len(body.Pieces) - 1
	previousEnd := 0
	// A result cannot hold an image, and nothing may come between the results of
	// one reply. So their images wait for the last of them.
	var waiting [][]byte
	for i, m := range req.Messages {
		encoded := m.Wire(p.Origin, encode)
		if m.Role == model.Assistant && len(encoded) > 0 {
			previousEnd = len(body.Pieces) - 1
		}
		if result := m.Result(); result != nil && len(result.Images) > 0 {
			text, images, _ := bytes.Cut(encoded, []byte("\n"))
			encoded = text
			waiting = append(waiting, images)
		}
		body.Item(encoded)
		if waiting != nil && (i+1 == len(req.Messages) || req.Messages[i+1].Result() == nil) {
			for _, images := range waiting {
				body.Item(images)
			}
			waiting = nil
		}
	}
	if req.CacheKey != "" && wire.IsClaude(p.ID) && !p.atOpenRouter() {
		body.Mark(systemEnd, previousEnd, len(body.Pieces)-1)
	}
	body.Raw(fmt.Appendf(nil, `],%q:%d%s}`, p.limitField(), req.MaxTokens, wire.OpenAITier(req)))
	return body.Pieces
}

// encode puts the message with a result's images on a line after the result.
func (p *Provider) encode(m *model.Message) []byte {
	blocks := wire.Sendable(m, p.Origin)
	result := m.Result()
	switch {
	case len(blocks) == 0:
		return nil
	case result == nil:
		sent := newMessage(m.Role, blocks)
		if m.Role == model.Assistant && sent.thought.Content == "" && p.demandsReasoning() {
			sent.thought.Content = " "
		}
		// LiteLLM turns an empty text into words in Claude's mouth, or an empty part for Gemini.
		if sent.Content == "" && (wire.IsClaude(p.ID) || strings.Contains(p.ID, "gemini")) {
			sent.Content = nil
		}
		return wire.JSON(sent)
	}
	encoded := wire.JSON(message{Role: "tool", ToolCallID: result.WireID, Content: result.Output})
	if len(result.Images) == 0 {
		return encoded
	}
	blocks = []model.Block{{Text: "From the call " + result.WireID + ":"}}
	for _, image := range result.Images {
		blocks = append(blocks, model.Block{Image: &image})
	}
	return append(append(encoded, '\n'), wire.JSON(newMessage(model.User, blocks))...)
}

// demandsReasoning reports whether the server refuses a reply that comes back
// without reasoning, as every reply does after a compaction or a change of model.
func (p *Provider) demandsReasoning() bool {
	return slices.Contains([]string{"api.deepseek.com", "api.moonshot.ai", "api.moonshot.cn"}, p.Client.Host())
}

func newMessage(role model.Role, blocks []model.Block) message {
	m := message{Role: string(role)}
	var texts []string
	var parts []part
	for _, block := range blocks {
		switch {
		case block.Text != "":
			texts = append(texts, block.Text)
			parts = append(parts, part{Type: "text", Text: block.Text})
		case block.Image != nil && block.Image.IsPDF():
			parts = append(parts, part{Type: "file", File: &file{wire.PDFName, wire.DataURL(*block.Image)}})
		case block.Image != nil:
			parts = append(parts, part{Type: "image_url", ImageURL: &imageURL{wire.DataURL(*block.Image)}})
		case block.Call != nil:
			m.ToolCalls = append(m.ToolCalls, toolCall{block.Call.WireID, "function", function{repair.PlainName(block.Call.Name), string(block.Call.Args)}, block.Opaque})
		default:
			_ = wire.Unmarshal(block.Opaque, &m.thought) // unreadable reasoning is left out
		}
	}
	m.Content = strings.Join(texts, "\n\n")
	if len(parts) > len(texts) {
		m.Content = parts
	}
	return m
}
