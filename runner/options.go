package runner

import (
	"cmp"
	"io/fs"
	"path/filepath"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/commands"
	"github.com/blitz-runner/blitz/runner/internal/models"
	"github.com/blitz-runner/blitz/runner/internal/session"
	"github.com/blitz-runner/blitz/runner/internal/terms"
	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// This file hands each field of a Config to the part of Blitz that it is for.

func (c Config) terms() ext.Terms {
	return ext.Terms{Setup: c.Setup, ConfineSetup: c.ConfineSetup, Verify: c.Verify, Protect: c.Protect}
}

func (c Config) limits() streamio.Limits {
	return streamio.Limits{MaxCostUSD: c.MaxCostUSD, Timeout: streamio.Duration(c.Timeout), MaxTurns: c.MaxTurns}
}

// Caps are the caps on cost and steps that the configuration sets for a whole run.
func (c Config) Caps() limits.Caps { return session.RunCaps(c.limits()) }

func (c Config) workspaceOptions(features []ext.Feature) workspace.Options {
	return workspace.Options{
		Dir:            c.Dir,
		AddDirs:        c.AddDirs,
		Env:            c.Env,
		Secrets:        c.Secrets,
		Project:        c.Project,
		ProjectDir:     c.ProjectDir,
		TrustProject:   c.TrustProject,
		PermissionMode: c.PermissionMode,
		Allow:          c.Allow,
		Deny:           c.Deny,
		Rules:          c.Rules,
		NoStoredAllows: c.NoStoredAllows,
		Verify:         c.Verify,
		AllowNetwork:   c.AllowNetwork,
		AllowHosts:     c.AllowHosts,
		PassEnv:        c.PassEnv,
		Expose:         c.Expose,
		BlockedPaths:   c.BlockedPaths,
		PatchFile:      c.PatchFile,
		ForCommit:      c.ForCommit,
		Unshared:       c.Unshared,
		Prepared:       c.prepared,
		Tools:          ext.ToolNames(features),
		NeedTrust: func(options workspace.Options, asked config.Settings, project fs.FS) []string {
			return ext.NeedTrust(features, options, asked, project)
		},
	}
}

// Workspace returns the options of the workspace that a run would open, for work
// that needs no session.
func (c Config) Workspace() workspace.Options { return c.workspaceOptions(c.features().all) }

// movedTo takes back the fields that a move to a worktree changes.
func (c Config) movedTo(options workspace.Options) Config {
	c.StartDir = cmp.Or(c.StartDir, c.Dir)
	c.Dir = options.Dir
	c.Project = options.Project
	c.ProjectDir = options.ProjectDir
	c.BlockedPaths = options.BlockedPaths
	c.PatchFile = options.PatchFile
	c.Unshared = options.Unshared
	c.prepared = options.Prepared
	return c
}

func (c Config) modelOptions() models.Options {
	options := models.Options{
		Model:         c.Model,
		FallbackModel: c.FallbackModel,
		Effort:        c.Effort,
		PriceAs:       c.PriceAs,
		StartDir:      cmp.Or(c.StartDir, c.Dir),
		Pool:          c.Pool,
	}
	if c.LLM != nil {
		name := "adk/" + c.LLM.Name()
		options.Given = &provider.Model{Name: name, ID: c.LLM.Name(), Small: name, Provider: adkllm.Provider{LLM: c.LLM}}
	}
	return options
}

func (c Config) sessionOptions() session.Options {
	features := c.features().all
	options := session.Options{
		Workspace:          c.workspaceOptions(features),
		Models:             c.modelOptions(),
		Features:           features,
		Commands:           commands.Of,
		Terms:              terms.Terms{Terms: c.terms(), Agent: c.Agent, HiddenTools: c.hiddenTools(), Limits: c.limits()},
		Budget:             c.Budget,
		Version:            cmp.Or(c.Version, "dev"),
		Record:             c.Record,
		SystemPrompt:       c.SystemPrompt,
		AppendSystemPrompt: c.AppendSystemPrompt,
		OnlyTighterModes:   c.OnlyTighterModes,
		PartialText:        c.PartialText,
		Attended:           c.Attended,
		ApprovalTimeout:    c.ApprovalTimeout,
		PauseForApproval:   c.PauseForApproval,
		AwaitPrompt:        c.AwaitPrompt,
		Transcript:         transcript.Choice{Resume: c.Resume, Continue: c.Continue, Fork: c.Fork, Name: c.Name, ID: c.SessionID, Ephemeral: c.Ephemeral},
		Cleared:            c.Cleared,
	}
	if c.JSONSchema != "" {
		options.LoadSchema = c.loadSchema
	}
	return options
}

func (c Config) loadSchema(w *workspace.Workspace) (*schema.Schema, error) {
	if c.SchemaFiles != nil && !filepath.IsAbs(c.JSONSchema) {
		return schema.LoadFS(c.JSONSchema, c.SchemaFiles, w.Dir, w.Blocked)
	}
	return schema.Load(c.JSONSchema, cmp.Or(c.StartDir, c.Dir), w.Blocked)
}
