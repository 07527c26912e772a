package adk

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	adkmodel "google.golang.org/adk/v2/model"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/model"
)

// A history turns the contents that ADK keeps for a sub-agent into messages.
type history struct {
	mu sync.Mutex
	// replies are the model's own, by the ids of their calls. ADK's copy lacks the
	// signed reasoning that providers want back with a call.
	replies map[string]*model.Message
}

// keep gives a reply's calls ids that no others have, as ADK needs.
func (h *history) keep(reply *model.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.replies == nil {
		h.replies = map[string]*model.Message{}
	}
	for _, call := range reply.Calls() {
		call.ID = fmt.Sprintf("call%05d", len(h.replies)+1)
		call.WireID = call.ID
		h.replies[call.ID] = reply
	}
}

func (h *history) replyWith(callID string) *model.Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.replies[callID]
}

// malformed returns a call's arguments if they were not a JSON object.
func (h *history) malformed(callID string) string {
	for _, call := range cmp.Or(h.replyWith(callID), &model.Message{}).Calls() {
		if call.ID == callID {
			return call.Malformed
		}
	}
	return ""
}

func (h *history) messages(contents []*genai.Content) ([]*model.Message, error) {
	var messages []*model.Message
	// open are the calls that have no result yet. ADK keeps results in their order.
	var open []*model.Call
	for i, content := range contents {
		if content.Role == genai.RoleModel {
			reply, err := h.reply(content, i)
			if err != nil {
				return nil, err
			}
			messages = append(messages, reply)
			open = reply.Calls()
			continue
		}
		for _, part := range content.Parts {
			var block model.Block
			switch {
			case part.FunctionResponse != nil && len(open) > 0:
				result := adkllm.Result(part.FunctionResponse.Response)
				block.Result = &model.Result{ID: open[0].ID, WireID: open[0].WireID, Name: open[0].Name, Output: result.Output, IsError: result.IsError}
				open = open[1:]
			case isImage(part):
				block.Image = &model.Image{MediaType: part.InlineData.MIMEType, Data: part.InlineData.Data}
			case part.Text != "":
				block.Text = part.Text
			default:
				return nil, errors.New("the agent's history has a part that is not text, an image or the result of a call")
			}
			messages = append(messages, &model.Message{Role: model.User, Blocks: []model.Block{block}})
		}
	}
	return messages, nil
}

func isImage(part *genai.Part) bool {
	return part.InlineData != nil && strings.HasPrefix(part.InlineData.MIMEType, "image/")
}

// reply returns the model's own message for a content, unless a callback has made or changed it.
func (h *history) reply(content *genai.Content, index int) (*model.Message, error) {
	reply, err := adkllm.Reply(&adkmodel.LLMResponse{Content: content})
	if err != nil {
		return nil, err
	}
	calls := reply.Message.Calls()
	for i, call := range calls {
		// ADK drops the ids that it made up itself.
		call.WireID = cmp.Or(call.WireID, fmt.Sprintf("given%d_%d", index, i))
		call.ID = call.WireID
	}
	if len(calls) > 0 {
		own := h.replyWith(calls[0].ID)
		if own != nil && reflect.DeepEqual(adkllm.Shown(own), adkllm.Shown(reply.Message)) {
			return &model.Message{Role: own.Role, Origin: own.Origin, Blocks: slices.Clone(own.Blocks)}, nil
		}
	}
	return reply.Message, nil
}
