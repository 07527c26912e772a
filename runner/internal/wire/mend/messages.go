package mend

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

func role(message object) string { return decode[string](message["role"]) }

func dropCacheMarkers(request object) {
	unmark := drop("cache_control")
	unmark(request)
	request.each("system", unmark)
	request.each("messages", func(message object) {
		unmark(message)
		message.each("content", unmark)
	})
}

func dropReasoning(request object) {
	request.each("messages", drop("reasoning", "reasoning_content", "reasoning_details", "reasoning_items", "thinking_blocks"))
}

// addBlankReasoning is for servers that refuse a reply that comes back without
// reasoning, as every reply does after a compaction or a change of model.
func addBlankReasoning(request object) {
	request.each("messages", func(message object) {
		if role(message) == "assistant" && message["reasoning_content"] == nil {
			message["reasoning_content"] = encode(" ")
		}
	})
}

// shortenIDs gives calls the ids that Mistral's models take: nine letters and digits.
func shortenIDs(request object) {
	shorten := func(o object, field string) {
		if id, ok := o[field]; ok {
			sum := sha256.Sum256(id)
			o[field] = encode(hex.EncodeToString(sum[:])[:9])
		}
	}
	request.each("messages", func(message object) {
		shorten(message, "tool_call_id")
		message.each("tool_calls", func(call object) { shorten(call, "id") })
	})
}

// alternateRoles joins the user's neighbouring messages, and puts a reply between
// a result and the user's next words. Joining those two instead would pass the
// user's words off as a tool's output.
func alternateRoles(request object) {
	var mended []object
	previous := ""
	for _, message := range decode[[]object](request["messages"]) {
		switch {
		case role(message) == "user" && previous == "user":
			last := mended[len(mended)-1]
			last["content"] = joinContent(last["content"], message["content"])
		case role(message) == "user" && previous == "tool":
			mended = append(mended, object{"role": encode("assistant"), "content": encode("Noted.")}, message)
		default:
			mended = append(mended, message)
		}
		previous = role(message)
	}
	if mended != nil {
		request["messages"] = encode(mended)
	}
}

// joinContent joins two contents, each a string or a list of parts.
func joinContent(first, second json.RawMessage) json.RawMessage {
	if first[0] == '"' && second[0] == '"' {
		return encode(decode[string](first) + "\n\n" + decode[string](second))
	}
	return encode(append(parts(first), parts(second)...))
}

func parts(content json.RawMessage) []object {
	if content[0] == '"' {
		return []object{{"type": encode("text"), "text": content}}
	}
	return decode[[]object](content)
}
