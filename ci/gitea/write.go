package gitea

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/rest"
)

// draftPrefix makes a draft: Gitea has no field for that.
const draftPrefix = "WIP: "

type newReview struct {
	Event    string        `json:"event"`
	Body     string        `json:"body"`
	Commit   string        `json:"commit_id,omitempty"`
	Comments []lineComment `json:"comments"`
}

// A lineComment has one of its two lines.
type lineComment struct {
	Path    string `json:"path"`
	Body    string `json:"body"`
	NewLine int    `json:"new_position"`
	OldLine int    `json:"old_position"`
}

// Post writes in the conversation or, as a review of one comment, on a discussion's line.
func (f *Forge) Post(ctx context.Context, t *ci.Thread, c ci.Comment) (int64, error) {
	var posted remark
	var err error
	body := map[string]string{"body": c.Body}
	switch line := strings.SplitN(c.Discussion, " ", 3); {
	case c.ID != 0:
		err = f.api.Call(ctx, http.MethodPatch, fmt.Sprint(f.repo, "/issues/comments/", c.ID), body, &posted)
	case len(line) == 3:
		reply := lineComment{Path: line[2], Body: c.Body}
		reply.NewLine, _ = strconv.Atoi(line[0]) // Both are from [remark.discussion].
		reply.OldLine, _ = strconv.Atoi(line[1])
		err = f.review(ctx, t, newReview{Comments: []lineComment{reply}})
	default:
		err = f.api.Call(ctx, http.MethodPost, fmt.Sprint(f.repo, "/issues/", t.Number, "/comments"), body, &posted)
	}
	if rest.StatusOf(err) == http.StatusNotFound {
		err = fmt.Errorf("%w: %w", ci.ErrGone, err)
	}
	return posted.ID, err
}

// review only comments: approving is for people.
func (f *Forge) review(ctx context.Context, t *ci.Thread, review newReview) error {
	review.Event = "COMMENT"
	return f.api.Call(ctx, http.MethodPost, fmt.Sprint(f.repo, "/pulls/", t.Number, "/reviews"), review, nil)
}

// Review posts one review. Gitea has no ranges of lines, and applies no suggestion.
func (f *Forge) Review(ctx context.Context, t *ci.Thread, findings []ci.Finding) error {
	review := newReview{Commit: t.Pull.Head}
	var outside []ci.Finding
	for _, finding := range findings {
		at := finding.At
		if at == nil {
			outside = append(outside, finding)
			continue
		}
		comment := lineComment{Path: at.Path, Body: finding.Inline(""), NewLine: at.Last.New}
		if at.Last.New == 0 {
			comment.OldLine = at.Last.Old
		}
		review.Comments = append(review.Comments, comment)
	}
	review.Body = ci.ReviewBody(outside)
	return f.review(ctx, t, review)
}

// Resolve does nothing: Gitea 1.25 has no call for it, so the reply has to say it.
func (*Forge) Resolve(context.Context, *ci.Thread, string) error { return nil }

// Label adds those of the labels that the repository has.
func (f *Forge) Label(ctx context.Context, t *ci.Thread, labels []string) error {
	return f.api.Call(ctx, http.MethodPost, fmt.Sprint(f.repo, "/issues/", t.Number, "/labels"), map[string][]string{"labels": labels}, nil)
}

// Propose opens or updates the branch's pull request.
func (f *Forge) Propose(ctx context.Context, p ci.Proposal) (string, error) {
	open, err := f.Proposed(ctx, p.Branch, p.Base)
	if err != nil {
		return "", err
	}
	request := map[string]string{"title": p.Title, "body": p.Body}
	if p.Draft {
		request["title"] = draftPrefix + p.Title
	}
	var made subject
	if open.Number != 0 {
		err = f.api.Call(ctx, http.MethodPatch, fmt.Sprint(f.repo, "/pulls/", open.Number), request, &made)
	} else {
		request["head"] = p.Branch
		request["base"] = p.Base
		err = f.api.Call(ctx, http.MethodPost, f.repo+"/pulls", request, &made)
	}
	if rest.StatusOf(err) == http.StatusForbidden {
		err = fmt.Errorf("%w: a job's own token cannot open a pull request; give github-token the token of a bot account", ci.ErrRefused)
	}
	return made.URL, err
}

// Proposed implements [ci.Forge].
func (f *Forge) Proposed(ctx context.Context, branch, base string) (ci.Proposed, error) {
	found, err := f.findOpen(ctx, func(s subject) bool { return s.Head.Ref == branch && s.Base.Ref == base && !s.isFork() })
	return ci.Proposed{Number: found.Number, URL: found.URL}, err
}

// findOpen returns a zero subject if no open pull request matches. Gitea ignores a filter by branch.
func (f *Forge) findOpen(ctx context.Context, matches func(subject) bool) (subject, error) {
	open, err := all[subject](ctx, f, "/pulls?state=open")
	if i := slices.IndexFunc(open, matches); i >= 0 {
		return open[i], nil
	}
	return subject{}, err
}
