// Package action is GitHub's side of the forge job: it reads a workflow's event
// and inputs, talks to GitHub's API, and writes the step's outputs, summary and
// annotations. Every call goes to the host that the workflow runs on.
package action

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sethvargo/go-githubactions"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

// Run does the job of one workflow step. An error means that the step failed.
func Run(ctx context.Context, c ci.Process) error {
	if c.Env.Get("GITHUB_EVENT_PATH") == "" {
		return streamio.Fail(streamio.UsageError, "GITHUB_EVENT_PATH is not set; blitz action runs as a step of a GitHub workflow")
	}
	var outcome *ci.Outcome
	job, err := newJob(ctx, c)
	if err != nil {
		outcome = &ci.Outcome{Err: err}
	} else {
		outcome = ci.Run(ctx, job)
	}
	step := githubactions.New(githubactions.WithWriter(c.Log), githubactions.WithGetenv(c.Env.Get))
	annotate(step, outcome, job.DryRun)
	return errors.Join(outcome.Err, writeFiles(step, outcome))
}

func newJob(ctx context.Context, c ci.Process) (job ci.Job, err error) {
	if job.Options, err = ci.ReadOptions(c.Env, "INPUT_"); err != nil {
		return job, err
	}
	if c.Env, err = runner.NetworkEnv(c.Env, c.Dir); err != nil {
		return job, err
	}
	forge, err := NewForge(ctx, c.Env)
	if err != nil {
		return job, err
	}
	event, err := os.ReadFile(c.Env.Get("GITHUB_EVENT_PATH"))
	if err != nil {
		return job, fmt.Errorf("read the workflow's event: %w", err)
	}
	if job.Event, err = forge.ReadEvent(ctx, c.Env, event); err != nil {
		return job, err
	}
	job.Forge = forge
	job.Progress = c.Progress
	job.Branch = cmp.Or(job.Branch, ci.BranchFor(c.Env.Get("GITHUB_WORKFLOW")))
	job.Artifacts = filepath.Join(cmp.Or(c.Env.Get("RUNNER_TEMP"), os.TempDir()), "blitz-"+strings.ToLower(rand.Text()[:8]))
	job.Runner.Dir = cmp.Or(c.Env.Get("GITHUB_WORKSPACE"), c.Dir)
	job.Runner.Version = c.Version
	job.Runner.Env = sessionEnv(c.Env, job.Runner.Model)
	// Through these files a command could set the environment of later steps.
	for _, name := range []string{"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"} {
		if path := c.Env.Get(name); path != "" {
			job.Runner.BlockedPaths, job.Runner.Env = append(job.Runner.BlockedPaths, path), env.List(job.Runner.Env).Without(name)
		}
	}
	return job, nil
}

// sessionEnv moves the keys and the gateway from the inputs to the variables
// that the providers read. An empty input leaves the workflow's own variable.
func sessionEnv(environ env.List, model string) env.List {
	session := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool { return strings.HasPrefix(entry, "INPUT_") })
	chosen, _, _ := strings.Cut(model, "/")
	for _, p := range []struct{ name, key, baseURL string }{
		{"anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"},
		{"openai", "OPENAI_API_KEY", "OPENAI_BASE_URL"},
		{"gemini", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"},
	} {
		if key := strings.TrimSpace(environ.Get("INPUT_" + p.key)); key != "" {
			session = session.With(p.key, key)
		}
		if gateway := strings.TrimSpace(environ.Get("INPUT_BASE_URL")); gateway != "" && (chosen == p.name || !strings.Contains(model, "/")) {
			session = session.With(p.baseURL, gateway)
		}
	}
	return session
}

// annotate shows on the run's page what the thread does not show.
func annotate(step *githubactions.Action, outcome *ci.Outcome, dryRun bool) {
	if outcome.Skipped != "" {
		step.Noticef("Blitz skipped this event: %s.", outcome.Skipped)
	}
	if outcome.Advice != "" {
		step.Noticef("%s", outcome.Advice)
	}
	if outcome.Result != nil {
		for _, d := range outcome.Result.Denials {
			step.Warningf("Blitz denied %s %s: %s", d.Tool, d.Detail, d.Reason)
		}
	}
	if dryRun || outcome.Err != nil {
		for _, f := range outcome.Findings {
			place := map[string]string{"file": f.Path, "line": strconv.Itoa(cmp.Or(f.StartLine, f.Line)), "endLine": strconv.Itoa(f.Line), "title": f.Title}
			step.WithFieldsMap(place).Warningf("%s", f.Body)
		}
	}
	if outcome.Err != nil {
		step.Errorf("%s", outcome.Err)
	}
}

// writeFiles writes the outputs and the summary.
func writeFiles(step *githubactions.Action, outcome *ci.Outcome) (err error) {
	defer func() {
		// The library panics when it cannot write.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("write the step's outputs: %v", cause)
		}
	}()
	if step.Getenv("GITHUB_OUTPUT") != "" {
		// SetOutput has a fixed delimiter, with which a model's text could end its value and start another.
		delimiter := "blitz-" + rand.Text()
		outputs := outcome.Outputs()
		for _, name := range slices.Sorted(maps.Keys(outputs)) {
			message := fmt.Sprintf("%s<<%s\n%s\n%[2]s", name, delimiter, outputs[name])
			step.IssueFileCommand(&githubactions.Command{Name: "output", Message: message})
		}
	}
	if step.Getenv("GITHUB_STEP_SUMMARY") != "" && outcome.Summary != "" {
		step.AddStepSummary(outcome.Summary)
	}
	return nil
}
