package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/ci/batch"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/streamio"
)

const maxJobs = 1000

type batchCmd struct {
	Tasks string `arg:"" help:"A file of JSON lines, each with an id and a prompt; - is stdin."`

	Jobs    int         `group:"Batch" short:"j" default:"4" help:"Run this many tasks at once."`
	Output  string      `group:"Batch" short:"o" placeholder:"FILE" help:"Add the results to this file, and skip the tasks that it shows as done. Default: stdout."`
	Patches string      `group:"Batch" placeholder:"DIR" help:"Keep each task's changes here. Default: NAME.patches, beside the output or the tasks."`
	Shard   batch.Shard `group:"Batch" placeholder:"I/N" help:"Run only this part of the tasks, from 1/N to N/N. Each part has its own cap."`

	AllowPaths    []string `group:"Publishing" sep:"none" placeholder:"PATTERN" help:"Let a pull request touch these pipeline or settings files. Repeatable."`
	MaxPatchBytes *int     `group:"Publishing" placeholder:"N" help:"Publish no larger patch. Default: 1048576."`
	SignedCommits bool     `group:"Publishing" help:"Commit through GitHub's API, which signs."`

	runFlags `embed:""`
}

func (*batchCmd) Help() string {
	return "A task has id and prompt, and may have " + strings.Join(batch.OptionalFields(), ", ") + `.
repository is a URL or a path. publish opens a pull request, with GITHUB_TOKEN, BLITZ_GITLAB_TOKEN or BLITZ_GITEA_TOKEN.
--max-cost-usd and --timeout cover the whole batch, and --max-turns each task.

	echo '{"id":"auth","prompt":"What does package auth do?"}' > tasks.jsonl
	blitz batch tasks.jsonl --jobs 8 --max-cost-usd 5 --output results.jsonl`
}

func (c *batchCmd) Run(p *process) error {
	run, err := c.config(p)
	switch {
	case err != nil:
		return err
	case c.Jobs < 1 || c.Jobs > maxJobs:
		return usageError("--jobs must be from 1 to %d, not %d; for more, use --shard", maxJobs, c.Jobs)
	}
	policy, err := publishPolicy(c.AllowPaths, c.MaxPatchBytes, c.SignedCommits)
	if err != nil {
		return err
	}
	tasks := p.stdin
	name := "stdin"
	if c.Tasks != "-" {
		if tasks, err = os.Open(p.path(c.Tasks)); err != nil {
			return usageError("the tasks cannot be read: %w", err)
		}
		defer tasks.Close()
		if stat, err := tasks.Stat(); err == nil && stat.IsDir() {
			return usageError("%s is a folder; name the file of tasks, and give the workspace with --dir", c.Tasks)
		}
		name = c.Tasks
	}
	if c.Output == "-" {
		c.Output = ""
	}
	ctx, clock := limits.WithTimeout(p.ctx, run.Timeout, "raise --timeout, which covers the whole batch")
	defer clock.Stop()
	run.Timeout = 0

	read, out := openOutput(ctx, p, "stream-json")
	if c.Output == "" { // Otherwise nobody needs to be reading stdout.
		ctx = read
	}
	beside := cmp.Or(c.Output, name)
	view := newBatchView(out.stderr, textout.Detect(p.env, p.stdout, p.stderr).Live)
	progress, err := batch.Run(ctx, batch.Config{
		Tasks: tasks, Name: name, Shard: c.Shard, Jobs: c.Jobs, Run: run, Output: p.optionalPath(c.Output), Sink: out.sink, Watcher: view,
		Patches: p.path(cmp.Or(c.Patches, strings.TrimSuffix(beside, filepath.Ext(beside))+".patches")),
		Connect: p.connectAddress, Policy: policy,
	})
	view.end(progress)
	_ = out.stderr.Flush() // Progress is not worth an exit code.
	if err != nil {
		return err
	}
	if signal := context.Cause(p.ctx); signal != nil && progress.ExitCode != 0 {
		progress.ExitCode = streamio.NewResult(signal).ExitCode
	}
	return out.finish(progress.ExitCode)
}
