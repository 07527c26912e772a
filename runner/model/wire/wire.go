// Package wire is what the adapters of all wire formats share: a request body
// made of pieces that are encoded once, tool schemas in a form that every API
// accepts, and the draft of a reply that a stream fills in.
//
// A reply is returned only when its stream said why it ended, and never holds
// part of a call.
package wire

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// A Decoder adds the events of one stream to a [Draft].
type Decoder interface {
	// Decode reads an event's data. It returns [io.EOF] after the last one.
	Decode(data []byte) error
}

// Exchange posts a request, and returns the reply that decoder makes of draft.
func Exchange(ctx context.Context, client *transport.Client, post transport.Request, draft *Draft, decoder Decoder) (*model.Reply, error) {
	var decodeErr error
	post.OnNotice = draft.request.OnNotice
	post.OnEvent = func(data []byte) error {
		if decodeErr = decoder.Decode(data); draft.Full() {
			decodeErr = errors.New("it is larger than 16 MiB or 4,096 blocks")
		}
		return decodeErr
	}
	err := client.Stream(ctx, &post)
	// A connection that drops after the reply's end has lost at most its usage.
	if draft.Stop != "" && (decodeErr == nil || errors.Is(decodeErr, io.EOF) || errors.Is(decodeErr, errUnreadable)) {
		return draft.Reply(), nil
	}
	if err == nil {
		err = client.Broken(errors.New("the stream ended before the model had finished"))
	}
	if failure, ok := errors.AsType[*model.Error](err); ok {
		failure.Tokens, failure.Received = draft.tokens(), draft.Received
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
