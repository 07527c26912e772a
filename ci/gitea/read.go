package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/rest"
)

// A subject is an issue or a pull request.
type subject struct {
	Number  int       `json:"number"`
	Title   string    `json:"title"`
	Body    string    `json:"body"`
	User    account   `json:"user"`
	State   string    `json:"state"`
	URL     string    `json:"html_url"`
	Updated time.Time `json:"updated_at"`
	// AsPull is set in an issue that stands for a pull request.
	AsPull *struct{} `json:"pull_request"`

	Head      branch `json:"head"`
	Base      branch `json:"base"`
	MergeBase string `json:"merge_base"`
	Draft     bool   `json:"draft"`
}

type branch struct {
	Ref    string `json:"ref"`
	SHA    string `json:"sha"`
	RepoID int64  `json:"repo_id"`
}

// isFork is true too for a pull request that was pushed with no branch, as anyone who can read may.
func (s *subject) isFork() bool {
	return s.Head.RepoID != s.Base.RepoID || s.State == "open" && strings.HasPrefix(s.Head.Ref, "refs/pull/")
}

// A remark is a comment, a review, a comment on a line or an entry of a timeline.
type remark struct {
	ID        int64     `json:"id"`
	Body      string    `json:"body"`
	User      account   `json:"user"`
	Created   time.Time `json:"created_at"`
	Updated   time.Time `json:"updated_at"`
	Submitted time.Time `json:"submitted_at"`

	State    string `json:"state"`
	Comments int    `json:"comments_count"`

	Path     string   `json:"path"`
	NewLine  int      `json:"position"`
	OldLine  int      `json:"original_position"`
	Resolver *account `json:"resolver"`

	Type     string                `json:"type"`
	Label    struct{ Name string } `json:"label"`
	Assignee account               `json:"assignee"`
	Removed  bool                  `json:"removed_assignee"`
}

func (r remark) place() string { return fmt.Sprintf("%s:%d", r.Path, cmp.Or(r.NewLine, r.OldLine)) }

// discussion names the line, since Gitea shows all comments on one line as a conversation.
func (r remark) discussion() string { return fmt.Sprintf("%d %d %s", r.NewLine, r.OldLine, r.Path) }

// Thread reads an issue or a pull request, and pins the latter's commit.
func (f *Forge) Thread(ctx context.Context, e ci.Event) (*ci.Thread, error) {
	path := fmt.Sprint(f.repo, "/issues/", e.Number)
	if e.IsPull {
		path = fmt.Sprint(f.repo, "/pulls/", e.Number)
	}
	var s subject
	if err := f.api.Get(ctx, path, &s); err != nil {
		return nil, err
	}
	me, err := f.self()
	thread := &ci.Thread{Number: e.Number, Title: s.Title, Body: s.Body, Author: s.User.Login, Own: s.User.ID == me.ID}
	if !e.IsPull || err != nil {
		return thread, err
	}
	pull := &ci.Pull{
		Branch:     s.Head.Ref,
		BaseBranch: s.Base.Ref,
		Head:       cmp.Or(e.Commit, s.Head.SHA),
		MergeBase:  s.MergeBase,
		Fork:       s.isFork(),
		Draft:      s.Draft,
		Closed:     s.State != "open",
	}
	pull.Moved = pull.Head != s.Head.SHA
	thread.Pull = pull
	if !pull.Fork {
		return thread, nil
	}
	pull.Ref = fmt.Sprintf("refs/pull/%d/head", e.Number)
	if e.Commit != "" {
		return thread, nil
	}
	return thread, f.checkNoPushSince(ctx, e, pull.Head)
}

// checkNoPushSince makes sure that a fork's head is the commit that the actor saw.
// Gitea records a push some time after it, so the head must be on record too.
func (f *Forge) checkNoPushSince(ctx context.Context, e ci.Event, head string) error {
	timeline, err := f.timeline(ctx, e.Number)
	if err != nil {
		return err
	}
	for _, entry := range slices.Backward(timeline) {
		if entry.Type != "pull_push" {
			continue
		}
		if entry.Created.Before(e.At) && strings.Contains(entry.Body, head) {
			return nil
		}
		break
	}
	return errors.New("the fork was pushed to after the request, and its earlier commit is unknown; look at it, and ask again")
}

// timeline reads on until a page is empty, since the total that Gitea gives is the page's own.
func (f *Forge) timeline(ctx context.Context, number int) ([]remark, error) {
	paging := rest.Paging{Size: "limit=50", More: func(http.Header, int) bool { return true }}
	return rest.All[remark](ctx, f.api, paging, fmt.Sprint(f.repo, "/issues/", number, "/timeline"))
}

// Comments reads the conversation, the reviews, and each review's comments on lines.
func (f *Forge) Comments(ctx context.Context, t *ci.Thread) (comments []ci.Comment, _ error) {
	me, err := f.self()
	if err != nil {
		return nil, err
	}
	var remarks []remark
	if err := f.api.Get(ctx, fmt.Sprint(f.repo, "/issues/", t.Number, "/comments"), &remarks); err != nil {
		return nil, err
	}
	if t.Pull != nil {
		reviews, err := f.reviews(ctx, t.Number)
		if err != nil {
			return nil, err
		}
		for _, review := range reviews {
			onLines, err := f.onLines(ctx, t.Number, review)
			if err != nil {
				return nil, err
			}
			remarks = append(append(remarks, review), onLines...)
		}
	}
	// Only a conversation's first comment says that it is resolved.
	resolved := map[string]bool{}
	for _, r := range remarks {
		c := ci.Comment{ID: r.ID, Author: r.User.Login, Body: r.Body, Own: r.User.ID == me.ID, Created: cmp.Or(r.Created, r.Submitted), Updated: r.Updated}
		if r.Path != "" {
			c.Place = r.place()
			c.Discussion = r.discussion()
			c.Resolved = resolved[c.Discussion] || r.Resolver != nil
			resolved[c.Discussion] = c.Resolved
		}
		comments = append(comments, c)
	}
	return comments, nil
}

// reviews are those that have been submitted, oldest first.
func (f *Forge) reviews(ctx context.Context, number int) ([]remark, error) {
	reviews, err := all[remark](ctx, f, fmt.Sprint("/pulls/", number, "/reviews"))
	return slices.DeleteFunc(reviews, func(r remark) bool { return r.State == "PENDING" || r.State == "REQUEST_REVIEW" }), err
}

func (f *Forge) onLines(ctx context.Context, number int, review remark) (comments []remark, err error) {
	if review.Comments > 0 {
		err = f.api.Get(ctx, fmt.Sprint(f.repo, "/pulls/", number, "/reviews/", review.ID, "/comments"), &comments)
	}
	slices.SortFunc(comments, func(a, b remark) int { return cmp.Compare(a.ID, b.ID) })
	return comments, err
}

// Failures reads a run's jobs with their logs, or a commit's statuses.
func (f *Forge) Failures(ctx context.Context, commit string, run int64) (failures []ci.Failure, err error) {
	if run == 0 {
		var combined struct {
			Statuses []struct{ Context, Description, Status string }
		}
		err := f.api.Get(ctx, f.repo+"/commits/"+commit+"/status?limit=50", &combined)
		for _, status := range combined.Statuses {
			if status.Status == "failure" || status.Status == "error" {
				failures = append(failures, ci.Failure{Name: status.Context, Summary: status.Description})
			}
		}
		return failures, err
	}
	var list struct {
		Jobs []struct {
			ID   int64
			Name string
		}
	}
	err = f.api.Get(ctx, fmt.Sprint(f.repo, "/actions/runs/", run, "/jobs?status=failure&limit=50"), &list)
	for _, job := range list.Jobs {
		failures = append(failures, ci.Failure{Name: job.Name, Log: func(ctx context.Context) (string, error) {
			return rest.Log(ctx, f.api.HTTP, fmt.Sprint(f.api.Root, f.repo, "/actions/jobs/", job.ID, "/logs"))
		}})
	}
	return failures, err
}

// Attachment takes the path that Gitea's editor writes, or the whole address.
func (f *Forge) Attachment(ctx context.Context, _ *ci.Thread, address string) ([]byte, error) {
	path := strings.TrimPrefix(strings.TrimPrefix(address, f.site.URL), f.server)
	id := regexp.MustCompile(`^/?attachments/([0-9a-f-]{36})$`).FindStringSubmatch(path)
	if id == nil {
		return nil, ci.ErrElsewhere
	}
	return rest.Download(ctx, f.api.HTTP, strings.TrimSuffix(f.api.Root, APIPath)+"/attachments/"+id[1], ci.MaxImageBytes)
}
