// Package progress lets an agent keep a task list and give up, and questions an
// answer that looks unfinished. Models often report failure as if it were an answer.
package progress

import (
	"context"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/streamio"
)

// Feature adds todo, give_up and the check of an answer.
func Feature() ext.Feature {
	open := func(_ *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		return ext.Parts{
			Tools: func(agent ext.Agent) []tool.Tool {
				if agent.Depth() > 0 {
					return []tool.Tool{giveUp()}
				}
				return []tool.Tool{todo(agent.Log()), giveUp()}
			},
			Checks: func(agent ext.Agent) []check.Check {
				if agent.Depth() > 0 {
					return nil
				}
				return []check.Check{confirmation(s, agent)}
			},
		}, nil
	}
	return ext.Feature{Tools: []string{"todo", GiveUpTool}, Open: open}
}

// confirmation asks, once a turn, whether an answer that looks unfinished stands.
func confirmation(s *ext.Session, agent ext.Agent) check.Check {
	earlier := agent.Log().State().Tasks
	decide := func(ctx context.Context, answer check.Subject) (check.Verdict, error) {
		if answer.Retried > 0 || agent.Policy().Mode() == permission.Plan {
			return check.Verdict{}, nil
		}
		tasks := agent.Log().State().Tasks
		// A list that an earlier prompt left open says nothing about this one.
		isOwnList := s.Turn().Prompt == nil || !slices.Equal(tasks, earlier)
		var doubt string
		switch {
		case isOwnList && slices.ContainsFunc(tasks, isOpen):
			doubt = "the task list has open tasks"
		case len(agent.Denials()) > 0 && len(agent.Workspace().Changes.SoFar(ctx)) == 0:
			doubt = "a call was denied and no file has changed"
		default:
			return check.Verdict{}, nil
		}
		const choices = "If it is done, give your whole answer again. If not, go on, or call give_up."
		advice := fmt.Sprintf("%s You answered, but %s. %s", model.ConfirmationQuestion, doubt, choices)
		return check.Verdict{Outcome: permission.Deny, Reason: doubt, Advice: advice}, nil
	}
	return check.Check{Name: "unfinished", At: check.Answer, Decide: decide, Retries: 1, Early: true}
}

func isOpen(task streamio.Task) bool { return task.Status != "done" }
