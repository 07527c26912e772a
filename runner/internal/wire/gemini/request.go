package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
)

type declaration struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"parametersJsonSchema"`
}

type part struct {
	Text       string            `json:"text,omitempty"`
	Thought    bool              `json:"thought,omitempty"`
	InlineData *blob             `json:"inlineData,omitempty"`
	Call       *functionCall     `json:"functionCall,omitempty"`
	Response   *functionResponse `json:"functionResponse,omitempty"`
	// Signature is a JSON string, and the Opaque of its block.
	Signature json.RawMessage `json:"thoughtSignature,omitempty"`
}

type blob struct {
	MimeType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

type functionCall struct {
	ID   string          `json:"id,omitempty"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

type functionResponse struct {
	ID       string            `json:"id,omitempty"`
	Name     string            `json:"name"`
	Response map[string]string `json:"response"`
	Parts    []part            `json:"parts,omitempty"`
}

type generationConfig struct {
	MaxOutputTokens int             `json:"maxOutputTokens"`
	Thinking        *thinkingConfig `json:"thinkingConfig,omitempty"`
}

type thinkingConfig struct {
	Level   string `json:"thinkingLevel,omitempty"`
	Budget  int    `json:"thinkingBudget,omitempty"`
	Include bool   `json:"includeThoughts,omitempty"`
}

// foreignSignature is what the API asks for on a call that Gemini did not make.
const foreignSignature = `"skip_thought_signature_validator"`

func declare(name, description string, schema wire.Schema) (any, error) {
	if strings.ContainsAny(name[:1], "-0123456789") {
		return nil, errors.New("the API refuses a name that does not begin with a letter or _")
	}
	return declaration{name, description, schema.JSON}, nil
}

func (p *Provider) head(req *model.Request) []byte {
	head := []byte("{")
	if tools := p.Tools(req); tools != nil {
		head = fmt.Appendf(head, `"tools":[{"functionDeclarations":%s}],`, tools)
	}
	if req.System != "" {
		head = fmt.Appendf(head, `"systemInstruction":{"parts":[%s]},`, wire.JSON(part{Text: req.System}))
	}
	return append(head, `"contents":[{"role":"user","parts":[`...)
}

func (p *Provider) config(req *model.Request) generationConfig {
	config := generationConfig{MaxOutputTokens: req.MaxTokens}
	switch {
	case req.Effort == "":
	case p.older:
		config.Thinking = &thinkingConfig{Budget: map[string]int{"low": 1024, "medium": 8192, "high": 16384, "xhigh": 20480, "max": 24576}[req.Effort]}
	case req.Effort != "xhigh" && req.Effort != "max":
		config.Thinking = &thinkingConfig{Level: strings.ToUpper(req.Effort)}
	case strings.HasPrefix(p.ID, "gemini-4-hydrogen") || strings.HasPrefix(p.ID, "gemini-4-neon"):
		config.Thinking = &thinkingConfig{Level: "XHIGH"}
	default:
		config.Thinking = &thinkingConfig{Level: "HIGH"}
	}
	// Not every older model thinks, and one that does not refuses this.
	if req.ThoughtSummaries && (config.Thinking != nil || !p.older) {
		config.Thinking = cmp.Or(config.Thinking, &thinkingConfig{})
		config.Thinking.Include = true
	}
	return config
}

// body joins the results of one reply in a content that holds nothing else, as
// the API counts them against its calls.
func (p *Provider) body(req *model.Request) [][]byte {
	body := p.NewBody(req, p.head)
	encode := p.encode
	toUser := []byte(`]},{"role":"user","parts":[`)
	toModel := []byte(`]},{"role":"model","parts":[`)
	role := model.User
	inResults := false
	for _, message := range req.Messages {
		parts := message.Wire(p.Origin, encode)
		if len(parts) == 0 {
			continue
		}
		isResult := message.Result() != nil
		switch {
		case message.Role == role && isResult == inResults:
		case message.Role == model.User:
			body.Raw(toUser)
		default:
			body.Raw(toModel)
		}
		role = message.Role
		inResults = isResult
		body.Item(parts)
	}
	tier := ""
	if req.Flex {
		tier = `,"serviceTier":"flex"`
	}
	body.Raw(fmt.Appendf(nil, `]}],"generationConfig":%s%s}`, wire.JSON(p.config(req)), tier))
	return body.Pieces
}

func (p *Provider) encode(message *model.Message) []byte {
	var parts []part
	needsSignature := !p.older
	for _, block := range wire.Sendable(message, p.Origin) {
		switch {
		case block.Text != "":
			parts = append(parts, part{Text: block.Text, Signature: block.Opaque})
		case block.Image != nil:
			parts = append(parts, imagePart(*block.Image))
		case block.Call != nil:
			if needsSignature && block.Opaque == nil {
				block.Opaque = json.RawMessage(foreignSignature)
			}
			needsSignature = false // of a reply's calls, only the first is signed
			parts = append(parts, part{Call: &functionCall{block.Call.WireID, block.Call.Name, block.Call.Args}, Signature: block.Opaque})
		case block.Result != nil:
			parts = append(parts, p.resultParts(block.Result)...)
		}
	}
	return wire.Items(parts)
}

func imagePart(image model.Image) part { return part{InlineData: &blob{image.MediaType, image.Data}} }

func (p *Provider) resultParts(result *model.Result) []part {
	key := "output"
	if result.IsError {
		key = "error"
	}
	response := &functionResponse{ID: result.WireID, Name: result.Name, Response: map[string]string{key: result.Output}}
	parts := []part{{Response: response}}
	for _, image := range result.Images {
		if p.older {
			parts = append(parts, imagePart(image))
		} else {
			response.Parts = append(response.Parts, imagePart(image))
		}
	}
	return parts
}
