package repl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/repl/terminal"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/streamio"
)

// A turn is what is shown live of the one that runs.
type turn struct {
	running bool
	started time.Time
	costUSD float64
	calls   textout.Calls
	tasks   []streamio.Task
	// streamed is the text that has come in deltas, and printed how much of it
	// has left the live rows.
	streamed []byte
	printed  int
	markdown markdown
}

// show draws one event.
func (r *repl) show(event streamio.Event) {
	if head := event.Head(); head.Turn > r.lastTurn && !r.turn.running {
		if !r.busy() {
			r.turn.started = timeOf(event)
		}
		r.turn.running = true
	}
	switch e := event.(type) {
	case *streamio.Session:
		r.status.SessionID = e.SessionID
		r.status.Cwd = e.Cwd
		r.status.Model = e.Model
		r.status.Mode = e.PermissionMode
		r.firstMode = cmp.Or(r.firstMode, e.PermissionMode)
		r.say(r.theme.dim, "", fmt.Sprintf("blitz %s · sandbox %s · %s", e.Version, e.Sandbox.Shell, e.Cwd))
		r.term.Print("")
	case *streamio.Text:
		r.showText(e)
	case *streamio.ToolCall:
		r.turn.calls = append(r.turn.calls, e)
	case *streamio.ToolResult:
		r.showCall(e)
	case *streamio.ApprovalRequest, *streamio.Question:
		r.requests = append(r.requests, e)
	case *streamio.RequestClosed:
		r.closeRequest(e.ID)
	case *streamio.Usage:
		if e.CostUSD != nil && r.busy() {
			r.turn.costUSD += *e.CostUSD
		}
	case *streamio.Tasks:
		if e.Agent == "" {
			r.turn.tasks = e.Tasks
		}
	case *streamio.WorkflowStep:
		r.say(r.theme.dim, "» ", textout.DescribeStep(e))
	case *streamio.Notice:
		r.say(r.theme.warn, "! ", from(e)+e.Text)
	case *streamio.Error:
		r.say(r.theme.bad, "✗ ", e.Message)
	case *streamio.CommandResult:
		if reply := r.replies[e.ID]; reply != nil {
			delete(r.replies, e.ID)
			delete(r.awaited, e.ID)
			reply(e)
		}
	case *streamio.Result:
		r.showResult(e)
	}
}

func timeOf(event streamio.Event) time.Time {
	at, _ := time.Parse(time.RFC3339, event.Head().Time) // Every line has one.
	return at
}

// from labels what a sub-agent does.
func from(event streamio.Event) string {
	if agent := event.Head().Agent; agent != "" {
		return "[" + textout.Line(agent) + "] "
	}
	return ""
}

// say prints any text, inert and wrapped, behind a mark.
func (r *repl) say(paint func(string) string, mark, text string) {
	width, _ := r.term.Size()
	hang := terminal.Width(mark)
	for line := range strings.SplitSeq(textout.Inert(strings.TrimRight(text, "\n")), "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " "))
		r.term.Print(terminal.Wrap(paint(mark+line), width, hang+indent)...)
		mark = strings.Repeat(" ", hang)
	}
}

func (r *repl) showText(text *streamio.Text) {
	switch {
	case text.Agent != "":
		// The main agent hears a sub-agent's report, and says what matters of it.
	case text.Partial:
		r.stream(text.Text)
	case text.Cut:
		r.endAnswer()
		r.say(r.theme.dim, "", "(The reply broke off.)")
	default:
		rest, continues := strings.CutPrefix(text.Text, string(r.turn.streamed))
		if !continues && strings.TrimSpace(text.Text) == strings.TrimSpace(string(r.turn.streamed)) {
			rest = ""
		} else if !continues {
			r.endAnswer()
		}
		r.stream(rest)
		r.endAnswer()
	}
}

// stream prints each line of an answer as it becomes whole.
func (r *repl) stream(delta string) {
	t := &r.turn
	t.streamed = append(t.streamed, delta...)
	if end := strings.LastIndexByte(delta, '\n'); end >= 0 {
		end += len(t.streamed) - len(delta)
		r.printMarkdown(&t.markdown, string(t.streamed[t.printed:end]))
		t.printed = end + 1
	}
}

func (r *repl) endAnswer() {
	t := &r.turn
	if t.printed < len(t.streamed) {
		r.printMarkdown(&t.markdown, string(t.streamed[t.printed:]))
	}
	t.streamed = nil
	t.printed = 0
	t.markdown = markdown{}
}

func (r *repl) printMarkdown(m *markdown, text string) {
	width, _ := r.term.Size()
	for line := range strings.SplitSeq(text, "\n") {
		r.term.Print(m.render(line, r.theme, width)...)
	}
}

func (r *repl) showCall(result *streamio.ToolResult) {
	call := r.turn.calls.End(result)
	if call.Name == "exit_plan_mode" {
		r.refresh()
	}
	outcome, ok := textout.DescribeOutcome(result)
	if ok && slices.Contains([]string{"todo", "ask_user_question", "exit_plan_mode"}, call.Name) {
		return // Each has been shown in its own way.
	}
	mark := r.theme.good("✓ ")
	if !ok {
		mark = r.theme.bad("✗ ")
	}
	width, _ := r.term.Size()
	if outcome != "" {
		outcome = terminal.Clip("  ("+outcome+")", width*2/3)
	}
	r.term.Print(mark + r.theme.dim(terminal.Clip(from(result)+textout.DescribeCall(call), width-2-terminal.Width(outcome))+outcome))
}

func (r *repl) showResult(result *streamio.Result) {
	r.endAnswer()
	for _, id := range append(slices.Clone(result.Steered), result.ID) {
		delete(r.awaited, id)
	}
	for len(r.requests) > 0 {
		r.closeRequest(requestID(r.requests[0]))
	}
	r.term.Print("")
	for _, task := range r.turn.tasks {
		box, content, _ := strings.Cut(textout.DescribeTask(task), "] ")
		r.say(r.theme.dim, box+"] ", content)
	}
	r.turn = turn{started: time.Now()}
	r.lastTurn = max(r.lastTurn, result.Turn)
	if result.Result != "" {
		r.answers = append(r.answers, result.Result)
	}
	for _, v := range result.Verified {
		r.say(r.theme.dim, "", textout.DescribeVerification(v))
	}
	if len(result.ChecksChanged) > 0 {
		r.say(r.theme.dim, "", textout.DescribeChangedChecks(result.ChecksChanged))
	}
	if result.Error != "" && (result.Status != streamio.Interrupted || r.ctx.Err() != nil || r.Attached) {
		r.say(r.theme.bad, "✗ ", result.Error)
	}
	if result.Turn > 0 {
		// The session's id is for those who cannot just type on.
		shown := *result
		shown.SessionID = ""
		r.status.Turns = cmp.Or(r.status.Turns, 1)
		r.say(r.theme.dim, "─ ", textout.DescribeResult(&shown))
		r.term.Print("")
	}
	if time.Duration(result.DurationMS)*time.Millisecond >= r.NotifyAfter {
		r.notify(result, "The turn has ended: "+string(result.Status))
	}
	r.refresh()
}

func (r *repl) showCommand(result *streamio.CommandResult) {
	if result.IsError {
		r.say(r.theme.bad, "✗ ", result.Text)
	} else {
		r.say(plain, "", result.Text)
	}
	r.term.Print("")
}
