package responses

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/internal/repair"
	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
)

type head struct {
	Model     string     `json:"model"`
	Stream    bool       `json:"stream"`
	Store     bool       `json:"store"`
	Include   []string   `json:"include,omitempty"`
	Reasoning *reasoning `json:"reasoning,omitempty"`
	wire.OpenAICache
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
	Tools        json.RawMessage `json:"tools,omitempty"`
	Instructions string          `json:"instructions,omitempty"`
}

type reasoning struct {
	Effort string `json:"effort"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is on unless it is given, and then no argument can be left out.
	Strict bool `json:"strict"`
}

// label is the Opaque of a text or a call.
type label struct {
	ID    string `json:"id,omitempty"`
	Phase string `json:"phase,omitempty"`
}

type item struct {
	Type string `json:"type"`
	label
	Role      string `json:"role,omitempty"`
	Status    string `json:"status,omitempty"`
	Content   []part `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	// Output is a string, or parts.
	Output json.RawMessage `json:"output,omitempty"`
}

type part struct {
	Type        string          `json:"type"`
	Text        string          `json:"text,omitempty"`
	Annotations json.RawMessage `json:"annotations,omitempty"`
	ImageURL    string          `json:"image_url,omitempty"`
	Detail      string          `json:"detail,omitempty"`
	Filename    string          `json:"filename,omitempty"`
	FileData    string          `json:"file_data,omitempty"`
	Breakpoint  json.RawMessage `json:"prompt_cache_breakpoint,omitempty"`
}

func declare(name, description string, schema wire.Schema) (any, error) {
	return tool{Type: "function", Name: name, Description: description, Parameters: schema.JSON}, nil
}

func (p *Provider) head(req *model.Request) []byte {
	h := head{Model: p.ID, Stream: true, OpenAICache: wire.NewOpenAICache(p.ID, req), Tools: p.Tools(req), Instructions: req.System}
	// A gateway passes this on to Claude, which then caches up to the request's end.
	if wire.IsClaude(p.ID) && req.CacheKey != "" {
		h.OpenAICache = wire.OpenAICache{}
		h.CacheControl = json.RawMessage(wire.CacheMarker)
	}
	if !wire.PredatesReasoning(p.ID) {
		h.Include = []string{"reasoning.encrypted_content"}
	}
	if effort := wire.OpenAIEffort(p.ID, req.Effort); effort != "" {
		h.Reasoning = &reasoning{effort}
	}
	// Since 5.6, a prefix is cached only up to a breakpoint, which instructions cannot hold.
	shared, own, split := wire.SplitSystem(req)
	if !split || wire.GPTVersion(p.ID) < 5.6 {
		return wire.Open(h, "input")
	}
	h.Instructions = ""
	system := item{Type: "message", Role: "developer", Content: []part{
		{Type: "input_text", Text: shared, Breakpoint: json.RawMessage(`{"mode":"explicit"}`)},
		{Type: "input_text", Text: own},
	}}
	return fmt.Appendf(wire.Open(h, "input"), "%s,", wire.JSON(system))
}

func (p *Provider) body(req *model.Request) [][]byte {
	body := p.NewBody(req, p.head)
	encode := p.encode
	for _, message := range req.Messages {
		body.Item(message.Wire(p.Origin, encode))
	}
	body.Raw(fmt.Appendf(nil, `],"max_output_tokens":%d%s}`, req.MaxTokens, wire.OpenAITier(req)))
	return body.Pieces
}

func (p *Provider) encode(message *model.Message) []byte {
	blocks := wire.WithoutTrailingReasoning(wire.Sendable(message, p.Origin))
	if message.Role == model.Assistant {
		return wire.Items(replyItems(blocks))
	}
	var items []item
	var content []part
	for _, block := range blocks {
		switch {
		case block.Result != nil:
			items = append(items, resultItem(block.Result))
		case block.Image != nil:
			content = append(content, imagePart(*block.Image))
		default:
			content = append(content, part{Type: "input_text", Text: block.Text})
		}
	}
	if content != nil {
		items = append(items, item{Type: "message", Role: "user", Content: content})
	}
	return wire.Items(items)
}

func replyItems(blocks []model.Block) (items []any) {
	reasoned := slices.ContainsFunc(blocks, wire.IsReasoning)
	for _, block := range blocks {
		if wire.IsReasoning(block) {
			items = append(items, block.Opaque)
			continue
		}
		var l label
		// The API refuses an item's id without the reasoning that came before it.
		if block.Opaque != nil && wire.Unmarshal(block.Opaque, &l) == nil && !reasoned {
			l.ID = ""
		}
		if call := block.Call; call != nil {
			items = append(items, item{Type: "function_call", label: l, CallID: call.WireID, Name: repair.PlainName(call.Name), Arguments: string(call.Args)})
		} else {
			text := part{Type: "output_text", Text: block.Text, Annotations: json.RawMessage("[]")}
			items = append(items, item{Type: "message", label: l, Role: "assistant", Status: "completed", Content: []part{text}})
		}
	}
	return items
}

func imagePart(image model.Image) part {
	if image.IsPDF() {
		return part{Type: "input_file", Filename: wire.PDFName, FileData: wire.DataURL(image)}
	}
	return part{Type: "input_image", ImageURL: wire.DataURL(image), Detail: "auto"}
}

func resultItem(result *model.Result) item {
	var output any = result.Output
	if len(result.Images) > 0 {
		var parts []part
		if result.Output != "" {
			parts = append(parts, part{Type: "input_text", Text: result.Output})
		}
		for _, image := range result.Images {
			parts = append(parts, imagePart(image))
		}
		output = parts
	}
	return item{Type: "function_call_output", CallID: result.WireID, Output: wire.JSON(output)}
}
