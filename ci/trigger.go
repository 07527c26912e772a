package ci

import (
	"slices"
	"strings"
	"unicode"

	"github.com/blitz-runner/blitz/ci/internal/markup"
)

// A mode is what the agent may do.
type mode int

const (
	working   mode = iota // edit files and run commands
	answering             // read and reply
	reviewing             // read and hand in a review
)

// A task is what an event asks for.
type task struct {
	mode    mode
	request string
	// fixed says that the request is the pipeline's prompt, not the actor's words.
	fixed bool
}

// trigger finds the task in an event, or returns a skip. It calls nothing.
func trigger(e Event, o Options) (task, error) {
	switch {
	case e.Ignore != "":
		return task{}, skip(e.Ignore)
	case readMarker(e.Text) != nil:
		return task{}, skip("Blitz wrote the text itself")
	case o.Prompt != "":
		return task{request: o.Prompt, fixed: true}, nil
	}
	switch e.Kind {
	case Wrote:
		return mention(e, o.Phrase)
	case PullUpdated:
		return task{mode: reviewing}, nil
	case Labeled:
		if !strings.EqualFold(e.Target, o.Label) {
			return task{}, skipf("the label is not %q", o.Label)
		}
	case Assigned:
		if o.Assignee == "" || !strings.EqualFold(e.Target, o.Assignee) {
			return task{}, skip("the assignee is not the one that the assignee option names")
		}
	default:
		return task{}, skipf("the event %s needs a prompt", e.Name)
	}
	if e.IsPull {
		return task{mode: reviewing}, nil
	}
	return task{request: "Resolve this issue."}, nil
}

func mention(e Event, phrase string) (task, error) {
	switch {
	case !markup.Mentions(e.Text, phrase):
		return task{}, skipf("the text does not mention %s outside quotes and code", phrase)
	case markup.Mentions(e.Before, phrase):
		return task{}, skipf("the text mentioned %s before this edit", phrase)
	}
	t := task{request: markup.Visible(e.Text)}
	if e.IsPull && asksOnlyForReview(strings.ReplaceAll(strings.ToLower(t.request), strings.ToLower(phrase), " ")) {
		t.mode = reviewing
	}
	return t, nil
}

// asksOnlyForReview tells "review this, please" from "review this and fix it".
func asksOnlyForReview(text string) bool {
	words := strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) })
	filler := strings.Fields("review re please can could you this the it again pr mr pull merge request change changes thanks")
	return slices.Contains(words, "review") && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(filler, word) })
}
