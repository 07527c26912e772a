package repl

import (
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/streamio"
)

// timeToNotice is how long a new request ignores a bare Enter, which the user
// pressed for whatever was there before.
const timeToNotice = 300 * time.Millisecond

func requestID(request streamio.Event) string {
	if approval, ok := request.(*streamio.ApprovalRequest); ok {
		return approval.ID
	}
	return request.(*streamio.Question).ID
}

// askNext puts the oldest request to the user. It waits while they type, so
// that keys which were meant for a prompt never answer it.
func (r *repl) askNext() {
	if len(r.requests) == 0 || r.overlay != nil || r.input.Text() != "" {
		return
	}
	var p *picker
	switch request := r.requests[0].(type) {
	case *streamio.ApprovalRequest:
		p = r.askApproval(request)
		r.notify(request, "Approval is needed: "+textout.DescribeRequest(request))
	case *streamio.Question:
		p = r.askQuestion(request)
		r.notify(request, "A question waits")
	}
	p.request = requestID(r.requests[0])
	p.ready = time.Now().Add(timeToNotice)
	p.cancel = func() {
		r.requests = nil
		r.session.Send(&streamio.Interrupt{})
	}
	r.overlay = p
}

// askApproval shows the call whole: what is cut off cannot be judged.
func (r *repl) askApproval(request *streamio.ApprovalRequest) *picker {
	r.term.Print("")
	r.say(r.theme.warn, "? ", from(request)+request.Tool+": "+request.Reason)
	r.say(r.theme.strong, "  ", request.Detail)
	if request.Diff != "" {
		r.term.Print(r.theme.diff(request.Diff)...)
	} else if request.Tool != "run_shell_command" {
		r.say(r.theme.dim, "  ", string(request.Args))
	}
	decide := func(decision streamio.Decision, reason string) func() {
		return func() {
			r.closeRequest(request.ID)
			r.session.Send(&streamio.Approval{ID: request.ID, CallID: request.CallID, Decision: decision, Reason: reason})
		}
	}
	p := &picker{title: from(request) + "Allow it?", items: []item{{label: "Yes", choose: decide(streamio.Once, "")}}}
	if request.Rule != "" {
		// A rule that its row would cut off is shown whole.
		if width, _ := r.term.Size(); terminal.Width("  Session  allow "+request.Rule+" in this workspace") > min(width, 150) {
			r.say(r.theme.dim, "  ", "Session or Always would allow: "+request.Rule)
		}
		p.items = append(p.items,
			item{label: "Session", note: "allow " + request.Rule + " in this session", choose: decide(streamio.ForSession, "")},
			item{label: "Always", note: "allow " + request.Rule + " in this workspace", choose: decide(streamio.Always, "")})
	}
	p.items = append(p.items, item{label: "No", note: "or type what to do instead", choose: decide(streamio.Deny, "")})
	p.typed = func(text string) item {
		return item{label: "No, and say: " + text, choose: decide(streamio.Deny, text)}
	}
	return p
}

func (r *repl) askQuestion(question *streamio.Question) *picker {
	r.term.Print("")
	r.printMarkdown(&markdown{}, from(question)+question.Question)
	answer := func(answers ...string) {
		r.closeRequest(question.ID)
		r.say(r.theme.accent, "→ ", strings.Join(answers, "; "))
		r.session.Send(&streamio.Answer{ID: question.ID, Answer: answers})
	}
	p := &picker{title: from(question) + "Your answer:"}
	for _, option := range question.Options {
		p.items = append(p.items, item{label: option, choose: func() { answer(option) }})
	}
	p.typed = func(text string) item { return item{label: "Say: " + text, choose: func() { answer(text) }} }
	if question.MultiSelect {
		p.chooseMarked = answer
	}
	return p
}

func (r *repl) closeRequest(id string) {
	r.requests = slices.DeleteFunc(r.requests, func(request streamio.Event) bool { return requestID(request) == id })
	if p, ok := r.overlay.(*picker); ok && p.request == id {
		r.overlay = nil
	}
}

// skipRequest puts the request that is being asked behind the others.
func (r *repl) skipRequest() {
	if p, ok := r.overlay.(*picker); ok && p.request != "" && len(r.requests) > 1 {
		r.requests = append(r.requests[1:], r.requests[0])
		r.overlay = nil
	}
}
