// Package textout shows a run to a person: the answer on stdout and progress
// on stderr, as whole lines that read well in a CI log and on a terminal.
//
// Text from a model or a tool stays text. In progress it can neither drive a
// terminal nor become a CI runner's command. The answer gets the same care
// where a terminal or such a runner reads it, and is otherwise left exact.
package textout

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// Sink is the [streamio.Sink] of --output-format text.
type Sink struct {
	stdout, stderr io.Writer
	options        Options
	// now is the time of the latest event, so a log reads as it did live.
	start, now time.Time

	// said is the agent's latest text. Only what comes next tells whether it
	// was a remark or the answer.
	said    string
	running Calls
	tasks   []streamio.Task

	progress strings.Builder
	// transient says that the terminal's last line names a running call.
	transient bool
}

// New returns a sink whose clock starts now. [Detect] gives the options.
func New(stdout, stderr io.Writer, options Options) *Sink {
	return &Sink{stdout: stdout, stderr: stderr, options: options, start: time.Now()}
}

// Send shows one event. It fails only when the answer cannot be written:
// progress that nobody reads is no reason to stop the work.
func (s *Sink) Send(event streamio.Event) error {
	s.tick(event)
	switch e := event.(type) {
	case *streamio.Session:
		s.line(Dim, Line(fmt.Sprintf("blitz %s · %s · %s mode · sandbox %s", e.Version, e.Model, e.PermissionMode, e.Sandbox.Shell)))
	case *streamio.Text:
		if !e.Partial && e.Agent == "" {
			s.remark()
			s.said = e.Text
		}
	case *streamio.ToolCall:
		s.remark()
		s.running = append(s.running, e)
	case *streamio.ToolResult:
		s.toolResult(e)
	case *streamio.ApprovalRequest:
		s.timed(e, Yellow, "?", e.ID+": "+DescribeRequest(e))
	case *streamio.Question:
		s.timed(e, Yellow, "?", e.ID+": "+Line(e.Question))
	case *streamio.Tasks:
		for _, task := range e.Tasks {
			if !slices.Contains(s.tasks, task) {
				s.timed(e, Plain, " ", DescribeTask(task))
			}
		}
		s.tasks = slices.Clone(e.Tasks)
	case *streamio.WorkflowStep:
		s.workflowStep(e)
	case *streamio.Notice:
		s.timed(e, Yellow, "!", e.Text)
	case *streamio.Error:
		s.timed(e, Red, "!", e.Message)
	case *streamio.Result:
		return s.result(e)
	}
	s.flush()
	return nil
}

func (s *Sink) tick(event streamio.Event) {
	var err error
	if s.now, err = time.Parse(time.RFC3339, event.Head().Time); err != nil {
		s.now = time.Now()
	}
	if s.now.Before(s.start) {
		s.start = s.now
	}
}

func (s *Sink) remark() {
	if text := strings.TrimSpace(s.said); text != "" {
		s.timed(&streamio.Text{}, Plain, " ", text)
	}
	s.said = ""
}

func (s *Sink) toolResult(result *streamio.ToolResult) {
	call := s.running.End(result)
	outcome, ok := DescribeOutcome(result)
	if ok && call.Name == "todo" {
		return // The list itself is shown.
	}
	text := DescribeCall(call)
	if outcome != "" {
		text += "  (" + outcome + ")"
	}
	style, mark := verdict(ok)
	s.timed(result, style, mark, text)
}

func (s *Sink) workflowStep(step *streamio.WorkflowStep) {
	if step.Number < step.Steps {
		s.remark()
	}
	style, mark := verdict(step.Status == streamio.StepSucceeded)
	if step.Status == streamio.StepSkipped {
		style = Dim
		mark = "-"
	}
	s.timed(step, style, mark, DescribeStep(step))
}

func (s *Sink) result(r *streamio.Result) error {
	answer := r.Result
	// A turn that was cut short has only remarks, and an answer that misses
	// the schema must not reach a program that waits for one that meets it.
	if r.Status == streamio.InvalidOutput || r.IsError && s.said == "" {
		answer = ""
		s.remark()
	}
	s.said = ""
	s.running = nil
	s.flush()
	err := s.answer(answer, r.StructuredResult)
	s.closing(r)
	s.flush()
	return err
}

func (s *Sink) answer(text string, structured []byte) error {
	switch {
	case len(structured) > 0 && (s.options.Terminal || s.options.CILog):
		text = inertJSON(string(structured))
	case len(structured) > 0:
		text = string(structured)
	case text == "":
		return nil
	default:
		if s.options.Terminal {
			text = Inert(text)
		}
		if s.options.CILog {
			text = Defuse(text)
		}
	}
	if _, err := io.WriteString(s.stdout, strings.TrimSuffix(text, "\n")+"\n"); err != nil {
		return fmt.Errorf("writing the answer: %w", err)
	}
	return nil
}

func (s *Sink) closing(r *streamio.Result) {
	if r.Turn == 0 {
		s.line(Red, "blitz: "+Inert(r.Error))
		return
	}
	for _, v := range r.Verified {
		style, mark := verdict(v.ExitCode == 0)
		s.line(style, mark+" "+DescribeVerification(v))
		if v.ExitCode != 0 && v.Output != "" {
			s.line(Dim, "    "+indent(Inert(strings.TrimRight(v.Output, "\n")), 4))
		}
	}
	if len(r.ChecksChanged) > 0 {
		s.line(Yellow, "! "+indent(DescribeChangedChecks(r.ChecksChanged), 2))
	}
	var shown []string
	for _, denial := range r.Denials {
		if text := describeDenial(denial); !slices.Contains(shown, text) {
			shown = append(shown, text)
			s.line(Yellow, "! "+indent(text, 2))
		}
	}
	style, mark := verdict(!r.IsError)
	if r.Error != "" {
		s.line(style, mark+" "+indent(Inert(r.Error), 2))
	}
	s.line(style, mark+" "+DescribeResult(r))
}

func verdict(ok bool) (style Style, mark string) {
	if ok {
		return Green, "✓"
	}
	return Red, "✗"
}

// timed adds progress under the elapsed time and a one-character mark.
func (s *Sink) timed(e streamio.Event, style Style, mark, text string) {
	if agent := e.Head().Agent; agent != "" {
		text = "  " + Line(agent) + ": " + text
	}
	text = Defuse(indent(Inert(strings.TrimRight(text, "\n")), len("1234567 x ")))
	fmt.Fprintf(&s.progress, "%s %s %s\n", s.paint(Dim, s.clock()), s.paint(style, mark), text)
}

// line adds progress that is already inert.
func (s *Sink) line(style Style, text string) {
	s.progress.WriteString(s.paint(style, Defuse(text)) + "\n")
}

func (s *Sink) clock() string { return fmt.Sprintf("%7s", Elapsed(s.now.Sub(s.start))) }

func (s *Sink) paint(style Style, text string) string {
	if !s.options.Colour {
		return text
	}
	return style.Paint(text)
}

// flush writes the gathered progress at once. On a terminal it ends with the
// call that is running, on a line that the next flush replaces.
func (s *Sink) flush() {
	text := s.progress.String()
	s.progress.Reset()
	if s.transient {
		text = "\r\x1b[K" + text
	}
	if s.transient = s.options.Live && len(s.running) > 0; s.transient {
		// With wrapping off, a long line stays one row, which can be erased.
		running := s.clock() + " … " + Defuse(DescribeCall(s.running[0]))
		text += "\x1b[?7l" + s.paint(Dim, running) + "\x1b[?7h"
	}
	if text != "" {
		_, _ = io.WriteString(s.stderr, text)
	}
}

func indent(text string, width int) string {
	return strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", width))
}
