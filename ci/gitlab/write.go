package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/rest"
)

// Post writes a note, in the comment's discussion if it has one.
func (f *Forge) Post(ctx context.Context, t *ci.Thread, c ci.Comment) (int64, error) {
	method := http.MethodPost
	path := f.path(t.Number, t.Pull != nil)
	switch {
	case c.ID != 0:
		method = http.MethodPut
		path = fmt.Sprint(path, "/notes/", c.ID)
	case c.Discussion != "":
		path += "/discussions/" + url.PathEscape(c.Discussion) + "/notes"
	default:
		path += "/notes"
	}
	var posted note
	err := f.api.Call(ctx, method, path, newNote{Body: c.Body}, &posted)
	if rest.StatusOf(err) == http.StatusNotFound {
		err = fmt.Errorf("%w: %w", ci.ErrGone, err)
	}
	return posted.ID, err
}

// Review starts a discussion on each finding's line. GitLab wants the old
// number of a removed line, the new number of an added one, both for an
// unchanged one, and both of the file's paths always.
func (f *Forge) Review(ctx context.Context, t *ci.Thread, findings []ci.Finding) error {
	var unplaced []ci.Finding
	for _, finding := range findings {
		at := finding.At
		if at == nil {
			unplaced = append(unplaced, finding)
			continue
		}
		suggestion := ""
		if above := at.Last.New - at.First.New; above <= maxSuggested {
			suggestion = fmt.Sprintf("suggestion:-%d+0", above)
		}
		err := f.api.Call(ctx, http.MethodPost, f.path(t.Number, true)+"/discussions", newNote{
			Body: finding.Inline(suggestion),
			Position: &position{
				Type: "text", Base: t.Pull.MergeBase, Start: t.Pull.Start, Head: t.Pull.Head,
				OldPath: at.OldPath, NewPath: at.Path, OldLine: at.Last.Old, NewLine: at.Last.New,
			},
		}, &struct{}{})
		if status := rest.StatusOf(err); status == http.StatusBadRequest || status == http.StatusUnprocessableEntity {
			unplaced = append(unplaced, finding)
		} else if err != nil {
			return err
		}
	}
	if len(unplaced) == 0 {
		return nil
	}
	_, err := f.Post(ctx, t, ci.Comment{Body: ci.ReviewBody(unplaced)})
	return err
}

// Resolve implements [ci.Forge].
func (f *Forge) Resolve(ctx context.Context, t *ci.Thread, discussion string) error {
	path := f.path(t.Number, true) + "/discussions/" + url.PathEscape(discussion)
	return f.api.Call(ctx, http.MethodPut, path, map[string]bool{"resolved": true}, nil)
}

// Label implements [ci.Forge].
func (f *Forge) Label(ctx context.Context, t *ci.Thread, labels []string) error {
	return f.api.Call(ctx, http.MethodPut, f.path(t.Number, t.Pull != nil), map[string]string{"add_labels": strings.Join(labels, ",")}, nil)
}

// Attachment takes the path that GitLab's editor writes.
func (f *Forge) Attachment(ctx context.Context, _ *ci.Thread, address string) ([]byte, error) {
	upload := regexp.MustCompile(`^/uploads/[0-9a-f]{32}/[^/?#]+$`).FindString(strings.TrimPrefix(address, f.site.URL))
	if upload == "" {
		return nil, ci.ErrElsewhere
	}
	return rest.Download(ctx, f.api.HTTP, f.api.Root+f.project+upload, ci.MaxImageBytes)
}

// Propose opens or updates the branch's merge request.
func (f *Forge) Propose(ctx context.Context, p ci.Proposal) (string, error) {
	request := struct {
		Title       string `json:"title"`
		Description string `json:"description"`
		Source      string `json:"source_branch,omitempty"`
		Target      string `json:"target_branch"`
	}{p.Title, p.Body, p.Branch, p.Base}
	if p.Draft {
		request.Title = "Draft: " + p.Title
	}
	method := http.MethodPost
	path := f.project + "/merge_requests"
	open, err := f.openRequest(ctx, p.Branch, p.Base)
	if err != nil {
		return "", err
	}
	if open.IID != 0 {
		method = http.MethodPut
		path = f.path(open.IID, true)
		request.Source = ""
	}
	var made subject
	if err = f.api.Call(ctx, method, path, request, &made); rest.StatusOf(err) == http.StatusForbidden {
		err = fmt.Errorf("%w: the token needs the Developer role, and merge requests must be on in Settings > General > Visibility", ci.ErrRefused)
	}
	return made.WebURL, err
}

// Proposed implements [ci.Forge].
func (f *Forge) Proposed(ctx context.Context, branch, base string) (ci.Proposed, error) {
	open, err := f.openRequest(ctx, branch, base)
	return ci.Proposed{Number: open.IID, URL: open.WebURL}, err
}

// openRequest returns a zero subject if the branch has no open merge request.
func (f *Forge) openRequest(ctx context.Context, branch, base string) (subject, error) {
	query := url.Values{"state": {"opened"}, "source_branch": {branch}, "target_branch": {base}}
	open, err := all[subject](ctx, f.api, f.project+"/merge_requests?"+query.Encode())
	// A fork's branch may have the same name.
	if i := slices.IndexFunc(open, func(s subject) bool { return s.SourceProjectID == f.id }); i >= 0 {
		return open[i], err
	}
	return subject{}, err
}
