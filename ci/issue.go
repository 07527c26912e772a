package ci

import (
	"context"
	"fmt"
	"strings"
)

// issueWork says where the changes for an issue go.
type issueWork struct {
	branch string
	// The rest is set if an earlier request left the branch, with an open pull request.
	pull     *Thread
	url      string
	comments []Comment
}

// findIssueWork chooses the first of blitz/N, blitz/N-2 and so on that has an open
// pull request, or else the newest open draft, or else the first free name. What was
// merged or declined is never built on.
func (j *job) findIssueWork(ctx context.Context) (issueWork, error) {
	first := fmt.Sprintf("blitz/%d", j.thread.Number)
	tips, err := j.checkout.Tips(ctx, first+"*")
	if err != nil {
		return issueWork{}, err
	}
	free := first
	for n := 2; tips[free] != ""; n++ {
		if found, err := j.openWork(ctx, free, tips[free]); err != nil || found.pull != nil {
			return found, err
		}
		free = fmt.Sprintf("%s-%d", first, n)
	}
	newest := issueWork{branch: free}
	for branch, tip := range tips {
		if !strings.HasPrefix(branch, first+draftInfix) {
			continue
		}
		found, err := j.openWork(ctx, branch, tip)
		if err != nil {
			return issueWork{}, err
		}
		if found.pull != nil && (newest.pull == nil || found.pull.Number > newest.pull.Number) {
			newest = found
		}
	}
	return newest, nil
}

// openWork returns a branch's open pull request, if it has one.
func (j *job) openWork(ctx context.Context, branch, tip string) (issueWork, error) {
	open, err := j.Forge.Proposed(ctx, branch, j.branch)
	if err != nil || open.Number == 0 {
		return issueWork{}, err
	}
	pull, err := j.Forge.Thread(ctx, Event{Number: open.Number, IsPull: true, Commit: tip})
	if err != nil {
		return issueWork{}, err
	}
	comments, err := j.readComments(ctx, pull)
	return issueWork{branch: branch, pull: pull, url: open.URL, comments: comments}, err
}
