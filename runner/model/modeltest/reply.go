package modeltest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/blitz-runner/blitz/streamio"
)

// Reply is what a fake does with one request.
type Reply struct {
	// Reasoning comes first, signed. With Signed, it is sent even when empty.
	Reasoning string
	Signed    bool
	// Note is what Claude tells the user before its calls, in a thinking block.
	Note string
	Text string
	// Commentary marks the text as no answer, where the API can. Text before calls always is.
	Commentary bool
	// Endless makes the text go on until the request's limit on tokens.
	Endless bool
	Calls   []Call
	// Refused ends the reply as the provider's filters do.
	Refused bool
	// DeltaBytes, if set, is the size of each piece of the stream.
	DeltaBytes int

	// Usage, if set, is billed and reported in place of the fake's own count.
	Usage *streamio.Tokens
	// NoUsage bills the tokens but does not report them.
	NoUsage bool
	// Standard serves the reply on the standard tier, whichever was asked for.
	Standard bool

	// Status, if set, is answered in place of a reply, and bills nothing.
	Status     int
	RetryAfter string
	// Error is the provider's words for Status or for [ErrorEvent].
	Error string
	// Fault, if set, spoils the reply. What was sent until then is billed.
	Fault Fault
	// Raw, if set, is the whole body of a 200, and bills nothing.
	Raw string
}

// Call is a call of a tool.
type Call struct {
	// ID is made up if it is empty.
	ID   string
	Name string
	// Args is JSON text in a string, or a value to encode.
	Args any
}

// Say returns a reply that holds only text.
func Say(text string) Reply { return Reply{Text: text} }

// Use returns a reply that calls one tool.
func Use(name string, args any) Reply { return Reply{Calls: []Call{{Name: name, Args: args}}} }

// Fault is a way for a reply to go wrong. The last four strike just before the
// last piece of the reply's last text or call.
type Fault int

// The faults.
const (
	// Silence sends nothing, not even headers, until the client leaves.
	Silence Fault = iota + 1
	// SilenceAfterHeaders sends the headers and then nothing.
	SilenceAfterHeaders
	// Stall stops sending, until the client leaves.
	Stall
	// Cut drops the connection.
	Cut
	// EarlyEnd ends the response properly, as a proxy does for a lost upstream.
	EarlyEnd
	// ErrorEvent sends the API's error event.
	ErrorEvent
)

const tokenBytes = 4

func tokensIn(bytes int) int64 { return int64(bytes+tokenBytes-1) / tokenBytes }

// output is a reply as far as the request's limit lets it go.
type output struct {
	commentary bool
	request    *Request
	blocks     []outputBlock
	// usage is nil when it is not to be reported.
	usage                    *streamio.Tokens
	truncated, refused, flex bool
}

type outputBlock struct {
	kind     Kind
	id, name string
	text     string
	pieces   []string
	// partial says that the limit fell inside the block.
	partial bool
	// note says that reasoning is a [Reply.Note].
	note bool
}

// A frame is one event. One that holds a piece of the reply has its size.
type frame struct {
	event string
	data  any
	size  int
}

type object = map[string]any

func (r Reply) output(req *Request) *output {
	var blocks []outputBlock
	if r.Reasoning != "" || r.Signed {
		blocks = append(blocks, outputBlock{kind: KindReasoning, text: r.Reasoning})
	}
	room := cmp.Or(req.MaxTokens, 128_000) * tokenBytes
	if r.Endless {
		r.Text += strings.Repeat("and ", room/tokenBytes+1)
	}
	if r.Text != "" {
		blocks = append(blocks, outputBlock{kind: KindText, text: r.Text})
	}
	if r.Note != "" {
		blocks = append(blocks, outputBlock{kind: KindReasoning, text: r.Note, note: true})
	}
	for i, call := range r.Calls {
		args, isText := call.Args.(string)
		if call.Args == nil {
			args = "{}"
		} else if !isText {
			args = string(marshal(call.Args))
		}
		id := cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", len(req.Items), i))
		blocks = append(blocks, outputBlock{kind: KindCall, id: id, name: call.Name, text: args})
	}
	out := &output{request: req, refused: r.Refused, flex: req.Flex && !r.Standard, commentary: r.Commentary || len(r.Calls) > 0}
	for _, block := range blocks {
		if len(block.text) > room {
			block.text = strings.ToValidUTF8(block.text[:room], "")
			block.partial = true
			out.truncated = true
		}
		room -= len(block.text)
		block.pieces = split(block.text, cmp.Or(r.DeltaBytes, max(8, len(block.text)/64)))
		out.blocks = append(out.blocks, block)
		if out.truncated {
			break
		}
	}
	return out
}

func split(text string, size int) (pieces []string) {
	for text != "" {
		n := min(size, len(text))
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n++
		}
		pieces = append(pieces, text[:n])
		text = text[n:]
	}
	return pieces
}

// stop chooses among a format's words for how the reply ends.
func (o *output) stop(finished, calls, truncated, refused string) string {
	switch {
	case o.truncated:
		return truncated
	case o.refused:
		return refused
	case len(o.blocks) > 0 && o.blocks[len(o.blocks)-1].kind == KindCall:
		return calls
	}
	return finished
}

// tier names the tier that serves the reply, given a format's word for the standard one.
func (o *output) tier(standard string) string {
	if o.flex {
		return "flex"
	}
	return standard
}

// frames returns what the server sends for a reply, and bills it.
func (s *Server) frames(req *Request, reply Reply) []frame {
	out := reply.output(req)
	billed := s.inputTokens(req)
	size := 0
	for _, block := range out.blocks {
		size += len(block.text)
	}
	billed.Output = max(tokensIn(size), 1)
	if reply.Usage != nil {
		billed = *reply.Usage
	}
	if !reply.NoUsage {
		out.usage = new(billed)
	}
	frames := s.format.stream(out)
	if reply.Fault != 0 {
		end := 0
		sent := 0
		total := 0
		for i, f := range frames {
			if f.size > 0 && reply.Fault >= Stall {
				end = i
				sent = total
			}
			total += f.size
		}
		frames = frames[:end]
		billed.Output = tokensIn(sent)
	}
	if reply.Fault == ErrorEvent {
		frames = append(frames, s.format.errorFrame(cmp.Or(reply.Error, "Overloaded")))
	}
	s.bill(billed, out.flex)
	return frames
}

func (s *Server) respond(w http.ResponseWriter, r *http.Request, req *Request, reply Reply) {
	w.Header().Set("Content-Type", "text/event-stream")
	if reply.Raw != "" {
		_, _ = io.WriteString(w, reply.Raw)
		return
	}
	for _, f := range s.frames(req, reply) {
		if f.event != "" {
			_, _ = fmt.Fprintf(w, "event: %s\n", f.event)
		}
		data, isText := f.data.(string)
		if !isText {
			data = string(marshal(f.data))
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	}
	if reply.Fault != Silence {
		_ = http.NewResponseController(w).Flush()
	}
	switch reply.Fault {
	case Silence, SilenceAfterHeaders, Stall:
		select {
		case <-r.Context().Done():
		case <-s.closed:
		}
	case Cut:
		panic(http.ErrAbortHandler)
	}
}
