// Package tools has the features that give an agent its hands: files and commands.
package tools

import (
	"context"
	"slices"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/internal/wire"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// Files gives agents the file tools.
func Files() ext.Feature {
	reading := []string{"read_file", "list_files", "glob", "grep"}
	writing := []string{"write_file", "edit_file", "delete_file", "apply_patch"}
	open := func(_ *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		return ext.Parts{Tools: func(agent ext.Agent) []tool.Tool {
			tools := file.Tools(FileOptions(agent))
			for i, t := range tools {
				tools[i].Unlisted = slices.Contains(writing, t.Name) && !CanChangeFiles(s, agent, t.Name)
			}
			return agent.Workspace().Secrets.FileTools(tools)
		}}, nil
	}
	return ext.Feature{Tools: slices.Concat(reading, writing), Open: open}
}

// FileOptions are what an agent's file tools work with.
func FileOptions(agent ext.Agent) file.Options {
	w := agent.Workspace()
	return file.Options{
		Workspace:  w.Files,
		Hidden:     w.Policy.Hidden,
		HoldsMask:  w.Masker.HoldsMask,
		Mask:       w.Masker.Redact,
		ApplyPatch: agent.Model().ApplyPatch,
		PDFs:       wire.TakesPDFs(agent.Model().Name),
		Log:        agent.Log(),
	}
}

// Shell gives agents commands. The notices of those in the background go to the main agent.
func Shell() ext.Feature {
	open := func(home *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		shellOf := func(w *workspace.Workspace) *shell.Shell {
			return scope.Get(&w.Scope, func() *shell.Shell {
				config := shell.Config{Sandbox: w.Sandbox, Files: w.Files}
				// A sub-agent's worktree ends with its task, so nothing is to be heard from there.
				if w == home {
					config.Notify = s.Inbox.Wake
				}
				return shell.New(config)
			})
		}
		// earlier counts the background commands from before the running turn.
		earlier := 0
		return ext.Parts{
			Observe: func(_ context.Context, event ext.Event) error {
				switch event.(type) {
				case ext.TurnStarted:
					earlier = shellOf(home).Started()
				case ext.AttemptFailed:
					shellOf(home).EndAfter(earlier)
				}
				return nil
			},
			Tools: func(agent ext.Agent) []tool.Tool {
				w := agent.Workspace()
				tools := w.CommandTools(shellOf(w).Tools()...)
				if ruledOut(agent, "run_shell_command") {
					for i := range tools {
						tools[i].Unlisted = true
					}
				}
				return tools
			},
			Await: func(ctx context.Context, agent ext.Agent, wait ext.Wait) (bool, error) {
				if agent.Depth() > 0 {
					return false, nil
				}
				return shellOf(home).Await(ctx, wait.Wake, wait.Arrived)
			},
		}, nil
	}
	return ext.Feature{Tools: []string{"run_shell_command", "shell_output", "kill_shell"}, Open: open}
}

// Given offers every agent the tools of the program that embeds Blitz.
func Given(tools []tool.Tool) ext.Feature {
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return ext.Fixed(names, ext.Parts{Tools: func(ext.Agent) []tool.Tool { return tools }})
}
