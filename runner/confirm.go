package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

// confirmDone returns the check that asks, once a turn, whether an answer that
// looks unfinished stands. Models often report failure as if it were an answer.
func (t *turn) confirmDone() func(context.Context, string) error {
	asked := false
	// A list that an earlier prompt left open says nothing about this one.
	var earlierTasks []streamio.Task
	if t.prompt != nil {
		earlierTasks = t.s.log.State().Tasks
	}
	return func(ctx context.Context, _ string) error {
		if asked || t.place.policy.Mode() == permission.Plan {
			return nil
		}
		tasks := t.s.log.State().Tasks
		var doubt string
		switch {
		case slices.ContainsFunc(tasks, isOpen) && !slices.Equal(tasks, earlierTasks):
			doubt = "the task list has open tasks"
		case len(t.Denials) > 0 && len(t.place.changes.SoFar(ctx)) == 0:
			doubt = "a call was denied and no file has changed"
		default:
			return nil
		}
		asked = true
		return &loop.SendBack{
			Code: "unfinished",
			Feedback: model.ConfirmationQuestion + " You answered, but " + doubt + ". " +
				"If it is done, give your whole answer again. If not, go on, or call give_up.",
			Failure: errors.New(doubt),
		}
	}
}

func isOpen(task streamio.Task) bool { return task.Status != "done" }
