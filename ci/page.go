package ci

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/runner/report"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/streamio"
)

// pageGrace is how long a job that is being cancelled may take over its page's diff.
const pageGrace = time.Second

// keepRecord lists a job that had a session, and saves that session's page. The thread
// has heard how the job ended, so a page that cannot be saved does not fail it.
func (j *job) keepRecord(ctx context.Context) {
	if j.Result == nil || j.Result.SessionID == "" {
		return
	}
	ended := streamio.NewResult(j.Err)
	ended.SessionID = j.Result.SessionID
	stages.List(j.Runner, ended, j.PullURL)

	session := report.Session{
		ID: ended.SessionID, Env: j.Runner.Env, Secrets: j.Runner.Secrets,
		Title: j.task.request, Status: ended.Status, Error: ended.Error, PullURL: j.PullURL,
	}
	if j.thread != nil {
		session.Title = fmt.Sprintf("%s #%d: %s", j.site.Name, j.thread.Number, j.thread.Title)
	}
	ctx, cancel := changes.Graced(ctx, pageGrace)
	defer cancel()
	var page strings.Builder
	err := session.Write(ctx, &page)
	if err == nil {
		j.Page, err = SaveArtifact(j.Artifacts, "session.html", page.String())
	}
	if err != nil {
		_ = j.Progress.Send(&streamio.Notice{Code: "page", Text: j.masker.Mask("the session's page was not kept: " + err.Error())})
	}
}
