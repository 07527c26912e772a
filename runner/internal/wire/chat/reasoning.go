package chat

import (
	"cmp"

	"github.com/blitz-runner/blitz/runner/internal/wire"
)

// A detail is a block of reasoning as OpenRouter or LiteLLM passes it on, or a
// piece of one. Its fields depend on the model behind it, and all must go back.
type detail map[string]any

// reasoning gathers a reply's reasoning, in whichever field it comes.
type reasoning struct {
	part *wire.Part
	// asContent says that the field was reasoning_content.
	asContent bool
	details   []*openDetail
	// asBlocks says that the details are Claude's own blocks, in thinking_blocks.
	asBlocks bool
	// items are OpenAI's encrypted reasoning, which comes whole.
	items   []detail
	changed bool
}

type openDetail struct {
	fields detail
	// text is the field that comes in pieces, if the detail's type has one.
	field string
	text  []byte
}

func (r *reasoning) add(draft *wire.Draft, from *delta) {
	text := cmp.Or(from.ReasoningContent, from.Reasoning)
	draft.Append(r.part, text)
	r.asContent = r.asContent || from.ReasoningContent != ""
	r.changed = r.changed || text != "" || len(from.Details)+len(from.Blocks)+len(from.Items) > 0
	for _, item := range from.Items {
		// With its id, OpenAI would want the id of the item after it too, which a gateway loses.
		delete(item, "id")
		if encrypted, _ := item["encrypted_content"].(string); encrypted != "" {
			r.items = append(r.items, item)
		}
	}
	// A gateway that sends both has the same reasoning in each.
	r.asBlocks = r.asBlocks || len(r.details) == 0 && len(from.Details) == 0 && len(from.Blocks) > 0
	pieces := from.Details
	if r.asBlocks {
		pieces = from.Blocks
	}
	for _, piece := range pieces {
		open := r.detailFor(piece)
		for name, value := range piece {
			more, isText := value.(string)
			if name == open.field && isText {
				open.text = append(open.text, more...)
			} else if _, known := open.fields[name]; !known || more != "" {
				open.fields[name] = value
			}
		}
	}
}

// detailFor returns the detail that a piece continues, or starts one.
func (r *reasoning) detailFor(piece detail) *openDetail {
	kind, _ := piece["type"].(string)
	index, _ := piece["index"].(float64)
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary", "thinking": "thinking"}[kind]
	if n := len(r.details); n > 0 && field != "" {
		last := r.details[n-1]
		lastIndex, _ := last.fields["index"].(float64)
		if signature, _ := last.fields["signature"].(string); last.field == field && lastIndex == index && signature == "" {
			return last
		}
	}
	r.details = append(r.details, &openDetail{fields: detail{}, field: field})
	return r.details[len(r.details)-1]
}

// close makes the reasoning so far the part's Opaque.
func (r *reasoning) close() {
	if !r.changed {
		return
	}
	var kept thought
	switch {
	case len(r.details) > 0:
		var details []detail
		for _, open := range r.details {
			if open.field != "" {
				open.fields[open.field] = string(open.text)
			}
			details = append(details, open.fields)
		}
		if r.asBlocks {
			kept.Blocks = wire.JSON(details)
		} else {
			kept.Details = wire.JSON(details)
		}
	case len(r.items) > 0:
		kept.Items = wire.JSON(r.items)
	case r.asContent:
		kept.Content = string(r.part.Body)
	default:
		kept.Reasoning = string(r.part.Body)
	}
	r.part.Opaque = wire.JSON(kept)
	r.changed = false
}
