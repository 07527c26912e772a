package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/ci/batch"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	barWidth = 20
	// noticeEvery keeps a notice that every task gives from filling the log.
	noticeEvery = 30 * time.Second
)

// A batchView shows a batch's progress: a line for each task or, on a terminal,
// a bar and a line for each failure.
type batchView struct {
	out  io.Writer
	live bool

	began    time.Time
	progress batch.Progress
	noticed  map[string]time.Time
}

func newBatchView(out io.Writer, live bool) *batchView {
	return &batchView{out: out, live: live, noticed: map[string]time.Time{}}
}

func (v *batchView) Begin(p batch.Progress) {
	v.began = time.Now()
	v.progress = p
	line := fmt.Sprintf("Tasks to run: %d.", p.Due)
	if p.Skipped > 0 {
		line += fmt.Sprintf(" Done in an earlier run: %d.", p.Skipped)
	}
	if p.Isolated > 0 {
		line += fmt.Sprintf(" In a worktree of HEAD, without uncommitted changes: %d.", p.Isolated)
	}
	v.show(line)
}

func (v *batchView) Notice(id string, notice *streamio.Notice) {
	if notice.Code != "verify" && time.Since(v.noticed[notice.Code]) > noticeEvery {
		v.noticed[notice.Code] = time.Now()
		v.show(fmt.Sprintf("blitz: %.60s: %s", id, notice.Text))
	}
}

func (v *batchView) Result(result *streamio.Result, p batch.Progress) {
	unstarted := p.NotStarted > v.progress.NotStarted
	v.progress = p
	line := fmt.Sprintf("[%d/%d] %.60s: %s", p.Ended(), p.Due, result.ID, textout.DescribeResult(result))
	if result.PullRequestURL != "" {
		line += " · " + result.PullRequestURL
	}
	switch {
	case unstarted && p.NotStarted > 1: // The first has said why.
	case result.IsError:
		v.show(line + ": " + result.Error)
	case v.live:
		v.show("")
	default:
		v.show(line + " (" + v.outlook() + ")")
	}
	if result.Kept != "" { // Unlike a notice, this is shown for every task.
		v.show(fmt.Sprintf("blitz: %.60s: work that no patch holds is in %s", result.ID, result.Kept))
	}
}

// end closes the view of a batch that began.
func (v *batchView) end(p batch.Progress) {
	if v.began.IsZero() {
		return
	}
	if v.live {
		fmt.Fprint(v.out, "\r\x1b[K")
	}
	fmt.Fprintf(v.out, "%d succeeded, %d failed, %d not started, %d skipped · %s · %s\n",
		p.Succeeded, p.Failed, p.NotStarted, p.Skipped, v.spend(), textout.Elapsed(time.Since(v.began)))
}

// show writes a line, if there is one, above the bar.
func (v *batchView) show(line string) {
	if line != "" {
		// An error's remedy is at its end, so the line is cut only far past a screen's width.
		line = inert(fmt.Sprintf("%.1000s", prose.OneLine(line))) + "\n"
	}
	if p := v.progress; v.live {
		filled := barWidth * p.Ended() / max(p.Due, 1)
		line = fmt.Sprintf("\r\x1b[K%s[%s%s] %d/%d · %s", line, strings.Repeat("#", filled), strings.Repeat(" ", barWidth-filled), p.Ended(), p.Due, v.outlook())
	}
	fmt.Fprint(v.out, line)
}

func (v *batchView) spend() string {
	if v.progress.CapUSD > 0 {
		return textout.Cost(v.progress.SpentUSD) + " of " + textout.Cost(&v.progress.CapUSD)
	}
	return textout.Cost(v.progress.SpentUSD)
}

func (v *batchView) outlook() string {
	ended := v.progress.Ended()
	due := v.progress.Due
	if ended == 0 || ended == due {
		return v.spend()
	}
	left := time.Since(v.began) / time.Duration(ended) * time.Duration(due-ended)
	return v.spend() + " · about " + textout.Elapsed(left) + " left"
}
