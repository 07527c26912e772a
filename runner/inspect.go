package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/guard"
	"github.com/blitz-runner/blitz/runner/internal/session"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/streamio"
)

// This file is for Blitz's own commands, and is no part of the supported API.

// An Inspection is a run's workspace and features, opened only to be looked at.
// It has no model and no session, and has started nothing.
type Inspection struct {
	Workspace *workspace.Workspace
	Features  *ext.Set

	config Config
	list   featureList
}

// Inspect reads the settings as [Open] does. Close the inspection after use.
func Inspect(ctx context.Context, config Config) (*Inspection, error) {
	i := &Inspection{config: config, list: config.features()}
	var err error
	if i.Workspace, err = workspace.Open(config.workspaceOptions(i.list.all)); err != nil {
		return nil, err
	}
	if i.Features, err = ext.Open(i.list.all, i.Workspace, &ext.Session{Context: ctx, Version: config.Version}); err != nil {
		i.Close()
		return nil, streamio.AsUsageError(err)
	}
	return i, nil
}

// Close ends whatever was started since.
func (i *Inspection) Close() {
	if i.Features != nil {
		i.Features.Close()
	}
	i.Workspace.Close()
	ext.Close(i.list.all)
}

// NetworkEnv is the environment for connecting outside a session. See [config.NetworkEnv].
func NetworkEnv(environ []string, dir string) ([]string, error) {
	return config.NetworkEnv(Config{Env: environ, Dir: dir}.Workspace().Settings())
}

// AskedFor lists the values in a project that need trust.
func AskedFor(options config.Options, trust config.Trust) []config.Value {
	return ext.AskedFor(Config{}.features().all, options, trust)
}

// Trial reads the guardrails and checked rules, to hold samples against them.
func (i *Inspection) Trial() (*guard.Trial, error) {
	if err := i.Features.ReadFiles(false); err != nil {
		return nil, err
	}
	budget := session.PromptBudget(i.config.Limits(), i.Workspace.Settings)
	return guard.NewTrial(i.Workspace, i.config.modelOptions(), budget), nil
}

// CheckPlugin loads the plugin in dir as a run would, and starts nothing of it.
// The error is what would stop every run, and ignored are the files that would
// be left out.
func CheckPlugin(ctx context.Context, environ []string, dir string) (ignored []string, err error) {
	empty, err := os.MkdirTemp("", "blitz-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(empty) }()
	i, err := Inspect(ctx, Config{Dir: empty, Env: environ, PluginDirs: []string{dir}, Project: os.DirFS(empty)})
	if err != nil {
		return nil, err
	}
	defer i.Close()
	return i.list.plugins.Problems(i.Workspace, i.Features)
}

// Definitions returns the files that say what a prompt does: the workflow,
// command or skill that it starts with, and the agents that it or the run names.
// What is built in has no file. A prompt that is not literal must name one of
// them, or a server's prompt. It needs no model.
func Definitions(config Config, prompt *streamio.User) ([]*markdown.File, error) {
	i, err := Inspect(context.Background(), config)
	if err != nil {
		return nil, err
	}
	defer i.Close()
	if err := i.Features.ReadFiles(false); err != nil {
		return nil, err
	}
	found, _, err := i.Features.Invocation(prompt)
	if err != nil {
		return nil, err
	}
	var files []*markdown.File
	// Only the run's own agent is the default one when it has no name.
	agents := []string{cmp.Or(config.Agent, ext.DefaultAgent)}
	if found != nil {
		files = append(files, found.File)
		agents = append(agents, found.Agents...)
	} else if name, _, _ := ext.SplitInvocation(prompt.Text); !prompt.Literal && !strings.HasPrefix(name, "mcp__") {
		return nil, fmt.Errorf("there is no workflow, command or skill %q; write .agents/workflows/%[1]s.flow.yaml, or correct the name", name)
	}
	for _, name := range agents {
		if profile, err := i.Features.Profile(name); err == nil && name != "" && !slices.Contains(files, profile.File) {
			files = append(files, profile.File)
		}
	}
	return slices.DeleteFunc(files, func(file *markdown.File) bool { return file == nil || file.Source.Origin == markdown.Bundled }), nil
}
