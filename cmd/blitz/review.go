package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/ci/review/local"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/streamio"
)

type reviewCmd struct {
	Base   string `group:"Review" placeholder:"REF" help:"Review what has changed since HEAD left this branch or commit. Default: the pipeline's target, or the default branch."`
	Format string `group:"Review" enum:"text,json,sarif,codequality" default:"text" help:"text, json, sarif, or codequality for GitLab."`
	Output string `group:"Review" short:"o" placeholder:"FILE" help:"Write that format to a file, and text to stdout."`
	FailOn string `group:"Review" placeholder:"SEVERITY" help:"Exit 1 for a finding at least this grave: low, medium, high or critical."`

	runFlags `embed:""`
}

func (*reviewCmd) Help() string {
	return `It reviews commits, staged and unstaged edits and untracked files together, and changes nothing.

	blitz review --base HEAD
	blitz review --base origin/main --format sarif --output review.sarif --fail-on high`
}

func (c *reviewCmd) Run(p *process) error {
	var file reportFile
	if c.Output != "" {
		var err error
		if file, err = p.openReport("--output", c.Output, local.Failed(errKilled).Format(c.Format, p.version)); err != nil {
			return err
		}
	}
	threshold := review.Severity(strings.ToLower(c.FailOn))
	config, err := c.config(p)
	if c.FailOn != "" && threshold.Rank() < 0 {
		err = usageError("--fail-on is %q; give low, medium, high or critical", c.FailOn)
	} else if mode := config.PermissionMode; mode != "" && mode != "dont-ask" && mode != "plan" {
		err = usageError("a review only reads; leave out --permission-mode %s", mode)
	}
	ctx, clock := limits.WithTimeout(p.ctx, config.Timeout, "raise --timeout")
	defer clock.Stop()
	ctx, out := openOutput(ctx, p, "json")
	options := textout.Detect(p.env, p.stdout, p.stderr)
	outcome := local.Failed(err)
	if err == nil {
		steps := textout.New(io.Discard, unbatched{out.stderr}, options)
		progress := streamio.SinkFunc(func(event streamio.Event) error {
			// A turn with no verdict succeeds, but its review does not.
			if result, ok := event.(*streamio.Result); ok {
				fmt.Fprintf(unbatched{out.stderr}, "Cost: %s\n", textout.Cost(result.TotalCostUSD))
				return nil
			}
			return steps.Send(event)
		})
		outcome, err = local.Run(ctx, local.Config{Runner: config, Base: c.Base, Output: file.path, Progress: progress})
	}

	format := c.Format
	if c.Output != "" {
		format = "text"
		err = errors.Join(err, file.write(outcome.Format(c.Format, p.version)))
	}
	report := string(outcome.Format(format, p.version))
	if format == "text" {
		report = inert(report)
	} else if options.CILog {
		// Only a string can hold ##, and no line of JSON starts with ::.
		report = strings.ReplaceAll(report, "##", `#\u0023`)
	}
	_, _ = io.WriteString(out.stdout, report) // finish tells of a failure.
	if unwritten := out.finish(0); err != nil || !errors.Is(unwritten, exitStatus(0)) {
		return cmp.Or(err, unwritten)
	}
	if c.FailOn == "" {
		return nil
	}
	var gravest review.Severity
	if len(outcome.Findings) > 0 {
		gravest = outcome.Findings[0].Severity
	}
	return review.Gate(outcome.Verdict, gravest, threshold, "--fail-on")
}
