package runs

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// A Total sums the runs that have something in common.
type Total struct {
	// Key is what they have in common, such as a model's name.
	Key       string `json:"key"`
	Runs      int    `json:"runs"`
	Succeeded int    `json:"succeeded"`
	Failed    int    `json:"failed"`
	Waiting   int    `json:"waiting"`
	// CostUSD leaves out the Unpriced runs, whose cost is not known.
	CostUSD  float64 `json:"cost_usd"`
	Unpriced int     `json:"unpriced"`
}

func (t *Total) add(run *Run) {
	t.Runs++
	switch {
	case len(run.Waiting) > 0:
		t.Waiting++
	case run.Status == streamio.Success:
		t.Succeeded++
	case run.Failed():
		t.Failed++
	}
	if run.CostUSD == nil {
		t.Unpriced++
		return
	}
	// Prices have far fewer digits, so rounding only removes the noise of floats.
	t.CostUSD = math.Round((t.CostUSD+*run.CostUSD)*1e9) / 1e9
}

// Sum totals all of some runs.
func Sum(runs []*Run) (total Total) {
	for _, run := range runs {
		total.add(run)
	}
	return total
}

// Day is the local date on which the run began.
func (r *Run) Day() string { return r.Started.Local().Format(time.DateOnly) }

func (r *Run) key(field string) string {
	switch field {
	case "repository":
		return r.Repository
	case "model":
		return r.Model
	case "status":
		return string(r.Status)
	case "kind":
		return r.Kind
	}
	return r.Day()
}

// Totals sums runs by repository, model, status, kind or day. The latest day comes
// first, and of the others the dearest.
func Totals(runs []*Run, field string) []*Total {
	totals := []*Total{}
	byKey := map[string]*Total{}
	for _, run := range runs {
		key := run.key(field)
		if byKey[key] == nil {
			byKey[key] = &Total{Key: key}
			totals = append(totals, byKey[key])
		}
		byKey[key].add(run)
	}
	slices.SortFunc(totals, func(a, b *Total) int {
		if field == "day" {
			return strings.Compare(b.Key, a.Key)
		}
		return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), cmp.Compare(b.Runs, a.Runs), strings.Compare(a.Key, b.Key))
	})
	return totals
}
