package ci

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/ci/review"
)

// maxPost is the most bytes that Blitz puts in one comment. GitHub takes 65,536 characters.
const maxPost = 64_000

// A Finding is a masked finding on its way to a forge.
type Finding struct {
	review.Finding
	// At is nil if the finding is outside the diff.
	At          *review.Position
	fingerprint string
}

// Inline is the comment for the finding's line. The forge names the language of
// a block that it can apply as a suggestion.
func (f Finding) Inline(suggestion string) string {
	// A suggestion is applied as it is posted, so it must be whole and unchanged.
	if s := f.Suggestion; s == nil || f.Removed || !f.At.Whole || len(*s) > maxComment ||
		strings.Contains(*s, "[masked") || !strings.Contains(markup.Fence("", *s), *s) {
		suggestion = ""
	}
	return writeMarker(url.Values{"finding": {f.fingerprint}}) + f.text("", suggestion, maxComment)
}

func (f Finding) text(place, language string, limit int) string {
	text := fmt.Sprintf("**%s**: %s%s\n\n%s\n", f.Severity, place, markup.Line(f.Title, min(limit, 200)), markup.Inert(markup.Cut(f.Body, limit)))
	if f.Suggestion != nil {
		text += "\n" + markup.Fence(language, markup.Cut(*f.Suggestion, limit))
	}
	return text
}

func (f Finding) place() string {
	return markup.Code(fmt.Sprintf("%s:%d", markup.Cut(f.Path, 200), f.Line))
}

// ReviewBody is the text of a review, with the findings that are not inline.
func ReviewBody(findings []Finding) string {
	marker := url.Values{}
	for _, f := range findings {
		marker.Add("finding", f.fingerprint)
	}
	for limit := maxComment; ; limit /= 2 {
		text := writeMarker(marker) + "Findings from Blitz's review.\n"
		for _, f := range findings {
			text += "\n" + f.text(f.place()+" ", "", limit)
		}
		if len(text) <= maxPost || limit == 0 {
			return text
		}
	}
}

// publishReview posts the findings that no earlier review has made.
func (j *job) publishReview(ctx context.Context, report *review.Report) error {
	var findings []Finding
	for _, f := range report.Findings {
		f.Path, f.Title, f.Body = j.masker.Mask(f.Path), j.masker.Mask(f.Title), j.masker.Mask(f.Body)
		if f.Suggestion != nil {
			f.Suggestion = new(j.masker.Mask(*f.Suggestion))
		}
		at := j.diff.Locate(f)
		findings = append(findings, Finding{Finding: f, At: at, fingerprint: f.Fingerprint(at)})
		j.Findings = append(j.Findings, f)
	}
	if repeated := len(findings) - len(unposted(findings, j.comments)); repeated > 0 {
		j.note("Findings that an earlier review made were not posted again: %d.", repeated)
	}
	j.updateOpenFindings(ctx, report, findings)
	err := untilSure(ctx, func(attempt int) (err error) {
		if attempt > 1 {
			if j.comments, err = j.Forge.Comments(ctx, j.thread); err != nil {
				return err
			}
		}
		// Both forges can fail with a 5xx, every time, over where a finding is to go.
		for i := 0; attempt == lastAttempt && i < len(findings); i++ {
			findings[i].At = nil
		}
		if fresh := unposted(findings, j.comments); len(fresh) > 0 && !j.DryRun {
			return j.Forge.Review(ctx, j.thread, fresh)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("post the review: %w", err)
	}
	return nil
}

func unposted(findings []Finding, comments []Comment) []Finding {
	var posted []string
	for _, c := range comments {
		if c.Own {
			posted = append(posted, readMarker(c.Body)["finding"]...)
		}
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return slices.Contains(posted, f.fingerprint) })
}
