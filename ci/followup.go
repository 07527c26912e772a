package ci

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/ci/internal/markup"
)

// What Blitz does on its own pull request without being asked.
const (
	answerReview = "Someone has reviewed your work. Do what the review asks, or say why not, and answer each of their open threads with answer_thread."
	mendChecks   = "The checks fail on your work. Find the cause and mend it, without weakening a check. If the cause is not in this change, say so and change nothing."
)

// chooseFollowUp turns an event into a round of work if it is about Blitz's own pull
// request. Otherwise an event that could only have been that is skipped.
func (j *job) chooseFollowUp(ctx context.Context) error {
	if !j.task.mayFollowUp {
		return nil
	}
	pull := j.pull()
	if !j.thread.isBlitzs() || pull.Closed {
		return j.task.otherwise
	}
	if j.Event.Kind == PullUpdated {
		if pull.Moved || pull.Draft {
			return j.task.otherwise
		}
		j.failures = j.readFailures(ctx, j.Event.Run)
		if j.failures == "" {
			return j.task.otherwise
		}
		j.task = task{mode: working, request: mendChecks, followsUp: true}
		return nil
	}
	// A comment with a mention starts a job of its own.
	asked := slices.ContainsFunc(j.openThreads(), func(t reviewThread) bool {
		return t.last.Author == j.Event.Actor.Login && !t.last.byBlitz() && !markup.Mentions(t.last.Body, j.Phrase)
	})
	said := strings.TrimSpace(markup.Visible(j.Event.Text))
	if !j.writer || !asked && said == "" {
		return j.task.otherwise
	}
	j.task = task{mode: working, request: strings.TrimSpace(answerReview + "\n\n" + said), followsUp: true}
	return nil
}

// boundFollowUp holds a round to what is left of the thread's rounds and money.
func (j *job) boundFollowUp(ctx context.Context) error {
	if !j.task.followsUp {
		return nil
	}
	// Two jobs that start in the same moment do not see each other's comments, so both count as the next round.
	rounds := 0
	left := j.MaxThreadCostUSD
	for _, c := range j.comments {
		if !c.byBlitz() {
			continue
		}
		marker := readMarker(c.Body)
		left -= readDollars(marker.Get("cost"))
		if marker.Has("round") {
			runs, _ := strconv.Atoi(marker.Get("runs"))
			rounds += runs
		}
	}
	// A round with a small part of its usual cap would end as a draft, and help nobody.
	if rounds >= j.MaxRounds || left < min(j.Runner.MaxCostUSD, j.MaxThreadCostUSD)/4 {
		reason := fmt.Sprintf("Blitz has used the rounds or the money that it may spend on this %s unasked", j.site.PullNoun)
		j.tellOnce(ctx, "rounds", reason+". To have it go on, mention "+markup.Code(j.Phrase)+".")
		return skip(reason)
	}
	j.Runner.MaxCostUSD = min(j.Runner.MaxCostUSD, left)
	j.status.state.Set("round", "1")
	return nil
}

func readDollars(text string) float64 {
	usd, _ := strconv.ParseFloat(text, 64) // A comment from before costs were recorded has none.
	return usd
}

// tellOnce posts a remark about an event that is skipped, unless the thread has
// one of that kind. The job is no worse if it cannot.
func (j *job) tellOnce(ctx context.Context, kind, text string) {
	if j.DryRun {
		return
	}
	thread := j.bareThread()
	comments, err := j.Forge.Comments(ctx, thread)
	told := slices.ContainsFunc(comments, func(c Comment) bool { return c.Own && readMarker(c.Body).Get("told") == kind })
	if err == nil && !told {
		_, _ = j.Forge.Post(ctx, thread, Comment{Body: writeMarker(url.Values{"told": {kind}}) + text})
	}
}

// bareThread is enough of the event's thread to post in.
func (j *job) bareThread() *Thread {
	thread := &Thread{Number: j.Event.Number}
	if j.Event.IsPull {
		thread.Pull = &Pull{}
	}
	return thread
}
