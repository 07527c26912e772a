package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/acp"
)

type acpCmd struct {
	runFlags `embed:""`
}

func (*acpCmd) Help() string {
	return "An editor starts this, and speaks the Agent Client Protocol on stdin and stdout. The flags apply to all of its sessions, which share the caps."
}

func (c *acpCmd) Run(p *process) error {
	run, err := c.config(p)
	if err != nil {
		return err
	}
	run.Attended = true
	run.AwaitPrompt = true
	run.PartialText = true
	run.Details = true
	run.ThoughtSummaries = true
	run.Budget = limits.New(nil, run.Caps())
	ctx, out := openOutput(p.ctx, p, "stream-json")
	ctx, clock := limits.WithTimeout(ctx, run.Timeout, "raise --timeout")
	defer clock.Stop()
	if run.Timeout > 0 {
		out.giveUpAfter(run.Timeout)
	}
	busy := acp.Serve(ctx, editorHost{run, transcript.NewStore(env.List(run.Env).BlitzHome())}, p.version, p.stdin, out.stdout)
	if !busy && errors.Is(context.Cause(ctx), errReaderGone) { // That is how editors hang up.
		return nil
	}
	if flushed := out.finish(0); ctx.Err() == nil {
		return flushed
	}
	return context.Cause(ctx)
}

// An editorHost opens an editor's sessions with the command's flags.
type editorHost struct {
	run   runner.Config
	store transcript.Store
}

func (h editorHost) Open(ctx context.Context, request acp.Request) (acp.Session, error) {
	run := h.run
	run.Dir = request.Dir
	run.AddDirs = slices.Concat(run.AddDirs, request.AddDirs)
	run.Resume = request.Resume
	run.MCPServers = slices.Clone(run.MCPServers)
	for _, s := range request.Servers {
		// An editor gives every agent all of its servers, so one that is down must not stop the work.
		server := config.MCPServer{
			Name: s.Name, Type: s.Type, Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers, Optional: true, Source: "the editor",
		}
		if err := server.Check(); err != nil {
			return nil, usageError("the editor's MCP server %.64q: %w", s.Name, err)
		}
		if !run.StrictMCP {
			run.MCPServers = append(run.MCPServers, mcp.Server{MCPServer: server})
		}
	}
	session, err := runner.Open(ctx, run)
	if err != nil {
		return nil, cmp.Or(asNoKey(err), err)
	}
	return session, nil
}

// CheckKey leaves any other fault to the session that meets it.
func (h editorHost) CheckKey() error { return asNoKey(runner.Check(h.run)) }

// asNoKey returns nil for an error that is not about a missing key.
func asNoKey(err error) error {
	if _, noKey := errors.AsType[model.NoKeyError](err); noKey {
		return &acp.NoKeyError{Err: err}
	}
	return nil
}

func (h editorHost) Stored(dir string) (stored []acp.Stored, err error) {
	all, err := h.store.List()
	resolved := pathpolicy.Resolve(dir)
	for _, info := range all {
		if info.Turns > 0 && info.Damage == "" && (dir == "" || info.Workspace == resolved) {
			stored = append(stored, acp.Stored{ID: info.ID, Dir: info.Workspace, Title: info.Title, Updated: info.Updated})
		}
	}
	return stored, err
}

func (h editorHost) Past(id string) (past []acp.Said, err error) {
	history, err := h.store.Read(id)
	if err != nil {
		return nil, err
	}
	for _, entry := range history.Entries {
		switch {
		case entry.Turn != nil:
			past = append(past, said(entry.Turn.Message)...)
		case entry.Message != nil:
			past = append(past, said(entry.Message)...)
		case entry.Tasks != nil:
			past = append(past, acp.Said{Event: &streamio.Tasks{Tasks: entry.Tasks.Tasks}})
		}
	}
	return past, nil
}

// said leaves out what Blitz itself told the agent, and what a guardrail held back.
func said(message *model.Message) (past []acp.Said) {
	if text := message.Shown(); message.Role != model.User && text != "" {
		past = append(past, acp.Said{Event: &streamio.Text{Text: text}})
	}
	for _, block := range message.Blocks {
		switch {
		case block.Call != nil:
			past = append(past, acp.Said{Event: &streamio.ToolCall{ID: block.Call.ID, Name: block.Call.Name, Args: block.Call.Args}})
		case block.Result != nil:
			past = append(past, acp.Said{Event: &streamio.ToolResult{ID: block.Result.ID, Output: block.Result.Output, IsError: block.Result.IsError}})
		case block.Text == "" || message.Role != model.User:
		case !strings.HasPrefix(strings.TrimSpace(block.Text), "<blitz>"):
			past = append(past, acp.Said{Prompt: block.Text})
		}
	}
	return past
}
