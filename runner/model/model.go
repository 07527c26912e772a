// Package model is the vocabulary that the runner and the wire adapters share:
// a conversation, a request for its next reply, and how that can fail.
//
// A [Provider] only translates and sends. Money, retries of broken streams and
// fallback belong to the meter, which is the only holder of providers.
package model

import (
	"context"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// A Provider asks one model for its next reply. It is safe for concurrent use.
type Provider interface {
	// Generate returns a whole reply or an error, never half of one. A failure
	// of the provider or the network is an [*Error].
	Generate(ctx context.Context, req *Request) (*Reply, error)
}

// A Refresher is a [Provider] whose prompt cache expires unless it is read.
type Refresher interface {
	// CacheLifetime is how long a request stays cached after it was sent. It is 0
	// for one that cannot be refreshed.
	CacheLifetime(req *Request) time.Duration
	// Refresh sends a request again and asks for no reply, which starts its
	// lifetime anew. The usage is nil if the provider reported none.
	Refresh(ctx context.Context, req *Request) (*streamio.Tokens, error)
}

// Request is everything that a model sees. Within an epoch, System and Tools
// stay the same and Messages only grows.
type Request struct {
	System string
	Tools  []ToolSpec
	// Messages start with the user's. Several of one role may follow each
	// other, and the results of a reply's calls come directly after it, one
	// message each, in the order of the calls.
	Messages []*Message
	// MaxTokens bounds the reply, reasoning included.
	MaxTokens int
	// Effort is low, medium, high, xhigh, max, or empty for the model's default.
	Effort string
	// CacheKey is the same for all requests of a conversation. It is empty for
	// a one-off request, which is not worth a cache write.
	CacheKey string
	// SharedSystem, unless 0, is how many bytes at the start of System other
	// conversations have too, so that they are worth caching by themselves.
	SharedSystem int
	// Flex asks for the provider's half-price tier, which may be slow or refuse.
	Flex bool
	// ThoughtSummaries asks for reasoning as text where that turns no reasoning on.
	ThoughtSummaries bool

	// OnText, if set, receives each piece of the reply's text as it arrives.
	// It may block for as long as the reader of the events is slow.
	OnText func(delta string)
	// OnThought, if set, receives each whole stretch of reasoning that came as text,
	// before what follows it.
	OnThought func(text string)
	// OnNotice, if set, hears of a retry or of a tool that had to be dropped.
	OnNotice func(code, text string)
}

// ToolSpec declares a tool to a model.
type ToolSpec struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, an object.
	Schema []byte
}

// Stop says why a reply ended.
type Stop string

// The ways that a reply ends.
const (
	// Finished is a whole reply, with or without calls.
	Finished Stop = "finished"
	// Truncated is a reply cut by MaxTokens. It holds no partial call.
	Truncated Stop = "truncated"
	// Refused is a reply that the provider's filters ended.
	Refused Stop = "refused"
	// Unreadable is a reply with a call that the server could not parse. It holds no calls.
	Unreadable Stop = "unreadable"
)

// Reply is a model's answer to a [Request].
type Reply struct {
	Message *Message
	Stop    Stop
	// Reason is why the reply was refused, in the provider's words, if it gave any.
	Reason string
	// Notes are what the model told the user between its calls, inside its signed
	// reasoning. They are to be shown, and are no part of its text.
	Notes []string
	// Tokens is nil when the provider reported no usage.
	Tokens *streamio.Tokens
	// Flex is set when the provider said that its half-price tier served the call.
	Flex bool
}

// Fault classes an [Error] by what the caller should do about it.
type Fault int

// The faults.
const (
	// Rejected will fail again: a bad key, model or request.
	Rejected Fault = iota
	// Unavailable is still failing after the transport's retries, and cost
	// nothing. Another model may work.
	Unavailable
	// Broken was accepted and then cut, cancelled or left silent. It may have
	// been billed, and is worth another try.
	Broken
	// TooLong does not fit the model's context window.
	TooLong
	// BadImage has a picture that the model does not take, or too many.
	BadImage
	// StaleReasoning has signed reasoning that the provider no longer accepts, as
	// under another account's key.
	StaleReasoning
	// Filtered was turned away by the provider's policy on content. Another model may take it.
	Filtered
)

// Limits are the most tokens of a model's request and of its reply. What is unknown is 0.
type Limits struct{ Window, MaxOutput int64 }

// Error is a failed call of a model.
type Error struct {
	Fault Fault
	// Err has the provider's own words and the remedy.
	Err error
	// Tokens is the usage that a broken stream had reported, if any.
	Tokens *streamio.Tokens
	// Received counts the bytes of text, reasoning and arguments that it sent.
	Received int
	// Limits are those that the provider named in refusing the request.
	Limits Limits
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }
