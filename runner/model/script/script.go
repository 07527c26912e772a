// Package script is a model whose replies are read from a file, and the
// recorder that writes such files.
//
// A script has one JSON object a line, and each request takes the next one. The
// whole file is checked when it is loaded. A run that leaves the script, or
// outlasts it, fails with the file's name and line.
package script

import (
	"bytes"
	"cmp"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	origin  = "script"
	example = `{"text":"…","calls":[{"name":"read_file","args":{"path":"go.mod"}}]}`
	// shownBytes is how much of an unexpected message an error quotes.
	shownBytes = 400
	maxBytes   = 256 << 20
)

type reply struct {
	Expect string     `json:"expect,omitempty"`
	Text   string     `json:"text,omitempty"`
	Calls  []call     `json:"calls,omitempty"`
	Stop   model.Stop `json:"stop,omitempty"`

	line int
}

type call struct {
	Name string `json:"name"`
	// Args is an object, or a string that holds what the model wrote for one.
	Args stdjson.RawMessage `json:"args,omitempty"`
}

// Script is a [model.Provider]. Concurrent requests take its replies in the
// order in which they arrive.
type Script struct {
	path    string
	replies []reply

	mu   sync.Mutex
	next int
}

// Load reads and checks the script at path.
func Load(path string) (*Script, error) {
	data, err := readFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the script: %w", err)
	}
	s := &Script{path: path}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		parsed, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w; a script has one reply a line, such as %s", path, i+1, err, example)
		}
		parsed.line = i + 1
		s.replies = append(s.replies, parsed)
	}
	if len(s.replies) == 0 {
		return nil, fmt.Errorf("the script %s is empty; write one reply a line, such as %s", path, example)
	}
	return s, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A pipe or a device has no size to ask for.
	if info, err := file.Stat(); err != nil || info.Size() <= maxBytes {
		if data, err := io.ReadAll(io.LimitReader(file, maxBytes+1)); len(data) <= maxBytes {
			return data, err
		}
	}
	return nil, fmt.Errorf("%s is larger than %d MiB; record a shorter run", path, maxBytes>>20)
}

// parse uses the standard decoder, whose errors say more to a file's author.
func parse(line []byte) (reply, error) {
	var r reply
	if line[0] != '{' {
		return r, errors.New("the line is not a JSON object")
	}
	decoder := stdjson.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&r); {
	case err != nil:
		return r, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	case decoder.InputOffset() < int64(len(line)):
		return r, errors.New("there is more after the reply")
	case slices.ContainsFunc(r.Calls, func(c call) bool { return c.Name == "" }):
		return r, errors.New(`a call has no "name"`)
	}
	r.Stop = cmp.Or(r.Stop, model.Finished)
	if !slices.Contains([]model.Stop{model.Finished, model.Truncated, model.Refused, model.Unreadable}, r.Stop) {
		return r, fmt.Errorf(`"stop" is %q, not finished, truncated, refused or unreadable`, r.Stop)
	}
	return r, nil
}

// Generate returns the script's next reply, which uses no tokens.
func (s *Script) Generate(ctx context.Context, req *model.Request) (*model.Reply, error) {
	if ctx.Err() != nil {
		return nil, &model.Error{Fault: model.Unavailable, Err: context.Cause(ctx)}
	}
	r, err := s.take(req.Messages)
	if err != nil {
		return nil, &model.Error{Fault: model.Rejected, Err: err}
	}
	message := &model.Message{Role: model.Assistant, Origin: origin}
	if r.Text != "" {
		message.Blocks = append(message.Blocks, model.Block{Text: r.Text})
		if req.OnText != nil {
			req.OnText(r.Text)
		}
	}
	for i, c := range r.Calls {
		id := fmt.Sprintf("script_%d_%d", r.line, i+1)
		message.Blocks = append(message.Blocks, model.Block{Call: wire.NewCall(id, c.Name, c.Args)})
	}
	return &model.Reply{Message: message, Stop: r.Stop, Tokens: &streamio.Tokens{}}, nil
}

func (s *Script) take(messages []*model.Message) (reply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next > 0 && asksForConfirmation(messages) && !s.answersConfirmation() {
		return reply{Text: s.replies[s.next-1].Text, Stop: model.Finished}, nil
	}
	if s.next == len(s.replies) {
		return reply{}, fmt.Errorf("%s:%d: the script ends here, but the run needs a reply to %s; add a line, or record it again",
			s.path, s.replies[s.next-1].line, quote(newest(messages)))
	}
	r := s.replies[s.next]
	if r.Expect != "" && !strings.Contains(newest(messages), r.Expect) {
		return reply{}, fmt.Errorf("%s:%d: the run has left the script: expected %q in the newest message, which is %s",
			s.path, r.line, r.Expect, quote(newest(messages)))
	}
	s.next++
	return r, nil
}

func asksForConfirmation(messages []*model.Message) bool {
	return strings.Contains(newest(messages), "<blitz>"+model.ConfirmationQuestion)
}

// answersConfirmation reports whether the next line was written for the question
// whether the task is done. If not, the script stands by its answer, and the line
// is left for the next prompt.
func (s *Script) answersConfirmation() bool {
	if s.next == len(s.replies) {
		return false
	}
	next := s.replies[s.next]
	givesUp := slices.ContainsFunc(next.Calls, func(c call) bool { return c.Name == "give_up" })
	return givesUp || strings.Contains(next.Expect, model.ConfirmationQuestion)
}

// newest is all that the model has been told since its last reply.
func newest(messages []*model.Message) string {
	start := len(messages)
	for start > 0 && messages[start-1].Role == model.User {
		start--
	}
	var texts []string
	for _, message := range messages[start:] {
		for _, block := range message.Blocks {
			if block.Result != nil {
				texts = append(texts, block.Result.Output)
			} else if block.Text != "" {
				texts = append(texts, block.Text)
			}
		}
	}
	return strings.Join(texts, "\n")
}

func quote(text string) string {
	if len(text) > shownBytes {
		text = strings.ToValidUTF8(text[:shownBytes/2]+" … "+text[len(text)-shownBytes/2:], "")
	}
	return fmt.Sprintf("%q", text)
}
