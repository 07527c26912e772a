package runner

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"reflect"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/commands"
	"github.com/blitz-runner/blitz/runner/internal/models"
	"github.com/blitz-runner/blitz/runner/internal/session"
	"github.com/blitz-runner/blitz/runner/internal/terms"
	"github.com/blitz-runner/blitz/runner/internal/wire/adkllm"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// This file hands each field of a Config to the part of Blitz that it is for. A
// part gets a field by having one of the same name and type in its own options.

func (c Config) terms() ext.Terms { return option.Hand[ext.Terms](c) }

// Limits are MaxCostUSD, Timeout and MaxTurns, as a user line gives them.
func (c Config) Limits() streamio.Limits {
	return streamio.Limits{MaxCostUSD: c.MaxCostUSD, Timeout: streamio.Duration(c.Timeout), MaxTurns: c.MaxTurns}
}

// Caps are the caps on cost and steps that the configuration sets for a whole run.
func (c Config) Caps() limits.Caps { return session.RunCaps(c.Limits(), c.Spelling) }

func (c Config) workspaceOptions(features []ext.Feature) workspace.Options {
	options := option.Hand[workspace.Options](c)
	options.Prepared = c.prepared
	options.Tools = ext.ToolNames(features)
	options.Declared = declaredSettings(features)
	options.NeedTrust = func(options workspace.Options, asked config.Settings, project fs.FS) []string {
		return ext.NeedTrust(features, options, asked, project)
	}
	return options
}

// declaredSettings are those of the options and of the features.
func declaredSettings(features []ext.Feature) (declared []config.Declaration) {
	for _, o := range option.Of[Config](option.Setting) {
		if name := o.Spelling(option.Setting); !config.IsBuiltIn(name) {
			declared = append(declared, config.Declaration{Name: name, Default: reflect.Zero(o.WrittenType()).Interface(), Tag: o.Tag})
		}
	}
	for _, feature := range features {
		declared = append(declared, feature.Settings...)
	}
	return declared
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
	options := option.Hand[models.Options](c)
	options.StartDir = cmp.Or(c.StartDir, c.Dir)
	if c.LLM != nil {
		name := "adk/" + c.LLM.Name()
		options.Given = &provider.Model{Name: name, ID: c.LLM.Name(), Small: name, Provider: adkllm.Provider{LLM: c.LLM}}
	}
	return options
}

func (c Config) sessionOptions() session.Options {
	features := c.features().all
	options := option.Hand[session.Options](c)
	options.Workspace = c.workspaceOptions(features)
	options.Models = c.modelOptions()
	options.Features = features
	options.Commands = commands.Of
	options.Terms = terms.Terms{Terms: c.terms(), Agent: c.Agent, HiddenTools: c.hiddenTools(), Limits: c.Limits()}
	options.Version = cmp.Or(c.Version, "dev")
	options.Origin.Kind = cmp.Or(c.Origin.Kind, "go")
	options.Transcript = option.Hand[transcript.Choice](c)
	options.Transcript.ID = c.SessionID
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
