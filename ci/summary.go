package ci

import (
	"fmt"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/streamio"
)

// The most of each part of the final comment.
const (
	maxReply       = 24_000
	maxInlinePatch = 16_000
	maxListed      = 15
)

// summary is the final comment. Text is masked before it is cut or escaped,
// since either could hide a secret from the masker.
func (j *job) summary(failure error) string {
	var parts []string
	add := func(text string) {
		if text = strings.Trim(text, "\n"); text != "" {
			parts = append(parts, text)
		}
	}
	add("**" + j.headline(failure) + "**")
	if advice := j.adviceAtLimit(failure); advice != "" {
		add(advice)
	} else if failure != nil {
		add(markup.Fence("", markup.Cut(j.masker.Mask(failure.Error()), 3000)))
	}
	add(j.reply())
	add(j.listFindings())
	add(list("Changed", j.Files, showPath))
	add(j.verification())
	if j.Result != nil {
		add(listChangedChecks(j.Result.ChecksChanged))
	}
	add(j.patchOffer())
	add(strings.Join(append(j.Notes, j.notes...), " "))
	var footer []string
	if r := j.Result; r != nil {
		add(list("Denied", r.Denials, func(d streamio.Denial) string {
			return markup.Code(markup.Cut(d.Tool+" "+d.Detail, 120)) + ": " + markup.Line(d.Reason, 120)
		}))
		footer = append(footer, j.spending(), (time.Duration(r.DurationMS) * time.Millisecond).Round(time.Second).String())
	}
	add(strings.Join(append(footer, "[Run]("+j.site.RunURL+")"), " · "))
	return strings.Join(parts, "\n\n") + "\n"
}

// adviceAtLimit takes the place of an error whose remedy is an option of the pipeline,
// which whoever reads the thread cannot set. The job's log has the error.
func (j *job) adviceAtLimit(failure error) string {
	limits := map[streamio.Status]string{streamio.MaxCost: "cost", streamio.MaxTurns: "steps", streamio.Timeout: "time"}
	limit := limits[streamio.NewResult(failure).Status]
	switch {
	case limit == "" || j.thread == nil || j.Result == nil:
		return ""
	case j.PullURL != "":
		return fmt.Sprintf("It reached its limit on %s. To have it go on, write %s in the draft.", limit, markup.Code(j.Phrase+" continue"))
	case len(j.Files) == 0:
		return fmt.Sprintf("It reached its limit on %s before it had changed anything. Ask for a smaller part.", limit)
	}
	return ""
}

func (j *job) headline(failure error) string {
	text := "Blitz finished."
	if failure != nil {
		text = fmt.Sprintf("Blitz did not finish (`%s`).", streamio.NewResult(failure).Status)
	} else if j.inbox.Report() != nil {
		text = fmt.Sprintf("Blitz reviewed %.7s: it %s.", j.commit, strings.ReplaceAll(j.verdict(), "_", " "))
	}
	switch {
	case j.DryRun:
		text += " This was a dry run, and nothing was published."
	case j.PullURL != "" && failure != nil:
		text += fmt.Sprintf(" Its work is in [a draft %s](%s).", j.site.PullNoun, j.PullURL)
	case j.PullURL != "":
		text += fmt.Sprintf(" Its change is in [this %s](%s).", j.site.PullNoun, j.PullURL)
	case j.Published.Branch != "":
		text += " It pushed to " + markup.Code(j.Published.Branch) + "."
	case j.task.mode == working && failure == nil && len(j.Files) == 0:
		text += " It changed nothing."
	}
	if j.Published.Commit != "" {
		text += " The commit is " + j.site.commitLink(j.Published.Commit) + "."
	}
	if j.merged != "" && j.Published.Commit != "" {
		text += " It merges " + j.site.commitLink(j.merged) + "."
	}
	return text
}

func (j *job) reply() string {
	switch report := j.inbox.Report(); {
	case j.Result == nil:
		return ""
	case report != nil && j.task.mode == reviewing:
		return bounded(j.masker.Mask(report.Summary))
	case j.Result.StructuredResult != nil:
		return markup.Fence("json", markup.Cut(string(j.Result.StructuredResult), maxReply/2))
	}
	return bounded(j.Result.Result)
}

// bounded makes text inert within maxReply bytes, however much escaping adds.
func bounded(text string) string {
	for limit := maxReply - 100; ; limit /= 2 {
		inert := markup.Inert(markup.Cut(text, limit))
		if limit < len(text) {
			inert += "\n\n(The rest is in the run's log.)"
		}
		if len(inert) <= maxReply {
			return inert
		}
	}
}

func (j *job) listFindings() string {
	line := func(f openFinding) string {
		return fmt.Sprintf("%s: %s %s", f.Severity, j.site.fileLink(f.Commit, f.Path, f.Line), markup.Line(f.Title, 120))
	}
	if j.task.mode == reviewing {
		return list("Open findings", j.openFindings(), line) + "\n" + list("Fixed", j.fixed, line)
	}
	return list("Findings", j.Findings, func(f review.Finding) string {
		return line(openFinding{Severity: f.Severity, Title: f.Title, Path: f.Path, Line: f.Line, Commit: j.commit})
	})
}

func showPath(path string) string { return markup.Code(markup.Cut(path, 200)) }

// patchOffer shows a change that reached no branch.
func (j *job) patchOffer() string {
	if j.Patch == "" || j.Published.Branch != "" {
		return ""
	}
	patch := j.PatchText
	if fenced := markup.Fence("diff", patch); patch != "" && len(fenced) <= maxInlinePatch && fitsComment(patch) && strings.Contains(fenced, patch) {
		return "<details><summary>The patch, for git apply</summary>\n\n" + fenced + "\n</details>"
	}
	return "The change is kept as `blitz.patch`: see the run's artifacts, or the job's `patch` output."
}

// fitsComment reports whether a page would give the text back byte for byte.
func fitsComment(text string) bool {
	return !strings.ContainsAny(text, "\r\x00\ufffd")
}

func listChangedChecks(files []string) string {
	return list("Existing tests or check files that were changed or deleted", files, showPath)
}

func list[T any](title string, items []T, line func(T) string) string {
	if len(items) == 0 {
		return ""
	}
	text := title + ":\n"
	for _, item := range items[:min(len(items), maxListed)] {
		text += "- " + line(item) + "\n"
	}
	if len(items) > maxListed {
		text += fmt.Sprintf("- and %d more\n", len(items)-maxListed)
	}
	return text
}
