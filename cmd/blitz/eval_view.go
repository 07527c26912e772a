package main

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/ci/eval"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner/kit/prose"
)

// An evalView shows the search for tasks, and then their batch.
type evalView struct{ *batchView }

func (v evalView) Tried(commit eval.Commit, number, total int) {
	outcome := "a task"
	if commit.Reason != "" {
		outcome = "skipped: " + commit.Reason
	}
	line := fmt.Sprintf("Commit %d of %d, %.12s %q: %s", number, total, commit.Commit, prose.Clip(commit.Subject, 60), outcome)
	fmt.Fprintln(v.out, inert(fmt.Sprintf("%.1000s", prose.OneLine(line))))
}

// clear takes the bar away. A batch's last line would count a verdict as a failure.
func (v evalView) clear() {
	if v.live {
		fmt.Fprint(v.out, "\r\x1b[K")
	}
}

func printEvalReport(p *process, report *eval.Report) error {
	err := p.printTable(func(table io.Writer) {
		fmt.Fprintln(table, "MODEL\tSOLVED\tSHARE\t95% INTERVAL\tCOST\tCOST/SOLVED\tTIME/SOLVED")
		for _, score := range report.Models {
			share := "-\t-"
			if score.Share != nil {
				share = fmt.Sprintf("%.0f%%\t%.0f%% to %.0f%%", 100**score.Share, 100*score.Interval[0], 100*score.Interval[1])
			}
			each := "-\t-"
			if score.Solved > 0 {
				each = textout.Cost(score.CostPerSolvedUSD) + "\t" + textout.Elapsed(time.Duration(*score.SecondsPerSolved*float64(time.Second)))
			}
			fmt.Fprintf(table, "%s\t%d of %d\t%s\t%s\t%s\n", textout.Line(score.Model), score.Solved, score.Solved+score.Unsolved, share, textout.Cost(score.CostUSD), each)
		}
	})
	if err != nil {
		return err
	}
	for _, score := range report.Models {
		for _, caveat := range caveatsOf(score) {
			if err := p.sayLine("%s: %s", score.Model, caveat); err != nil {
				return err
			}
		}
	}
	return nil
}

// caveatsOf says what a row of the table hides.
func caveatsOf(score eval.Score) (caveats []string) {
	if score.Capped > 0 {
		caveats = append(caveats, fmt.Sprintf("%d of the unsolved ran into a limit on one attempt's cost, time or steps.", score.Capped))
	}
	if first := slices.IndexFunc(score.Attempts, func(outcome eval.Outcome) bool { return !outcome.Judged }); first >= 0 {
		caveats = append(caveats, fmt.Sprintf("%d of %d tasks are not counted; with --output, a second run attempts only those. The first: %s",
			score.Unjudged, score.Tasks, prose.Clip(prose.OneLine(score.Attempts[first].Error), 300)))
	}
	return caveats
}
