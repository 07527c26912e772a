package commands

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/streamio"
)

// jobsPatience bounds the wait for background commands, since a server never ends.
const jobsPatience = 10 * time.Minute

func (c core) cd(ctx context.Context, args string) (string, any, error) {
	dir, force := ext.CutFlag(args, "--force")
	dir, wait := ext.CutFlag(dir, "--wait")
	dir, ask := ext.CutFlag(dir, "--ask")
	if dir == "" {
		return ext.ShowValue("workspace", c.Workspace.Dir)
	}
	if quote := dir[:1]; len(dir) > 2 && strings.ContainsAny(quote, `"'`) && strings.HasSuffix(dir, quote) {
		dir = dir[1 : len(dir)-1] // as one types it in a shell
	}
	if rest, ok := strings.CutPrefix(dir+"/", "~/"); ok {
		dir = filepath.Join(c.Workspace.Options.Env.Home(), rest)
	} else if !filepath.IsAbs(dir) {
		dir = filepath.Join(c.Workspace.Dir, dir)
	}
	if !workspace.IsFolder(dir) {
		return "", nil, fmt.Errorf("%s is not a folder, so the session stays in %s", dir, c.Workspace.Dir)
	}
	if ask {
		if _, _, err := c.reviewTrust(ctx, c.Workspace.Options.Elsewhere(dir).Settings(), true); err != nil {
			return "", nil, err
		}
	}
	way := ""
	if wait {
		way = "wait"
	} else if force {
		way = "kill"
	}
	if err := c.leaveJobs(ctx, way, ask); err != nil {
		return "", nil, err
	}
	if err := c.Move(ctx, dir); err != nil {
		return "", nil, err
	}
	return ext.ShowValue("workspace", c.Workspace.Dir)
}

// leaveJobs returns nil once the background commands have ended, or may be
// ended. way is "wait", "kill", or anything else to stay.
func (c core) leaveJobs(ctx context.Context, way string, ask bool) (err error) {
	running := c.Workspace.Sandbox.Jobs
	count := func() string { return spelling.Count(running(), "background command") }
	if way == "" && ask && running() > 0 {
		if way, err = c.choose(ctx, "The move would end "+count()+".", "cancel", "wait", "kill"); err != nil {
			return err
		}
	}
	for start := time.Now(); way == "wait" && running() > 0 && time.Since(start) < jobsPatience; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
	if way != "kill" && running() > 0 {
		return fmt.Errorf("the session stays here, with %s running; to move, add --wait or --force", count())
	}
	return nil
}

// choose asks a question of a command's own. With no answer it returns "".
func (c core) choose(ctx context.Context, question string, options ...string) (string, error) {
	answers, err := c.Seam.Requests.Ask(tool.WithScope(ctx, tool.Scope{Transient: true, Emit: c.Seam.Emit}), &streamio.Question{Question: question, Options: options})
	if errors.Is(err, request.ErrNobody) || errors.Is(err, request.ErrTimeout) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return strings.ToLower(strings.TrimSpace(strings.Join(answers[0], " "))), nil
}
