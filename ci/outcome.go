package ci

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/streamio"
)

// An Outcome is how a job ended. Its text is masked.
type Outcome struct {
	// Skipped is why the job did not run. That is no failure.
	Skipped string
	// Err is why the job failed. It may be a [*streamio.Failure].
	Err error
	// Result is nil if the agent never ran.
	Result     *streamio.Result
	Transcript string
	// Page is the saved page of the session.
	Page     string
	Findings []review.Finding
	// Verdict is "looks_good" or "needs_work", if there has been a review.
	Verdict string
	Published
	// Summary is the final comment, in Markdown.
	Summary string
}

// Status is "skipped" or the status of a result line.
func (o *Outcome) Status() string {
	if o.Skipped != "" {
		return "skipped"
	}
	return string(streamio.NewResult(o.Err).Status)
}

// Outputs are the values that a pipeline's later steps can use, by name.
func (o *Outcome) Outputs() map[string]string {
	r := o.Result
	if r == nil {
		r = streamio.NewResult(nil)
	}
	cost := ""
	if r.TotalCostUSD != nil {
		cost = strconv.FormatFloat(*r.TotalCostUSD, 'f', -1, 64)
	}
	return map[string]string{
		"status": o.Status(), "result": r.Result, "structured-result": string(r.StructuredResult), "cost-usd": cost,
		"session-id": r.SessionID, "branch": o.Branch, "pull-request-url": o.PullURL, "transcript": o.Transcript, "patch": o.Patch,
		"verdict": o.Verdict, "page": o.Page,
	}
}

// SaveArtifact writes a file and returns its path. The folder may be in the
// work tree, so a link that the agent left there is replaced, not followed.
func SaveArtifact(dir, name, content string) (string, error) {
	path := filepath.Join(dir, name)
	for _, place := range []string{dir, path} {
		if info, err := os.Lstat(place); err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeNamedPipe) != 0 {
			if err := os.Remove(place); err != nil {
				return "", err
			}
		}
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		return "", fmt.Errorf("save %s: %w", name, err)
	}
	return path, nil
}
