package modeltest

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/model"
	"unicode/utf8"
)

// Request is a request in a form that is the same for every API.
type Request struct {
	// Index counts the server's requests, from 0.
	Index  int
	Model  string
	System string
	Tools  []Tool
	// Items is the conversation, block by block.
	Items     []Item
	MaxTokens int
	// Effort is in the API's own words, in lower case; a budget is its number.
	Effort   string
	CacheKey string
	// Flex says that the request asks for the half-price tier.
	Flex bool
	// Refresh marks a request for no output, which takes no reply.
	Refresh bool
	// Refusal is why the server refused the request, if it did.
	Refusal string

	Header http.Header
	Body   []byte

	systemMarked, noCacheWrite bool
	prefixes                   []digest
	// sharedSystem is the start of System, if a cache marker follows that.
	sharedSystem string
}

// Tool is a tool that a request offers.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Kind says what an [Item] is.
type Kind string

// The kinds of item.
const (
	KindText      Kind = "text"
	KindImage     Kind = "image"
	KindPDF       Kind = "pdf"
	KindReasoning Kind = "reasoning"
	KindCall      Kind = "call"
	KindResult    Kind = "result"
)

// Item is one block of a conversation. A result's images follow it as items.
type Item struct {
	Kind      Kind
	FromModel bool
	// Text is the text, the reasoning, a call's arguments, a result's output, or
	// an image's bytes.
	Text string
	// ID is the id of a call, or of the call that a result answers.
	ID string
	// Name is a call's tool, or an image's media type.
	Name      string
	Signature string
	// Marked says that a cache marker follows the item.
	Marked bool
}

// answerToConfirm returns the model's latest text, if Blitz asks whether that stands.
func (r *Request) answerToConfirm() (answer string, asked bool) {
	if !strings.Contains(r.Newest(), "<blitz>"+model.ConfirmationQuestion) {
		return "", false
	}
	for _, item := range r.Items {
		if item.FromModel && item.Kind == KindText {
			answer = item.Text
		}
	}
	return answer, true
}

// Texts returns the Text of each item of a kind.
func (r *Request) Texts(kind Kind) (texts []string) {
	for _, item := range r.Items {
		if item.Kind == kind {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// Newest joins the texts and results that follow the model's last reply.
func (r *Request) Newest() string {
	var texts []string
	for _, item := range r.Items {
		if item.FromModel {
			texts = nil
		} else if item.Kind != KindImage && item.Kind != KindPDF {
			texts = append(texts, item.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Offers reports whether the request offers a tool.
func (r *Request) Offers(name string) bool {
	return slices.ContainsFunc(r.Tools, func(tool Tool) bool { return tool.Name == name })
}

// Extends reports whether the request begins with all of an earlier one,
// unchanged but for its cache markers.
func (r *Request) Extends(earlier *Request) bool {
	n := len(earlier.Items)
	return n < len(r.prefixes) && n < len(earlier.prefixes) && r.prefixes[n] == earlier.prefixes[n]
}

// Tokens is the size of the request's input.
func (r *Request) Tokens() int64 { return r.tokensBefore(len(r.Items)) }

func (r *Request) tokensBefore(item int) int64 {
	const imageTokens = 200
	size := len(r.System)
	for _, tool := range r.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	tokens := tokensIn(size)
	for _, item := range r.Items[:item] {
		if item.Kind == KindImage || item.Kind == KindPDF {
			tokens += imageTokens
		} else {
			tokens += 1 + tokensIn(len(item.Name)+len(item.Text))
		}
	}
	return tokens
}

// A digest stands for the model, system prompt, tools and first items.
type digest [sha256.Size]byte

func (r *Request) digest() {
	r.prefixes = []digest{sha256.Sum256(marshal([]any{r.Model, r.System, r.Tools}))}
	for i, item := range r.Items {
		item.Marked = false
		r.prefixes = append(r.prefixes, sha256.Sum256(fmt.Append(r.prefixes[i][:], item)))
	}
}

// sign is stateless, so that a resumed session may meet a new server.
func sign(parts ...any) string {
	sum := sha256.Sum256(fmt.Append(nil, parts...))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// check refuses what every API does.
func (r *Request) check(api API) error {
	r.digest()
	if len(r.Items) == 0 || r.Items[0].FromModel || r.Items[len(r.Items)-1].FromModel {
		return errors.New("the conversation must begin and end with the user")
	}
	if err := errors.Join(r.checkCalls(), r.checkTools(api)); err != nil {
		return err
	}
	for i, item := range r.Items {
		if item.Kind == KindPDF && (item.Name != "application/pdf" || http.DetectContentType([]byte(item.Text)) != item.Name) {
			return fmt.Errorf("item %d: the file is of no known type", i)
		}
		if item.Kind == KindImage && item.Name == "application/pdf" {
			return fmt.Errorf("item %d: unsupported media type", i)
		}
		if item.Kind == KindImage && http.DetectContentType([]byte(item.Text)) != item.Name {
			return fmt.Errorf("item %d: the image is not %s", i, item.Name)
		}
		if item.Kind == KindImage && item.Name == "image/gif" && (api == Gemini || api == Chat) { // Chat is Ollama's too
			return errors.New("unsupported MIME type: image/gif")
		}
	}
	if api == Anthropic {
		return checkThinking(r)
	}
	return nil
}

func (r *Request) checkCalls() error {
	seen := map[string]bool{}
	open := map[string]bool{}
	for i, item := range r.Items {
		answering := i > 0 && !r.Items[i-1].FromModel
		switch {
		case item.Kind == KindResult && !open[item.ID]:
			return fmt.Errorf("item %d: the result %q answers no open call", i, item.ID)
		case item.Kind == KindResult:
			delete(open, item.ID)
		case len(open) > 0 && (item.FromModel && answering || !item.FromModel && item.Kind == KindText):
			return fmt.Errorf("item %d: calls have no result directly after them: %v", i, open)
		case item.Kind == KindCall && (seen[item.ID] || !isName(item.ID, "") || item.Name == ""):
			return fmt.Errorf("item %d: the call %q needs a name and a unique id of letters, digits, _ and -", i, item.ID)
		case item.Kind == KindCall && (!json.Valid([]byte(item.Text)) || item.Text[0] != '{'):
			return fmt.Errorf("item %d: the arguments are not a JSON object", i)
		case item.Kind == KindCall:
			seen[item.ID] = true
			open[item.ID] = true
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("calls have no result: %v", open)
	}
	return nil
}

var errForcedChoice = errors.New("this model does not support a forced tool choice")

func isName(name, extra string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed+extra) == ""
}

// strict decodes JSON and refuses fields that the target lacks.
func strict(data []byte, target any) error {
	if !json.Valid(data) || !utf8.Valid(data) {
		return errors.New("the request is not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(target)
}

// textOr reads a value that is either a list of parts, or a string that stands
// for the one part that wrap makes of it.
func textOr[Part any](data json.RawMessage, wrap func(string) Part) (parts []Part, err error) {
	var text string
	switch {
	case len(data) == 0 || string(data) == "null":
		return nil, nil
	case json.Unmarshal(data, &text) == nil:
		return []Part{wrap(text)}, nil
	}
	err = strict(data, &parts)
	return parts, err
}

func marshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
