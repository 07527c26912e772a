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
	fixed  bool
	orders orders
	// mayFollowUp says that, on Blitz's own pull request, the event can start a round of
	// work. If it does not, otherwise is the skip that applies, if any.
	mayFollowUp bool
	otherwise   error
	// followsUp says that this is such a round.
	followsUp bool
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
		asked, err := mention(e, o.Phrase)
		// Where the event has the description, that shows most pull requests not to be Blitz's.
		mayBeOwn := e.Title == "" || readMarker(e.Body) != nil
		if err != nil && e.Review && e.Before == "" && mayBeOwn && o.MaxRounds > 0 {
			return task{mayFollowUp: true, otherwise: err}, nil
		}
		return asked, err
	case PullUpdated:
		return task{mode: reviewing, mayFollowUp: e.Run != 0 && o.MaxRounds > 0}, nil
	case Labeled:
		if !holdsFold(e.Targets, o.Label) {
			return task{}, skipf("the label is not %q", o.Label)
		}
	case Assigned:
		if o.Assignee == "" || !holdsFold(e.Targets, o.Assignee) {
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

func holdsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(held string) bool { return strings.EqualFold(held, name) })
}

func mention(e Event, phrase string) (task, error) {
	switch {
	case !markup.Mentions(e.Text, phrase):
		return task{}, skipf("the text does not mention %s outside quotes and code", phrase)
	case markup.Mentions(e.Before, phrase):
		return task{}, skipf("the text mentioned %s before this edit", phrase)
	}
	var t task
	t.orders, t.request = readOrders(markup.Visible(e.Text), phrase)
	if e.IsPull && asksOnlyForReview(strings.ReplaceAll(strings.ToLower(t.request), strings.ToLower(phrase), " ")) {
		t.mode = reviewing
		t.orders.command = false
	}
	return t, nil
}

// asksOnlyForReview tells "review this, please" from "review this and fix it".
func asksOnlyForReview(text string) bool {
	words := strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) })
	filler := strings.Fields("review re please can could you this the it again pr mr pull merge request change changes thanks")
	return slices.Contains(words, "review") && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(filler, word) })
}
