package subagent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/streamio"
)

// tasksOf returns the tasks that an agent has handed out, which end with its work.
func (o *opened) tasksOf(agent ext.Agent) *Tasks {
	return scope.Get(agent.Scope(), func() *Tasks {
		tasks := NewTasks(func(ctx context.Context, job Job) (Work, error) { return o.delegate(ctx, agent, job) })
		agent.Scope().Defer(func() { closeTasks(agent, tasks) })
		return tasks
	})
}

// closeTasks ends an agent's tasks, and says what work is lost.
func closeTasks(agent ext.Agent, tasks *Tasks) {
	lost, denials := tasks.Close()
	agent.Denials(denials...)
	if len(lost) > 0 {
		agent.Notice("tasks_stopped", "the turn ended before it had the reports of these tasks:\n"+strings.TrimSpace(Describe(lost)))
	}
}

func (o *opened) delegate(ctx context.Context, parent ext.Agent, job Job) (Work, error) {
	if job.Isolated && parent.Policy().Mode() == permission.Plan {
		return Work{}, errors.New("plan mode makes no worktree; leave out isolation")
	}
	profile := o.profileOf(job.Agent)
	if job.Model != "" {
		profile.Model = job.Model
		profile.Trusted = false // A model's choice must not take the work to another provider.
	}
	child, err := parent.Delegate(ctx, profile)
	if err != nil {
		return Work{}, err
	}
	run := func(ctx context.Context) (report ext.Report) {
		features := o.session.Features()
		_ = features.Publish(ctx, ext.SubAgentStarted{Name: job.Agent.Name, Prompt: job.Prompt})
		if job.Isolated {
			report = runIsolated(ctx, o.workspace, child, job)
		} else {
			report = child.Run(ctx, parent.Workspace(), job.Prompt)
		}
		_ = features.Publish(ctx, ext.SubAgentEnded{Name: job.Agent.Name, Answer: report.Answer})
		return report
	}
	return Work{Run: run, CostUSD: child.CostUSD}, nil
}

// runIsolated has a sub-agent work in a worktree of its own, with its own sandbox.
// If its work cannot be committed there, the parent's turn fails.
func runIsolated(ctx context.Context, from *workspace.Workspace, child ext.SubAgent, job Job) ext.Report {
	w, tree, err := from.Isolate(ctx, child.Notice)
	if err != nil {
		return ext.Report{Err: err}
	}
	report := child.Run(ctx, w, job.Prompt)
	w.Close()

	// Work that a stop cut short is kept too.
	ctx = context.WithoutCancel(ctx)
	name := job.Agent.Name
	moved, err := tree.Commit(ctx, "Work of the "+name+" agent", w.Blocked)
	var ignored []string
	if err == nil {
		ignored, err = tree.Ignored(ctx)
	}
	// The worktree goes only if it holds nothing.
	if err != nil || len(ignored) > 0 {
		tree.Keep()
	} else if !moved {
		tree.Abandon(ctx)
		return report
	}
	tree.Close()
	if err != nil {
		report.Err = streamio.Fail(streamio.Failed, "the work of %s could not be committed, and stays in %s: %w", name, tree.Dir, err)
		return report
	}
	if moved {
		report.Answer += fmt.Sprintf("\n\nIts work is committed on the branch %s, and is not merged.", tree.Branch)
		child.Notice("worktree", fmt.Sprintf("the work of %s is on the branch %s", name, tree.Branch))
	}
	if len(ignored) > 0 {
		where := fmt.Sprintf("ignored files, which are in no commit and stay in %s: %s", tree.Dir, changes.Names(ignored))
		report.Answer += "\n\nIt made " + where + "."
		child.Notice("worktree", name+" made "+where)
	}
	return report
}
