package eval

import (
	"cmp"
	"math"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/streamio"
)

// A Report is the outcome of a measurement, with that of the earlier runs in its output.
type Report struct {
	Models []Score `json:"models"`
	// Commits are the tasks, and Skipped the candidates that are none.
	Commits []Commit `json:"commits"`
	Skipped []Commit `json:"skipped"`
	// ExitCode is that of the first attempt that was not judged.
	ExitCode int `json:"-"`
}

// A Commit is a candidate.
type Commit struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	// Reason is why it is no task.
	Reason string `json:"reason,omitempty"`
}

// A Score is how one model or ladder did. Each task is solved, unsolved or unjudged.
type Score struct {
	Model    string `json:"model"`
	Tasks    int    `json:"tasks"`
	Solved   int    `json:"solved"`
	Unsolved int    `json:"unsolved"`
	// Capped are those of Unsolved that ran into a limit of their own.
	Capped   int `json:"capped"`
	Unjudged int `json:"unjudged"`
	// Share is that of the judged tasks that were solved, and Interval holds the
	// true share with 95% confidence. They are nil if none was judged.
	Share    *float64    `json:"share"`
	Interval *[2]float64 `json:"interval"`
	// CostUSD is all that was spent. It is nil if a price is unknown.
	CostUSD *float64 `json:"cost_usd"`
	// These spread all judged attempts over the solved ones. They are nil if there are none.
	CostPerSolvedUSD *float64  `json:"cost_per_solved_usd"`
	SecondsPerSolved *float64  `json:"seconds_per_solved"`
	Attempts         []Outcome `json:"attempts"`
}

// An Outcome is how the latest attempt at a task ended.
type Outcome struct {
	Commit     string          `json:"commit"`
	Judged     bool            `json:"judged"`
	Status     streamio.Status `json:"status"`
	Error      string          `json:"error,omitempty"`
	CostUSD    *float64        `json:"cost_usd"`
	DurationMS int64           `json:"duration_ms"`
	SessionID  string          `json:"session_id,omitempty"`
	Patch      string          `json:"patch,omitempty"`
}

func (l *lab) describe(t *task) Commit {
	return Commit{Commit: t.commit, Subject: l.masker.Mask(t.subject()), Reason: l.masker.Mask(t.skipped)}
}

func (m *measurement) report(candidates []*task) *Report {
	report := &Report{Commits: []Commit{}, Skipped: []Commit{}}
	var tasks []*task
	for _, t := range candidates {
		if t.skipped == "" {
			tasks = append(tasks, t)
			report.Commits = append(report.Commits, m.lab.describe(t))
		} else {
			report.Skipped = append(report.Skipped, m.lab.describe(t))
		}
	}
	for _, l := range m.ladders {
		score := m.score(l, tasks)
		report.Models = append(report.Models, score)
		for _, outcome := range score.Attempts {
			if !outcome.Judged {
				report.ExitCode = cmp.Or(report.ExitCode, outcome.Status.ExitCode())
			}
		}
	}
	return report
}

func (m *measurement) score(l ladder, tasks []*task) Score {
	score := Score{Model: l.name, Tasks: len(tasks), Attempts: []Outcome{}}
	var spent, spentOnJudged bill
	var worked time.Duration
	for _, t := range tasks {
		results := m.results[m.idOf(t, l)]
		for _, result := range results {
			spent.add(result.TotalCostUSD)
		}
		last := results[len(results)-1]
		score.Attempts = append(score.Attempts, Outcome{
			Commit: t.commit, Judged: judged(last), Status: last.Status, Error: last.Error,
			CostUSD: last.TotalCostUSD, DurationMS: last.DurationMS, SessionID: last.SessionID, Patch: last.Patch,
		})
		if !judged(last) {
			score.Unjudged++
			continue
		}
		spentOnJudged.add(last.TotalCostUSD)
		worked += time.Duration(last.DurationMS) * time.Millisecond
		if last.Status == streamio.Success {
			score.Solved++
		} else {
			score.Unsolved++
		}
		if isCap(last.Status) {
			score.Capped++
		}
	}
	score.CostUSD = spent.over(1)
	if count := score.Solved + score.Unsolved; count > 0 {
		score.Share = new(float64(score.Solved) / float64(count))
		score.Interval = new(wilson(score.Solved, count))
	}
	if score.Solved > 0 {
		score.CostPerSolvedUSD = spentOnJudged.over(score.Solved)
		score.SecondsPerSolved = new(worked.Seconds() / float64(score.Solved))
	}
	return score
}

// A bill sums costs, any of which may be unknown.
type bill struct {
	sum     limits.Money
	unknown bool
}

func (b *bill) add(usd *float64) {
	if usd == nil {
		b.unknown = true
		return
	}
	b.sum += limits.USD(*usd)
}

// over divides the sum. It is nil if that is unknown.
func (b *bill) over(count int) *float64 {
	if b.unknown {
		return nil
	}
	return new(b.sum.USD() / float64(count))
}

// wilson is the 95% Wilson score interval. Unlike the normal approximation, it
// stays honest for a few tasks, and when all or none are solved.
func wilson(successes, trials int) [2]float64 {
	const z = 1.959963984540054
	n := float64(trials)
	share := float64(successes) / n
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	radius := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	// Rounding must not leave the share itself outside.
	return [2]float64{max(0, min(centre-radius, share)), min(1, max(centre+radius, share))}
}
