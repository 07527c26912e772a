package ci

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/rest"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// editInterval keeps a lively task list within the forges' limits on writes.
	editInterval = 3 * time.Second
	finishTime   = 3 * time.Minute
	// reviewKey starts the key of the one comment that all of a pull request's reviews share.
	reviewKey = "review"
)

// writeMarker returns the hidden line that starts everything Blitz posts. By it
// Blitz knows its own text, and finds what earlier runs have done.
func writeMarker(values url.Values) string { return "<!-- blitz " + values.Encode() + " -->\n\n" }

// readMarker returns nil for text that does not start with a marker.
func readMarker(body string) url.Values {
	rest, ok := strings.CutPrefix(body, "<!-- blitz ")
	if !ok {
		return nil
	}
	query, _, _ := strings.Cut(rest, " ")
	values, _ := url.ParseQuery(query)
	return values
}

// A statusComment is the one comment that a job writes and keeps up to date.
// A nil one, for a job with no thread, does nothing.
type statusComment struct {
	// answered says that an earlier run finished this event. reviews counts earlier reviews.
	answered bool
	reviews  int

	forge   Forge
	thread  *Thread
	masker  *secret.Masker
	dryRun  bool
	comment Comment
	// key tells the comment from others of Blitz: all of a pull request's pushes and reviews share one.
	key, event string

	// state is what the marker keeps for later jobs, and spentBefore what earlier jobs with this comment cost.
	state       url.Values
	spentBefore float64

	// latest holds the task list that is waiting to be shown.
	latest chan []streamio.Task
	stop   func()
}

func (j *job) newStatusComment() *statusComment {
	s := &statusComment{forge: j.Forge, thread: j.thread, masker: j.masker, dryRun: j.DryRun, key: j.Event.ID, event: j.Event.ID, state: url.Values{}}
	if j.task.mode == reviewing || j.Event.Kind == PullUpdated && !j.task.followsUp {
		s.key = reviewKey
	} else {
		s.comment.Discussion = j.Event.Discussion
	}
	// Jobs with different orders may run on one event, and each has its own comment.
	if orders := j.Prompt + j.Runner.AppendSystemPrompt; orders != "" {
		s.key += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(orders)))
	}
	if j.task.fixed && j.Event.Run != 0 {
		s.event += fmt.Sprint("-", j.Event.Run) // one commit can fail several runs
	}
	if marker := s.find(j.comments); marker != nil {
		s.answered = marker.Get("done") == s.event && !j.DryRun
		s.reviews, _ = strconv.Atoi(marker.Get("runs"))
		s.spentBefore = readDollars(marker.Get("cost"))
		for _, kept := range []string{"cost", "round", "head", "base", "open", "verdict"} {
			if marker.Has(kept) {
				s.state[kept] = marker[kept]
			}
		}
		// Against another base, the same commit is another change, which no review has read.
		if base := marker.Get("base"); base != "" && j.isRetargetedFrom(base) {
			s.answered = false
			s.state.Del("head")
		}
	}
	return s
}

func (j *job) isRetargetedFrom(base string) bool {
	pull := j.pull()
	return pull != nil && pull.BaseBranch != "" && pull.BaseBranch != base
}

// answerUnread lets a person who asked hear that the thread could not be read.
// The summary of reviews cannot be found without it, so this is a comment of its own.
func (j *job) answerUnread() {
	if j.Event.Kind == PullUpdated || j.task.mayFollowUp {
		return
	}
	j.thread = j.bareThread()
	j.status = j.newStatusComment()
	j.status.key = j.Event.ID
}

// find adopts the comment that an earlier attempt or run made, and returns its marker.
func (s *statusComment) find(comments []Comment) url.Values {
	for _, c := range comments {
		if marker := readMarker(c.Body); c.Own && marker.Has("status") && marker.Get("status") == s.key {
			s.comment = c
			return marker
		}
	}
	return nil
}

func (s *statusComment) post(ctx context.Context, text string, done bool) error {
	marker := url.Values{"status": {s.key}, "runs": {strconv.Itoa(s.reviews)}}
	maps.Copy(marker, s.state)
	if done {
		marker.Set("done", s.event)
	}
	err := untilSure(ctx, func(attempt int) (err error) {
		if attempt > 1 {
			comments, err := s.forge.Comments(ctx, s.thread)
			if err != nil {
				return err
			}
			s.find(comments)
		}
		hidden := writeMarker(marker)
		s.comment.Body = hidden + markup.Cut(text, maxPost-len(hidden))
		return s.put(ctx)
	})
	if err != nil {
		return fmt.Errorf("post the status comment: %w", err)
	}
	return nil
}

// put writes the comment anew if someone has deleted it, and outside its discussion if that is gone too.
func (s *statusComment) put(ctx context.Context) error {
	for {
		switch id, err := s.forge.Post(ctx, s.thread, s.comment); {
		case err == nil:
			s.comment.ID = id
			return nil
		case errors.Is(err, ErrGone) && s.comment.ID != 0:
			s.comment.ID = 0
		case errors.Is(err, ErrGone) && s.comment.Discussion != "":
			s.comment.Discussion = ""
		default:
			return err
		}
	}
}

func (s *statusComment) setCost(usd float64) {
	s.state.Set("cost", strconv.FormatFloat(s.spentBefore+usd, 'f', 4, 64))
}

// start posts the comment, and from then on shows the task list in it. Until the job
// has ended, and for ever if it is killed, it counts as having spent all of its cap.
func (s *statusComment) start(ctx context.Context, capUSD float64) error {
	if s == nil || s.dryRun {
		return nil
	}
	s.reviews++
	s.setCost(capUSD)
	if err := s.post(ctx, s.working(nil), false); err != nil {
		return err
	}
	// An edit is never cut off, or it could land after the final one. So it must not wait out a rate limit.
	ctx, stop, stopped := rest.Once(context.WithoutCancel(ctx)), make(chan struct{}), make(chan struct{})
	s.latest = make(chan []streamio.Task, 1)
	s.stop = sync.OnceFunc(func() {
		close(stop)
		<-stopped
	})
	go func() {
		defer close(stopped)
		var pause <-chan time.Time
		for ready := s.latest; ; {
			select {
			case <-stop:
				return
			case <-pause:
				ready = s.latest
			case tasks := <-ready:
				_ = s.post(ctx, s.working(tasks), false) // the next edit makes up for a lost one
				ready = nil
				pause = time.After(editInterval)
			}
		}
	}()
	return nil
}

// show never waits for the forge: a newer list replaces one that is still waiting.
func (s *statusComment) show(tasks []streamio.Task) {
	if s == nil || s.latest == nil {
		return
	}
	select {
	case <-s.latest:
	default:
	}
	s.latest <- tasks
}

// stopShowing ends the edits of the task list, after which state may change.
func (s *statusComment) stopShowing() {
	if s != nil && s.stop != nil {
		s.stop()
	}
}

func (s *statusComment) working(tasks []streamio.Task) string {
	text := "**Blitz is working on this.** [Follow the run](" + s.forge.Site().RunURL + ").\n\n"
	for _, task := range tasks[:min(len(tasks), 50)] {
		box := "- [ ] "
		content := markup.Line(s.masker.Mask(task.Content), 200)
		switch task.Status {
		case "done":
			box = "- [x] "
		case "in_progress":
			content += " (now)"
		}
		text += box + content + "\n"
	}
	return text
}

func (s *statusComment) finish(ctx context.Context, text string, result *streamio.Result, succeeded bool) error {
	if s == nil || s.dryRun {
		return nil
	}
	if result == nil {
		s.setCost(0)
	} else if result.TotalCostUSD != nil {
		s.setCost(*result.TotalCostUSD)
	}
	// Its time is its own, since it has to tell of publishing that ran out of time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTime)
	defer cancel()
	return s.post(ctx, text, succeeded)
}
