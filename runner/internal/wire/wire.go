// Package wire is what the adapters of all wire formats share: a request body
// made of pieces that are encoded once, tool schemas in a form that every API
// accepts, and the draft of a reply that a stream fills in.
//
// A reply is returned only when its stream said that it ended, and never holds
// part of a call.
//
// The adapters were read against anthropic-sdk-go 2.27.0, openai-go 4.15.0, genai 1.85.0,
// OpenRouter's SDK 0.8.19, Ollama 0.40.4 and LiteLLM 1.115.1. The words of refusals come
// from users' reports, so one that is worded otherwise fails the turn as any 400 does.
package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"sync"
	"sync/atomic"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/internal/wire/mend"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// A Decoder adds the events of one stream to a [Draft].
type Decoder interface {
	// Decode reads an event's data. It returns [io.EOF] after the last one.
	Decode(data []byte) error
}

// Format is what differs between the APIs, apart from the request's body.
type Format struct {
	Name string
	// Declare returns a tool as the API takes it, or why it does not.
	Declare    func(name, description string, schema Schema) (any, error)
	NewDecoder func(*Draft) Decoder
}

// Adapter is one model behind one API. It is safe for concurrent use.
type Adapter struct {
	Client *transport.Client
	ID     string
	// Origin marks the model's replies, and the encodings that were made for it.
	Origin string

	format Format
	tools  sync.Map // name → *declared
	head   atomic.Pointer[head]
	// learned is a [mend.Learned].
	learned atomic.Uint64
}

// NewAdapter returns the adapter for the model named id.
func NewAdapter(format Format, client *transport.Client, id string) *Adapter {
	return &Adapter{Client: client, ID: id, Origin: path.Join(client.Realm(), format.Name) + "/" + id, format: format}
}

// Exchange posts the encoding of req, and returns the reply to it. When the server
// refuses the request's form it asks again in another, which it keeps if that is answered.
func (a *Adapter) Exchange(ctx context.Context, req *model.Request, written transport.Request) (*model.Reply, error) {
	learned := mend.Learned(a.learned.Load())
	for {
		post := learned.Apply(written)
		post.Mendable = func(refusal *transport.APIError) bool {
			lesson, _ := learned.Find(refusal.Words(), post.Body)
			return lesson != 0
		}
		reply, err := a.ask(ctx, req, post)
		if err == nil {
			a.learned.Or(uint64(learned))
			return reply, nil
		}
		failure, _ := errors.AsType[*model.Error](err)
		refusal, ok := errors.AsType[*transport.APIError](err)
		if !ok || failure.Received > 0 || failure.Tokens != nil {
			return nil, err
		}
		lesson, how := learned.Find(refusal.Words(), post.Body)
		if lesson == 0 {
			return nil, err
		}
		learned |= lesson
		if req.OnNotice != nil {
			req.OnNotice("retry", fmt.Sprintf("asking again %s: %v", how, refusal))
		}
	}
}

// Mended returns a request in the form that the server has been found to take.
func (a *Adapter) Mended(post transport.Request) transport.Request {
	return mend.Learned(a.learned.Load()).Apply(post)
}

// ask sends one form of a request.
func (a *Adapter) ask(ctx context.Context, req *model.Request, post transport.Request) (*model.Reply, error) {
	var draft *Draft
	var decoder Decoder
	var decodeErr error
	var emptyParts int
	post.OnRestart = func() {
		draft = &Draft{origin: a.Origin, request: req}
		decoder = a.format.NewDecoder(draft)
		decodeErr = nil
		emptyParts = len(draft.Parts)
	}
	post.OnRestart()
	// A part that has begun counts, since the model may be thinking unseen.
	post.HasOutput = func() bool { return draft.Received > 0 || len(draft.Parts) > emptyParts }
	post.Flex = req.Flex
	post.OnNotice = req.OnNotice
	post.OnEvent = func(data []byte) error {
		decodeErr = decoder.Decode(data)
		if draft.Full() {
			decodeErr = errors.New("it is larger than 16 MiB or 4,096 blocks")
		}
		return decodeErr
	}
	err := a.Client.Stream(ctx, &post)
	// A connection that drops after the reply's end has lost at most its usage.
	if draft.Stop != "" && (decodeErr == nil || errors.Is(decodeErr, io.EOF) || errors.Is(decodeErr, errUnreadable)) {
		return draft.Reply(), nil
	}
	// Some APIs say a refusal as an error. Another try would only be billed again.
	if refusal, ok := errors.AsType[*transport.APIError](decodeErr); ok && refusal.Filtered() {
		draft.Stop = model.Refused
		draft.Reason = refusal.Error()
		return draft.Reply(), nil
	}
	// The model has written a reply, which is billed, and it has to hear what was wrong.
	if refusal, ok := errors.AsType[*transport.APIError](err); ok && refusal.UnreadableCall() {
		draft.Stop = model.Unreadable
		return draft.Reply(), nil
	}
	if err == nil {
		err = a.Client.Broken(errors.New("the stream ended before the model had finished"))
	}
	if failure, ok := errors.AsType[*model.Error](err); ok {
		failure.Tokens = draft.tokens()
		failure.Received = draft.Received
		if draft.Received > 0 || failure.Tokens != nil && failure.Fault == model.Rejected {
			failure.Fault = model.Broken // whatever the error, the work until then is billed
		}
	}
	return nil, err
}

var errUnreadable = errors.New("an event is unreadable")

// Unmarshal decodes an event.
func Unmarshal(data []byte, event any) error {
	if json.Unmarshal(data, event) != nil {
		return fmt.Errorf("%w: %.200q", errUnreadable, data)
	}
	return nil
}

// Present reports whether an event has a field, and it is not null.
func Present(field []byte) bool { return len(field) > 0 && string(field) != "null" }
