// Package mend rewrites a request that a server has refused for its form.
//
// The adapters write what each API specifies. A server that takes less says so,
// and the table here turns its words into a rewrite of the finished body. A
// server that refuses nothing costs nothing.
package mend

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/blitz-runner/blitz/runner/model/transport"
)

// A lesson is one kind of refusal, and the rewrite that avoids it.
type lesson struct {
	// words is a pattern for the refusal, in lower case.
	words string
	// how completes "asking again ...".
	how     string
	rewrite func(object)
}

const badSchema = `grammar|json.?schema|(invalid|unsupported|unresolved) schema|input_schema|function_?declarations|function\.parameters`

// lessons are tried, and applied, in this order.
func lessons() []lesson {
	return []lesson{
		{`stream_options|include_usage`, "without stream_options", drop("stream_options")},
		{`prompt_cache_`, "without the cache key", drop("prompt_cache_key", "prompt_cache_options")},
		{`cache_control`, "without cache markers", dropCacheMarkers},
		{`thinking.*display|anthropic.beta|beta flag`, "without asking for notes between calls", dropDisplay},
		{`max_tokens.*use .?max_completion_tokens`, "with max_completion_tokens", rename("max_tokens", "max_completion_tokens")},
		{`reasoning_content.*(missing|passed back)|missing .?reasoning_content`, "with a blank for missing reasoning", addBlankReasoning},
		{`(reasoning(_content|_details|_items)?|thinking_blocks)\b.*(unsupported|not permitted)`, "without earlier reasoning", dropReasoning},
		{`reasoning[._]effort|does not support thinking|think value`, "without the effort", drop("reasoning_effort", "reasoning")},
		{`tool call id.*length of 9|tool call ids should be`, "with ids of nine characters", shortenIDs},
		{`roles must alternate|role 'user' after role 'tool'|successive user`, "with roles that alternate", alternateRoles},
		{badSchema, "without the patterns and lengths in tools' schemas", keepKeywords(commonKeywords)},
		{badSchema, "with only the types in tools' schemas", keepKeywords(basicKeywords)},
	}
}

// Learned is a set of lessons, one bit each. The zero value is empty.
type Learned uint64

// Apply returns a request with the lessons applied.
func (l Learned) Apply(post transport.Request) transport.Request {
	if l == 0 {
		return post
	}
	request := decode[object](bytes.Join(post.Body, nil))
	for i, lesson := range lessons() {
		if l&(1<<i) != 0 {
			lesson.rewrite(request)
		}
	}
	post.Body = [][]byte{encode(request)}
	// The one beta that is asked for serves only the display of thinking.
	if decode[object](request["thinking"])["display"] == nil {
		post.Header = post.Header.Clone()
		post.Header.Del("Anthropic-Beta")
	}
	return post
}

// Find returns the first lesson outside l that answers a refusal, given in lower
// case, and that would change the body which was refused. It is 0 if none does.
func (l Learned) Find(refusal string, body [][]byte) (found Learned, how string) {
	// OpenAI blames the effort where the remedy is its other API, which the error names.
	if strings.Contains(refusal, "/v1/responses") {
		return 0, ""
	}
	for i, lesson := range lessons() {
		if l&(1<<i) != 0 || !regexp.MustCompile(lesson.words).MatchString(refusal) {
			continue
		}
		request := decode[object](bytes.Join(body, nil))
		before := canonical(request)
		lesson.rewrite(request)
		if !bytes.Equal(before, canonical(request)) {
			return 1 << i, lesson.how
		}
	}
	return 0, ""
}

// An object leaves its values as they were written, so a rewrite keeps the
// order of all that it does not open.
type object map[string]json.RawMessage

// decode returns the zero T for a value that is absent or of another type.
func decode[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value)
	return value
}

func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It holds only strings, and JSON that was just decoded.
	return bytes.TrimSpace(out.Bytes())
}

// canonical encodes a value so that the order of its keys does not count.
func canonical(value any) []byte { return encode(decode[any](encode(value))) }

// each lets change alter the objects in the list under key, if there is one.
func (o object) each(key string, change func(object)) {
	list := decode[[]object](o[key])
	if len(list) == 0 {
		return
	}
	for _, item := range list {
		change(item)
	}
	o[key] = encode(list)
}

func drop(fields ...string) func(object) {
	return func(o object) {
		for _, field := range fields {
			delete(o, field)
		}
	}
}

func rename(from, to string) func(object) {
	return func(o object) {
		if value, ok := o[from]; ok {
			o[to] = value
			delete(o, from)
		}
	}
}

func dropDisplay(request object) {
	if thinking := decode[object](request["thinking"]); thinking != nil {
		delete(thinking, "display")
		request["thinking"] = encode(thinking)
	}
}
