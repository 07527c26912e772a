package report

import (
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// The fleet's page has at most this many runs or totals in a table, and days in its plot.
// A table of totals opens with its first few.
const maxRows, firstRows, maxDays = 500, 8, 60

type fleetPage struct {
	Total    runs.Total
	From, To time.Time
	// Repositories counts them.
	Repositories   int
	Waiting, Shown []row
	Causes         []*cause
	Days           []bar
	DearestDayUSD  float64
	Tables         []table
}

// A row is a run, with the short name of its repository.
type row struct {
	*runs.Run
	Where string
}

// A bar is a total, with its cost as a percentage of the dearest beside it.
type bar struct {
	*runs.Total
	Label   string
	Percent float64
}

// A cause is a status and an error that failed runs have in common.
type cause struct {
	Status streamio.Status
	Error  string
	Runs   int
	// Where names the first few of their repositories, and Elsewhere says that there are more.
	Where     []string
	Elsewhere bool
}

type table struct {
	Field       string
	First, Rest []bar
	// Cut counts the totals that are not shown.
	Cut int
}

// Fleet writes a page of runs, which come the latest first: what waits for an answer,
// why runs failed, the totals, and the latest runs.
func Fleet(w io.Writer, all []*runs.Run, masker *secret.Masker) error {
	page := &fleetPage{Total: runs.Sum(all)}
	repositories := runs.Totals(all, "repository")
	names := shortNames(repositories)
	page.Repositories = len(repositories)
	for _, run := range all {
		if len(run.Waiting) > 0 && len(page.Waiting) < maxRows {
			page.Waiting = append(page.Waiting, row{run, names[run.Repository]})
		}
		if len(page.Shown) < maxRows {
			page.Shown = append(page.Shown, row{run, names[run.Repository]})
		}
	}
	if len(all) > 0 {
		page.Causes = causesOf(all, names)
		page.From = all[len(all)-1].Started
		page.To = all[0].Started
		page.Days, page.DearestDayUSD = barsOf(everyDay(all), nil)
		page.Tables = append(page.Tables, tableOf("repository", repositories, names))
		for _, field := range []string{"model", "status", "kind"} {
			page.Tables = append(page.Tables, tableOf(field, runs.Totals(all, field), nil))
		}
	}
	return render(w, "fleet.html", page, masker)
}

// causesOf returns the most frequent ones, so that one revoked key shows as one line.
func causesOf(all []*runs.Run, names map[string]string) (causes []*cause) {
	const named = 5
	known := map[[2]string]*cause{}
	for _, run := range all {
		if !run.Failed() {
			continue
		}
		key := [2]string{string(run.Status), run.Error}
		if known[key] == nil {
			known[key] = &cause{Status: run.Status, Error: run.Error}
			causes = append(causes, known[key])
		}
		c := known[key]
		c.Runs++
		switch name := names[run.Repository]; {
		case slices.Contains(c.Where, name):
		case len(c.Where) < named:
			c.Where = append(c.Where, name)
		default:
			c.Elsewhere = true
		}
	}
	slices.SortStableFunc(causes, func(a, b *cause) int { return b.Runs - a.Runs })
	return causes[:min(len(causes), firstRows)]
}

// shortNames gives each repository its last name, unless another has that too.
func shortNames(repositories []*runs.Total) map[string]string {
	uses := map[string]int{}
	for _, total := range repositories {
		uses[filepath.Base(total.Key)]++
	}
	names := map[string]string{}
	for _, total := range repositories {
		names[total.Key] = total.Key
		if name := filepath.Base(total.Key); uses[name] == 1 {
			names[total.Key] = name
		}
	}
	return names
}

// everyDay returns the totals of the last days, the oldest first, also of those with no run.
func everyDay(all []*runs.Run) (days []*runs.Total) {
	totals := runs.Totals(all, "day")
	for day := all[0].Started.Local(); len(totals) > 0 && len(days) < maxDays; day = day.AddDate(0, 0, -1) {
		total := &runs.Total{Key: day.Format(time.DateOnly)}
		if totals[0].Key == total.Key {
			total = totals[0]
			totals = totals[1:]
		}
		days = append(days, total)
	}
	slices.Reverse(days)
	return days
}

func barsOf(totals []*runs.Total, names map[string]string) (bars []bar, dearestUSD float64) {
	for _, total := range totals {
		dearestUSD = max(dearestUSD, total.CostUSD)
	}
	for _, total := range totals {
		b := bar{Total: total, Label: total.Key}
		if names != nil {
			b.Label = names[total.Key]
		}
		if dearestUSD > 0 {
			b.Percent = 100 * total.CostUSD / dearestUSD
		}
		bars = append(bars, b)
	}
	return bars, dearestUSD
}

func tableOf(field string, totals []*runs.Total, names map[string]string) table {
	bars, _ := barsOf(totals[:min(len(totals), maxRows)], names)
	first := min(len(bars), firstRows)
	return table{Field: field, First: bars[:first], Rest: bars[first:], Cut: len(totals) - len(bars)}
}

// LastDay is the right end of the plot.
func (p *fleetPage) LastDay() string { return p.Days[len(p.Days)-1].Key }
