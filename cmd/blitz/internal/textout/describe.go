package textout

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/streamio"
)

// DescribeCall names a call in one inert line, such as "edit sum.go".
func DescribeCall(call *streamio.ToolCall) string {
	detail := call.Detail
	if detail == "" && string(call.Args) != "{}" {
		detail = string(call.Args)
	}
	return Line(verb(call.Name) + " " + detail)
}

// DescribeRequest names the call that waits for approval, in one inert line.
func DescribeRequest(r *streamio.ApprovalRequest) string {
	return DescribeCall(&streamio.ToolCall{Name: r.Tool, Detail: r.Detail, Args: r.Args})
}

func verb(tool string) string {
	switch tool {
	case "run_shell_command":
		return "$"
	case "read_file", "write_file", "edit_file", "delete_file", "list_files":
		name, _, _ := strings.Cut(tool, "_")
		return name
	}
	return tool
}

// DescribeOutcome says in an inert line how a call ended, and whether it went
// well. A quick success needs no words.
func DescribeOutcome(r *streamio.ToolResult) (text string, ok bool) {
	var parts []string
	switch {
	case r.Denied:
		return "denied", false
	case r.ExitCode != nil && *r.ExitCode != 0:
		parts = append(parts, fmt.Sprintf("exit %d", *r.ExitCode))
	case r.IsError:
		first, _, _ := strings.Cut(strings.TrimSpace(r.Output), "\n")
		parts = append(parts, cmp.Or(Line(first), "failed"))
	default:
		ok = true
	}
	if took := time.Duration(r.DurationMS) * time.Millisecond; took >= time.Second {
		parts = append(parts, Elapsed(took))
	}
	return strings.Join(parts, ", "), ok
}

// DescribeTask is one inert line of the task list.
func DescribeTask(task streamio.Task) string {
	box := "[ ] "
	switch task.Status {
	case "in_progress":
		box = "[>] "
	case "done":
		box = "[x] "
	}
	return box + Line(task.Content)
}

// DescribeVerification is an inert line about one --verify command.
func DescribeVerification(v streamio.Verification) string {
	if v.ExitCode == 0 {
		return "verified: " + Line(v.Command)
	}
	return fmt.Sprintf("not verified: %s  (exit %d)", Line(v.Command), v.ExitCode)
}

// DescribeChangedChecks names, in inert text, the tests and check files that a turn changed.
func DescribeChangedChecks(files []string) string {
	return "changed tests or check files: " + Inert(strings.Join(files, ", "))
}

// describeDenial says in inert text what was refused and why, and on a further
// line what would allow it. That one is never cut, since people copy it.
func describeDenial(d streamio.Denial) string {
	text := "denied: " + Line(verb(d.Tool)+" "+d.Detail) + "  (" + Line(d.Reason) + ")"
	if d.Remedy != "" {
		text += "\nto allow it: " + Inert(d.Remedy)
	}
	return text
}

// DescribeResult is a turn's closing line: status, time, cost and changed files.
func DescribeResult(r *streamio.Result) string {
	parts := []string{
		string(r.Status),
		Elapsed(time.Duration(r.DurationMS) * time.Millisecond),
		spelling.Count(r.Usage.ModelCalls, "step"),
		Cost(r.CostUSD),
		describeFiles(r.FilesChanged),
	}
	if r.IsError && r.SessionID != "" {
		parts = append(parts, "session "+r.SessionID)
	}
	return strings.Join(parts, " · ")
}

func describeFiles(paths []string) string {
	const most = 8
	if len(paths) == 0 {
		return "no files changed"
	}
	var names []string
	for _, path := range paths {
		names = append(names, Line(path))
	}
	return spelling.Count(len(paths), "file") + " changed: " + prose.List(names, most)
}

// Cost writes an amount in USD, with the digits that a small one needs.
func Cost(usd *float64) string {
	switch {
	case usd == nil:
		return "cost unknown"
	case *usd > 0 && *usd < 0.0001:
		return "<$0.0001"
	case *usd > 0 && *usd < 0.1:
		return fmt.Sprintf("$%.4f", *usd)
	}
	return fmt.Sprintf("$%.2f", *usd)
}

// Elapsed writes a length of time as 4.2s, 3m07s or 1h02m.
func Elapsed(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Truncate(time.Second/10).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

// DescribeStep says in one line how a workflow's step ended.
func DescribeStep(step *streamio.WorkflowStep) string {
	text := fmt.Sprintf("step %d/%d %s: %s", step.Number, step.Steps, step.ID, step.Status)
	if step.Attempts > 1 {
		text += fmt.Sprintf(" after %d attempts", step.Attempts)
	}
	if step.Status == streamio.StepFailed {
		text += "  (" + step.Error + ")"
	}
	return Line(text)
}
