package worker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/streamio"
)

// The most that a digest's text names. Its runs are all there.
const (
	maxCauses       = 5
	maxNamed        = 5
	maxCauseLength  = 200
	maxReasonLength = 2000
)

// A digest is the news of one or more runs that failed.
type digest struct {
	// Text is one line, which chat services show.
	Text string `json:"text"`
	// Run is the whole record, if there is only one.
	*Run
	Runs []failure `json:"runs"`
}

// A failure is what a digest has of each record.
type failure struct {
	Worker string          `json:"worker"`
	Dir    string          `json:"dir"`
	Number int             `json:"run"`
	Status streamio.Status `json:"status"`
	Reason string          `json:"reason"`
}

func newDigest(runs []*Run) digest {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b *Run) int {
		return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.Number, b.Number))
	})
	var d digest
	for _, run := range runs {
		d.Runs = append(d.Runs, failure{run.Worker, run.Dir, run.Number, run.Status, prose.Clip(run.Reason, maxReasonLength)})
	}
	if run := runs[0]; len(runs) == 1 {
		d.Run = run
		d.Text = harmless(fmt.Sprintf("Blitz worker %s in %s: run %d ended as %s.", run.Worker, run.Dir, run.Number, outcome(run)))
		return d
	}
	text := fmt.Sprintf("%d Blitz worker runs failed.", len(runs))
	groups := byCause(runs)
	for _, group := range groups[:min(len(groups), maxCauses)] {
		var names []string
		for _, run := range group[:min(len(group), maxNamed)] {
			names = append(names, run.Worker+" in "+run.Dir)
		}
		if more := len(group) - len(names); more > 0 {
			names = append(names, fmt.Sprintf("and %d more", more))
		}
		text += fmt.Sprintf(" %d ended as %s: %s.", len(group), outcome(group[0]), strings.Join(names, ", "))
	}
	if more := len(groups) - maxCauses; more > 0 {
		text += fmt.Sprintf(" Other causes: %d.", more)
	}
	d.Text = harmless(text)
	return d
}

// outcome is a run's status with its cause, unless that may be in a model's words.
func outcome(run *Run) string {
	own := []streamio.Status{streamio.Failed, streamio.UsageError, streamio.MaxCost, streamio.MaxTurns, streamio.Timeout, streamio.Interrupted, Died}
	cause, _, _ := strings.Cut(run.Reason, "\n")
	if !slices.Contains(own, run.Status) && !run.refused || cause == "" {
		return string(run.Status)
	}
	return fmt.Sprintf("%s (%s)", run.Status, prose.Clip(cause, maxCauseLength))
}

// byCause groups the runs that failed alike, the commonest cause first.
func byCause(runs []*Run) (groups [][]*Run) {
	index := map[string]int{}
	for _, run := range runs {
		// Paths, amounts and the ids of requests differ between runs that have one cause.
		words := slices.DeleteFunc(strings.Fields(outcome(run)), func(word string) bool {
			isStatusCode := len(strings.Trim(word, "():,")) == len("401")
			return strings.ContainsAny(word, `/\0123456789`) && !isStatusCode
		})
		key := strings.Join(words, " ")
		if _, seen := index[key]; !seen {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], run)
	}
	slices.SortStableFunc(groups, func(a, b []*Run) int { return len(b) - len(a) })
	return groups
}

// harmless keeps a chat service from finding a mention or a disguised link in text.
func harmless(text string) string {
	return prose.OneLine(strings.NewReplacer("@", "@\u200b", "<", "‹", ">", "›", "](", "] (").Replace(text))
}
