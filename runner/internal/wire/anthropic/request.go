package anthropic

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/repair"
	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
)

type head struct {
	Model        string          `json:"model,omitempty"`
	Version      string          `json:"anthropic_version,omitempty"`
	Stream       bool            `json:"stream"`
	Thinking     *thinking       `json:"thinking,omitempty"`
	OutputConfig *outputConfig   `json:"output_config,omitempty"`
	Tools        json.RawMessage `json:"tools,omitempty"`
	System       []block         `json:"system,omitempty"`
}

type thinking struct {
	Type    string `json:"type"`
	Budget  int    `json:"budget_tokens,omitempty"`
	Display string `json:"display,omitempty"`
}

type outputConfig struct {
	Effort string `json:"effort"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Source    *source         `json:"source,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   any             `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Cache     json.RawMessage `json:"cache_control,omitempty"`
	// Extra carries Gemini's signature of a call through LiteLLM.
	Extra json.RawMessage `json:"provider_specific_fields,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func declare(name, description string, schema wire.Schema) (any, error) {
	for _, property := range schema.Properties {
		if !wire.IsName(property, ".") {
			return nil, fmt.Errorf("the API refuses the argument name %q", property)
		}
	}
	return tool{name, description, schema.JSON}, nil
}

func (p *Provider) head(req *model.Request) []byte { return p.encodeHead(req, true) }

func (p *Provider) encodeHead(req *model.Request, stream bool) []byte {
	h := head{Model: p.ID, Stream: stream, Tools: p.Tools(req)}
	if p.vertexPath != "" {
		h.Model = ""
		h.Version = "vertex-2023-10-16"
	}
	if budget := p.thinkingBudget(req.Effort); budget > 0 {
		h.Thinking = &thinking{Type: "enabled", Budget: budget}
	} else if req.Effort != "" {
		h.Thinking = &thinking{Type: "adaptive"}
		h.OutputConfig = &outputConfig{req.Effort}
		if req.Effort == "xhigh" && wire.ClaudeVersion(p.ID) < 4.7 {
			h.OutputConfig.Effort = "high"
		}
	}
	if notesInThinking(p.ID) {
		h.Thinking = &thinking{Type: "adaptive", Display: "updates"}
	}
	if h.Thinking != nil && h.Thinking.Type == "adaptive" && req.ThoughtSummaries {
		h.Thinking.Display = "summarized"
	}
	if strings.TrimSpace(req.System) != "" {
		h.System = []block{{Type: "text", Text: req.System}}
		if req.CacheKey != "" {
			h.System[0].Cache = json.RawMessage(wire.CacheMarker)
		}
	}
	if shared, own, split := wire.SplitSystem(req); split {
		marker := json.RawMessage(wire.CacheMarker)
		h.System = []block{{Type: "text", Text: shared, Cache: marker}, {Type: "text", Text: own, Cache: marker}}
	}
	return append(wire.Open(h, "messages"), `{"role":"user","content":[`...)
}

// body joins neighbouring messages of one role, as a reply's results must all
// be in the message after it.
func (p *Provider) body(req *model.Request) [][]byte {
	body := p.NewBody(req, p.head)
	toUser := []byte(`]},{"role":"user","content":[`)
	toAssistant := []byte(`]},{"role":"assistant","content":[`)
	role := model.User
	encode := p.encode
	// The API looks back only 20 blocks from a marker, which one reply's calls
	// and results can pass. So the end of the previous request is marked too.
	previousEnd := 0
	end := 0
	for _, message := range req.Messages {
		blocks := message.Wire(p.Origin, encode)
		switch {
		case len(blocks) == 0 || message.Role == role:
		case message.Role == model.User:
			role = model.User
			body.Raw(toUser)
		default:
			role = model.Assistant
			previousEnd = end
			body.Raw(toAssistant)
		}
		body.Item(blocks)
		if message.Role == model.User {
			end = len(body.Pieces) - 1
		}
	}
	body.Raw(fmt.Appendf(nil, `]}],"max_tokens":%d}`, req.MaxTokens))
	if req.CacheKey != "" {
		body.Mark(previousEnd, end)
	}
	return body.Pieces
}

func (p *Provider) encode(message *model.Message) []byte {
	var blocks []any
	for _, b := range wire.WithoutTrailingReasoning(wire.Sendable(message, p.Origin)) {
		switch {
		case b.Text != "":
			blocks = append(blocks, block{Type: "text", Text: b.Text})
		case b.Image != nil:
			blocks = append(blocks, imageBlock(*b.Image))
		case b.Call != nil:
			blocks = append(blocks, block{Type: "tool_use", ID: b.Call.WireID, Name: repair.PlainName(b.Call.Name), Input: b.Call.Args, Extra: b.Opaque})
		case b.Result != nil:
			blocks = append(blocks, resultBlock(b.Result))
		default:
			blocks = append(blocks, b.Opaque)
		}
	}
	return wire.Items(blocks)
}

func imageBlock(image model.Image) block {
	kind := "image"
	if image.IsPDF() {
		kind = "document"
	}
	return block{Type: kind, Source: &source{"base64", image.MediaType, image.Data}}
}

func resultBlock(result *model.Result) block {
	b := block{Type: "tool_result", ToolUseID: result.WireID, IsError: result.IsError}
	var content []block
	if strings.TrimSpace(result.Output) != "" {
		content = append(content, block{Type: "text", Text: result.Output})
	}
	for _, image := range result.Images {
		content = append(content, imageBlock(image))
	}
	switch {
	case len(result.Images) > 0:
		b.Content = content
		if b.IsError { // the API refuses an error that holds more than text
			b.IsError = false
			b.Content = slices.Insert(content, 0, block{Type: "text", Text: "The call failed.\n"})
		}
	case len(content) > 0:
		b.Content = result.Output
	case result.IsError:
		b.Content = "error" // the API refuses an error that has no content
	}
	return b
}
