package runner

import (
	"cmp"
	"io/fs"
	"os"
	"slices"

	"github.com/blitz-runner/blitz/runner/feature/guard"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/feature/workflow"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// SettingsOptions says how a run loads its settings, so that whatever shows or
// records trust covers the same files.
func SettingsOptions(run Config) config.Options {
	return config.Options{Env: run.Env, Dir: run.Dir, Project: run.Project, ProjectDir: run.ProjectDir, TrustProject: run.TrustProject, Runnable: run.runnable}
}

// runnable names the project's files that run code or loosen policy.
func (c Config) runnable(asked config.Settings, project fs.FS) []string {
	many := project
	if c.Project == nil { // The same files, at a third of the system calls.
		many = markdown.Disk(pathpolicy.Resolve(cmp.Or(c.ProjectDir, c.Dir)))
	}
	dir := pathpolicy.Resolve(c.Dir)
	claude, _ := foreign.ReadProjectHooks(many) // A broken file matters only once it is trusted.
	return slices.Concat(
		prompts.NeedTrust(many),
		workflow.NeedTrust(many),
		subagent.NeedTrust(many),
		mcp.Runnable(asked, dir, project),
		claude.Files,
		hook.Scripts(append(hook.FromSettings(asked.Hooks), claude.Hooks...), dir, project),
		guard.Loosening(many),
	)
}

// AskedFor lists the values that need trust: those of the settings, and the
// servers and hooks in the project's other files. A run says what is wrong with those.
func AskedFor(options config.Options, trust config.Trust) []config.Value {
	values, project := slices.Clone(trust.Items), options.Project
	if project == nil {
		project = markdown.Disk(pathpolicy.Resolve(options.Dir))
	}
	servers, _ := mcp.ProjectServers(project)
	for _, server := range servers {
		values = append(values, config.Value{Key: "mcp.servers", Value: server.Shown(true), Source: server.Source})
	}
	claude, _ := foreign.ReadProjectHooks(project)
	for _, h := range claude.Hooks {
		values = append(values, config.Value{Key: "hooks." + string(h.Event), Value: h.Summary(), Source: h.Source})
	}
	return values
}

// projectFiles are those that the place's trust was decided on.
func (s *Session) projectFiles(p *place) fs.FS {
	if s.config.Project != nil {
		return s.config.Project
	}
	return os.DirFS(p.dir)
}
