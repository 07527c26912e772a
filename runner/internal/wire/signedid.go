package wire

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/model"
)

// signatureMark is where LiteLLM puts Gemini's signature in a call's id. Such an
// id is too long for any other API, so the two parts are stored apart.
const signatureMark = "__thought__"

// WithSignedIDs returns req with the ids of the adapter's own calls, and of their
// results, as the gateway wrote them.
func (a *Adapter) WithSignedIDs(req *model.Request) *model.Request {
	var signed map[string]string
	var messages []*model.Message
	for i, message := range req.Messages {
		var blocks []model.Block
		for j, block := range message.Blocks {
			switch {
			case block.Call != nil && block.Call.Signature != "" && message.Origin == a.Origin:
				if signed == nil {
					signed = map[string]string{}
					messages = slices.Clone(req.Messages)
				}
				call := *block.Call
				call.WireID += signatureMark + call.Signature
				signed[block.Call.WireID] = call.WireID
				block.Call = &call
			case block.Result != nil && signed[block.Result.WireID] != "":
				result := *block.Result
				result.WireID = signed[result.WireID]
				block.Result = &result
			default:
				continue
			}
			if blocks == nil {
				blocks = slices.Clone(message.Blocks)
				messages[i] = &model.Message{Role: message.Role, Blocks: blocks, Origin: message.Origin}
			}
			blocks[j] = block
		}
	}
	if signed == nil {
		return req
	}
	copied := *req
	copied.Messages = messages
	return &copied
}
