// Package adkllm lets any ADK model.LLM serve as a Blitz model, metered like
// the built-in ones. The cap on cost holds if the LLM keeps to MaxOutputTokens
// and makes one billed request a call.
//
// It also has the translations between Blitz's messages and ADK's contents.
package adkllm

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/goccy/go-json"
	adk "google.golang.org/adk/v2/model"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/internal/wire/gemini"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// Provider is a [model.Provider] over an LLM.
type Provider struct{ LLM adk.LLM }

func originOf(name string) string { return "adk/" + name }

// Generate streams one reply. ADK's errors have no classes, so each counts as a
// broken call, which may have been billed.
func (p Provider) Generate(ctx context.Context, req *model.Request) (*model.Reply, error) {
	request, err := Request(p.LLM.Name(), req)
	if err != nil {
		return nil, &model.Error{Fault: model.Rejected, Err: err}
	}
	reply := &model.Reply{Message: &model.Message{Role: model.Assistant, Origin: originOf(p.LLM.Name())}, Stop: model.Finished}
	whole := false
	streamed := 0
	for response, err := range p.LLM.GenerateContent(ctx, request, true) {
		if err == nil && response.Partial {
			streamed += showDeltas(req, response.Content)
			continue
		}
		if err == nil {
			whole = true
			err = add(reply, response)
		}
		if err != nil {
			return nil, &model.Error{Fault: model.Broken, Err: fmt.Errorf("%s: %w", p.LLM.Name(), err), Tokens: reply.Tokens, Received: streamed}
		}
	}
	if !whole {
		return nil, &model.Error{Fault: model.Broken, Err: errors.New(p.LLM.Name() + " ended without a whole response"), Received: streamed}
	}
	if text := reply.Message.Text(); streamed == 0 && text != "" && req.OnText != nil {
		req.OnText(text)
	}
	return reply, nil
}

func showDeltas(req *model.Request, content *genai.Content) (bytes int) {
	for _, part := range cmp.Or(content, &genai.Content{}).Parts {
		bytes += len(part.Text)
		if !part.Thought && part.Text != "" && req.OnText != nil {
			req.OnText(part.Text)
		}
	}
	return bytes
}

// signed is what a block keeps of its part, to send back unchanged.
type signed struct {
	Thought   string `json:"thought,omitempty"`
	Signature []byte `json:"signature"`
}

func add(reply *model.Reply, response *adk.LLMResponse) (err error) {
	if usage := response.UsageMetadata; usage != nil {
		reply.Tokens = &streamio.Tokens{
			Input: int64(usage.PromptTokenCount + usage.ToolUsePromptTokenCount - usage.CachedContentTokenCount), CachedInput: int64(usage.CachedContentTokenCount),
			Output: int64(usage.CandidatesTokenCount + usage.ThoughtsTokenCount),
		}
	}
	switch stop, err := gemini.StopFor(string(response.FinishReason)); {
	case stop == model.Truncated || stop == model.Refused:
		reply.Stop = stop
		reply.Reason = response.ErrorMessage
	case response.ErrorCode != "":
		return fmt.Errorf("%s: %s", response.ErrorCode, response.ErrorMessage)
	case err != nil && response.FinishReason != genai.FinishReasonOther: // other makers' adapters say so of any reason that they cannot map
		return err
	}
	for _, part := range cmp.Or(response.Content, &genai.Content{}).Parts {
		block := model.Block{Text: part.Text}
		kept := signed{Signature: part.ThoughtSignature}
		if part.Thought {
			block.Text = ""
			kept.Thought = part.Text
		}
		// A call of a cut reply may be half of one.
		if call := part.FunctionCall; call != nil && reply.Stop == model.Finished {
			block.Call = &model.Call{WireID: call.ID, Name: call.Name, Args: []byte("{}")}
			if call.Args != nil {
				block.Call.Args, err = json.Marshal(call.Args)
			}
		}
		if err == nil && kept.Signature != nil {
			block.Opaque, err = json.Marshal(kept)
		}
		if err != nil {
			return err
		}
		reply.Message.Blocks = append(reply.Message.Blocks, block)
	}
	return nil
}

// Request translates a request for the model of that name.
func Request(name string, req *model.Request) (*adk.LLMRequest, error) {
	config := &genai.GenerateContentConfig{SystemInstruction: genai.NewContentFromText(req.System, genai.RoleUser), MaxOutputTokens: int32(req.MaxTokens)}
	var declarations []*genai.FunctionDeclaration
	for _, spec := range req.Tools {
		declaration := &genai.FunctionDeclaration{Name: spec.Name, Description: spec.Description}
		if err := json.Unmarshal(spec.Schema, &declaration.ParametersJsonSchema); err != nil {
			return nil, fmt.Errorf("the schema of %s: %w", spec.Name, err)
		}
		declarations = append(declarations, declaration)
	}
	if declarations != nil {
		config.Tools = []*genai.Tool{{FunctionDeclarations: declarations}}
	}
	request := &adk.LLMRequest{Model: name, Config: config}
	last := &genai.Content{}
	for _, message := range req.Messages {
		role := genai.RoleUser
		if message.Role == model.Assistant {
			role = genai.RoleModel
		}
		if last.Role != role { // The results of one reply go in one content.
			last = &genai.Content{Role: role}
			request.Contents = append(request.Contents, last)
		}
		for _, block := range message.Blocks {
			parts, err := partsOf(block, message.Origin == originOf(name))
			if err != nil {
				return nil, err
			}
			last.Parts = append(last.Parts, parts...)
		}
	}
	return request, nil
}

func partsOf(block model.Block, own bool) (parts []*genai.Part, err error) {
	part := &genai.Part{Text: block.Text}
	parts = []*genai.Part{part}
	switch {
	case block.Image != nil:
		part.InlineData = &genai.Blob{MIMEType: block.Image.MediaType, Data: block.Image.Data}
	case block.Call != nil:
		part.FunctionCall = &genai.FunctionCall{ID: block.Call.WireID, Name: block.Call.Name}
		part.FunctionCall.Args = Object(block.Call.Args)
	case block.Result != nil:
		part.FunctionResponse = &genai.FunctionResponse{ID: block.Result.WireID, Name: block.Result.Name, Response: Response(block.Result.Output, block.Result.IsError)}
		for _, image := range block.Result.Images {
			parts = append(parts, genai.NewPartFromBytes(image.Data, image.MediaType))
		}
	case block.Text == "" && !own:
		return nil, nil
	}
	if own && block.Opaque != nil {
		var kept signed
		err = json.Unmarshal(block.Opaque, &kept)
		part.ThoughtSignature = kept.Signature
		if kept.Thought != "" {
			part.Text = kept.Thought
			part.Thought = true
		}
	}
	return parts, err
}
