// Package review is a code review apart from any forge: the instructions, the
// tool through which the agent hands in its findings, and the diff that they
// are placed in.
package review

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/bundled"
	"github.com/blitz-runner/blitz/streamio"
)

// Prompt asks for a review. The diff goes beside it.
func Prompt() string {
	return "Review this change. " + bundled.ReviewCriteria() + " Finish by calling submit_review once, even if you found nothing."
}

// Severity says how much a finding matters.
type Severity string

// The severities, from the least.
const (
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

// Rank orders severities, from 0 for Low. It is -1 for any other word.
func (s Severity) Rank() int { return slices.Index([]Severity{Low, Medium, High, Critical}, s) }

// A Finding is one fault, at a line or a range of lines.
type Finding struct {
	// Path is relative to the repository's root.
	Path string `json:"path"`
	// Line is the last line of the range. StartLine is the first, or 0 for one line.
	Line      int `json:"line"`
	StartLine int `json:"start_line,omitempty"`
	// Removed says that the lines are numbered as in the file before the change.
	Removed  bool     `json:"removed,omitempty"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
	Body     string   `json:"body"`
	// Suggestion replaces the lines. An empty one deletes them.
	Suggestion *string `json:"suggestion,omitempty"`
}

// NeedsWork is the verdict on a change that should not be merged as it is.
const NeedsWork = "needs_work"

// A Report is a whole review.
type Report struct {
	// Verdict is "looks_good" or "needs_work".
	Verdict  string    `json:"verdict"`
	Summary  string    `json:"summary"`
	Findings []Finding `json:"findings"`
	// Fixed are the ids of earlier findings that no longer hold.
	Fixed []string `json:"fixed,omitempty"`
	// Unread are the files whose diff the agent had not read when it gave the verdict.
	Unread []string `json:"-"`
}

// Gate fails a review whose gravest finding, which is "" if it has none, reaches a
// threshold. option is the threshold's name, for the error.
func Gate(verdict string, gravest, threshold Severity, option string) error {
	if verdict == NeedsWork && gravest == "" {
		return streamio.Fail(streamio.Failed, "the verdict is that the change needs work, and no finding shows that this is below %s %s", option, threshold)
	}
	if gravest.Rank() >= threshold.Rank() {
		return streamio.Fail(streamio.Failed, "the review has a finding of %s severity, and %s is %s", gravest, option, threshold)
	}
	return nil
}

const reportSchema = `{"type":"object","required":["verdict","summary","findings"],"properties":{` +
	`"verdict":{"type":"string","enum":["looks_good","needs_work"]},"summary":{"type":"string"},"fixed":{"type":"array","items":{"type":"string"}},` +
	`"findings":{"type":"array","maxItems":50,"items":{"type":"object","required":["path","line","severity","title","body"],"properties":{` +
	`"path":{"type":"string"},"line":{"type":"integer","minimum":1,"description":"in the new file; the last line of a range"},` +
	`"start_line":{"type":"integer"},"removed":{"type":"boolean","description":"the lines were removed, and are numbered as in the old file"},` +
	`"severity":{"type":"string","enum":["low","medium","high","critical"]},"title":{"type":"string"},"body":{"type":"string"},` +
	`"suggestion":{"type":"string","description":"exact code to replace the lines with"}}}}}}`

// An Inbox receives the agent's review. The zero value is ready.
type Inbox struct {
	// Reading, if set, is the diff that the agent must read. Found are Blitz's own
	// findings, which join the agent's. Set both before the agent starts.
	Reading *Reading
	Found   []Finding
	// Earlier are the ids of the findings that earlier reviews left open.
	Earlier []string

	report atomic.Pointer[Report]
}

// Report returns the last review that was handed in, gravest finding first, or
// nil. A review without a report has no verdict, and has failed.
func (in *Inbox) Report() *Report { return in.report.Load() }

// Tool returns submit_review.
func (in *Inbox) Tool() tool.Tool {
	return tool.New("submit_review", "Hand in your review. A later call replaces an earlier one.", reportSchema,
		func(report Report) (*tool.Action, error) {
			for _, id := range report.Fixed {
				if !slices.Contains(in.Earlier, id) {
					return nil, fmt.Errorf("fixed has %.40q, which is not the id of an open finding", id)
				}
			}
			for i := range report.Findings {
				f := &report.Findings[i]
				if f.StartLine > f.Line {
					return nil, fmt.Errorf("finding %d starts at line %d and ends at %d; line is the last of the range", i+1, f.StartLine, f.Line)
				}
				f.Path = path.Clean(f.Path)
				if f.StartLine == f.Line || f.StartLine < 0 {
					f.StartLine = 0
				}
			}
			report.Findings = append(report.Findings, in.Found...)
			if slices.ContainsFunc(in.Found, func(f Finding) bool { return f.Severity == High }) {
				report.Verdict = NeedsWork
			}
			slices.SortStableFunc(report.Findings, func(a, b Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
			return &tool.Action{Detail: report.Verdict, Run: func(context.Context) (tool.Result, error) {
				// Even a review of a part is kept, in case no other follows.
				report.Unread = in.Reading.Unread()
				in.report.Store(&report)
				if unread := report.Unread; len(unread) > 0 {
					return tool.Result{}, fmt.Errorf("the review is incomplete, since you have not read all of the diff of %s; "+
						"call read_diff with no path until nothing is left, then submit the whole review again", someOf(unread))
				}
				return tool.Result{Output: "The review is recorded."}, nil
			}}, nil
		}).AsInert()
}
