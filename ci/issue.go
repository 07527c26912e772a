package ci

import (
	"context"
	"fmt"
)

// issueWork says where the changes for an issue go.
type issueWork struct {
	branch string
	// tip and url are set if an earlier request left the branch, with an open pull request.
	tip, url string
}

// findIssueWork chooses the first of blitz/N, blitz/N-2 and so on that has an
// open pull request, or is free. What was merged or declined is never built on.
func (j *job) findIssueWork(ctx context.Context) (w issueWork, err error) {
	w.branch = fmt.Sprintf("blitz/%d", j.thread.Number)
	for n := 2; ; n++ {
		if w.tip, err = j.checkout.Tip(ctx, w.branch); err != nil || w.tip == "" {
			return w, err
		}
		if w.url, err = j.Forge.Proposed(ctx, w.branch, j.branch); err != nil || w.url != "" {
			return w, err
		}
		w.branch = fmt.Sprintf("blitz/%d-%d", j.thread.Number, n)
	}
}
