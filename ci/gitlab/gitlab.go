// Package gitlab is GitLab's side of the forge job: it finds the event in a
// pipeline's variables or a webhook's payload, and talks to GitLab's API. Every
// call goes to the server that the pipeline runs on.
package gitlab

import (
	"cmp"
	"context"
	_ "embed" // for the template
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

// Template is the CI template, for a project to include or copy.
//
//go:embed blitz.gitlab-ci.yml
var Template string

// Run does one job, and leaves its outputs in the folder blitz-artifacts. An
// error means that the job failed.
func Run(ctx context.Context, c ci.Process) error {
	if c.Env.Get("CI_PROJECT_ID") == "" {
		return streamio.Fail(streamio.UsageError, "CI_PROJECT_ID is not set; blitz ci gitlab runs as a job of a GitLab pipeline")
	}
	c.Dir = cmp.Or(c.Env.Get("CI_PROJECT_DIR"), c.Dir)
	artifacts := filepath.Join(c.Dir, "blitz-artifacts")
	outcome := &ci.Outcome{}
	if reason := keyless(c.Env); reason != "" && c.Env.Get(TokenVariable) == "" {
		outcome.Skipped = reason
	} else if job, err := newJob(ctx, c); err != nil {
		outcome.Err = err
	} else {
		job.Artifacts = artifacts
		outcome = ci.Run(ctx, job)
	}
	if outcome.Skipped != "" {
		_, _ = fmt.Fprintf(c.Log, "Blitz skipped this event: %s.\n", outcome.Skipped)
	}
	_, unsaved := ci.SaveArtifact(artifacts, "summary.md", outcome.Summary)
	if outcome.Transcript != "" {
		// BLITZ_HOME goes with the job's container.
		text, err := os.ReadFile(outcome.Transcript)
		if err == nil {
			outcome.Transcript, err = ci.SaveArtifact(artifacts, "transcript.jsonl", string(text))
		}
		unsaved = errors.Join(unsaved, err)
	}
	outputs, err := json.MarshalIndent(outcome.Outputs(), "", "  ")
	if err == nil {
		_, err = ci.SaveArtifact(artifacts, "outputs.json", string(outputs)+"\n")
	}
	return errors.Join(outcome.Err, unsaved, err)
}

func newJob(ctx context.Context, c ci.Process) (job ci.Job, err error) {
	if job.Options, err = ci.ReadOptions(c.Env, "BLITZ_"); err != nil {
		return job, err
	}
	if c.Env, err = runner.NetworkEnv(c.Env, c.Dir); err != nil {
		return job, err
	}
	hook, err := readHook(c.Env)
	if err != nil {
		return job, err
	}
	project := cmp.Or(c.Env.Get("CI_MERGE_REQUEST_PROJECT_ID"), c.Env.Get("CI_PROJECT_ID"))
	if hook != nil {
		project = strconv.FormatInt(hook.Project.ID, 10)
	}
	forge, err := NewForge(ctx, c.Env, project)
	if err != nil {
		return job, err
	}
	if hook != nil {
		job.Event, err = forge.hookEvent(ctx, hook, job.Options)
	} else {
		job.Event, err = forge.pipelineEvent(ctx, c.Env)
	}
	job.Forge = forge
	job.Progress = c.Progress
	job.Branch = cmp.Or(job.Branch, ci.BranchFor(c.Env.Get("CI_JOB_NAME")))
	// A server's definition may hold its credentials.
	job.Runner.Env = c.Env.Without(TokenVariable).Without("BLITZ_MCP_CONFIG")
	job.Runner.Version = c.Version
	if project == c.Env.Get("CI_PROJECT_ID") {
		job.Runner.Dir = c.Dir
	} else {
		job.Runner.BlockedPaths = []string{filepath.Join(c.Dir, ".git")}
	}
	// The runner keeps its git credentials and the variables of type File here.
	job.Runner.BlockedPaths = append(job.Runner.BlockedPaths, c.Dir+".tmp")
	return job, err
}
