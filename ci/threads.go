package ci

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/runner/tool"
)

// A reviewThread is a discussion on a line.
type reviewThread struct {
	id   string
	last Comment
}

// byBlitz tells Blitz's comments from those of a person whose token it uses.
func (c Comment) byBlitz() bool { return c.Own && readMarker(c.Body) != nil }

// openThreads lists the discussions on lines that wait for an answer, oldest first.
func (j *job) openThreads() (threads []reviewThread) {
	places := map[string]int{}
	for _, c := range j.comments {
		if c.Place == "" || c.Discussion == "" || j.unseen(c) {
			continue
		}
		if _, known := places[c.Discussion]; !known {
			places[c.Discussion] = len(threads)
			threads = append(threads, reviewThread{id: c.Discussion})
		}
		threads[places[c.Discussion]].last = c
	}
	return slices.DeleteFunc(threads, func(t reviewThread) bool {
		answered := t.last.byBlitz() && !readMarker(t.last.Body).Has("finding")
		// The status comment is the answer in the request's own discussion.
		return t.last.Resolved || answered || t.id == j.Event.Discussion
	})
}

// An answer is the agent's reply in one of the open threads, which count from 1.
type answer struct {
	Thread int    `json:"thread"`
	Reply  string `json:"reply"`
	Fixed  bool   `json:"fixed"`
}

// answers holds them until the change is pushed, so that none speaks of work that nobody can see.
type answers struct {
	threads []reviewThread

	mu    sync.Mutex
	given map[int]answer
}

// numberOf is 0 for a discussion that is not open.
func (a *answers) numberOf(discussion string) int {
	return 1 + slices.IndexFunc(a.threads, func(t reviewThread) bool { return t.id == discussion })
}

func (a *answers) tool() tool.Tool {
	const schema = `{"type":"object","required":["thread","reply"],"properties":{"thread":{"type":"integer"},"reply":{"type":"string"},` +
		`"fixed":{"type":"boolean","description":"your change settles it"}}}`
	a.given = map[int]answer{}
	return tool.New("answer_thread", "Reply in an open review thread, by its number.", schema, func(given answer) (*tool.Action, error) {
		if given.Thread < 1 || given.Thread > len(a.threads) || strings.TrimSpace(given.Reply) == "" {
			return nil, fmt.Errorf("give a reply, and the number of an open thread, from 1 to %d", len(a.threads))
		}
		return &tool.Action{Detail: a.threads[given.Thread-1].last.Place, Run: func(context.Context) (tool.Result, error) {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.given[given.Thread] = given
			return tool.Result{Output: "It is posted when your work is."}, nil
		}}, nil
	}).AsInert()
}

// publishAnswers is for a job whose work, if it has any, is on the pull request's branch.
func (j *job) publishAnswers(ctx context.Context) {
	for _, number := range slices.Sorted(maps.Keys(j.answers.given)) {
		given := j.answers.given[number]
		text := markup.Inert(markup.Cut(j.masker.Mask(given.Reply), maxComment))
		fixed := given.Fixed && j.Published.Commit != ""
		if fixed {
			text += "\n\nSee " + j.site.commitLink(j.Published.Commit) + "."
		}
		j.answerThread(ctx, j.answers.threads[number-1].id, text, fixed)
	}
}

// answerThread replies in a discussion. A failure does not undo the work, so it is only noted.
func (j *job) answerThread(ctx context.Context, discussion, text string, resolve bool) {
	if j.DryRun {
		return
	}
	_, err := j.Forge.Post(ctx, j.thread, Comment{Discussion: discussion, Body: writeMarker(nil) + text})
	if err == nil && resolve {
		err = j.Forge.Resolve(ctx, j.thread, discussion)
	}
	if err != nil && !errors.Is(err, ErrGone) {
		j.note("A review thread could not be answered or resolved: %s", markup.Line(j.masker.Mask(err.Error()), 300))
	}
}
