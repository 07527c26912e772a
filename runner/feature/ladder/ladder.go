// Package ladder hands a failed turn to the next of some models.
//
// A change of model loses the provider's cache, so it comes between attempts and
// never between steps. The next model starts from the original files and a short
// account, since the failed conversation would cost more and mislead it.
package ladder

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/changes"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// mendable are the ends that a stronger model may avoid.
var mendable = []streamio.Status{streamio.VerifyFailed, streamio.Incomplete, streamio.Stuck, streamio.InvalidOutput, streamio.GoalUnmet}

// Feature climbs the models of a turn's terms.
func Feature() ext.Feature {
	return ext.Feature{Open: func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		// current is nil while the running turn has no ladder.
		var current *climb
		observe := func(ctx context.Context, event ext.Event) error {
			switch event := event.(type) {
			case ext.TurnOpened:
				current = nil
				return checkModels(event.Turn)
			case ext.TurnStarted:
				if len(event.Turn.Terms.EscalateTo) == 0 {
					return nil
				}
				if event.Turn.Program != nil {
					event.Turn.Notice("escalate", "a workflow's commands are never run twice, so no other model takes over if it fails")
					return nil
				}
				current = &climb{workspace: w, session: s, turn: event.Turn}
				if err := current.enterRung(); err != nil {
					return err
				}
				return current.takeBackAgain(ctx)
			case ext.TurnEnded:
				if current != nil {
					event.Result.Rungs = append(current.stored().Rungs, current.outcome(event.Err))
				}
			}
			return nil
		}
		retry := func(ctx context.Context, failure error) (bool, error) {
			if current == nil {
				return false, nil
			}
			return current.retry(ctx, failure)
		}
		return ext.Parts{Observe: observe, Retry: retry}, nil
	}}
}

// checkModels finds a model that cannot be had before the first one is paid for.
func checkModels(turn *ext.Turn) error {
	for _, name := range turn.Terms.EscalateTo {
		if err := turn.CheckModel(name); err != nil {
			return streamio.AsUsageError(fmt.Errorf("the model to escalate to, %s: %w", name, err))
		}
	}
	return nil
}

// A climb is one turn's way up its ladder. The transcript knows which rung it is on.
type climb struct {
	workspace *workspace.Workspace
	session   *ext.Session
	turn      *ext.Turn
	// model is the present rung's.
	model string
	// takenBack is the latest attempt that this run took out of the workspace, if any.
	takenBack *checkpoint.Changes
}

func (c *climb) stored() transcript.Turn { return c.session.Log.State().LastTurn() }

// rung counts from 0, which is the turn's own model.
func (c *climb) rung() int { return min(len(c.stored().Rungs), len(c.turn.Terms.EscalateTo)) }

// enterRung puts the present rung's model and its share of the caps in force.
func (c *climb) enterRung() error {
	rung := c.rung()
	models := c.turn.Terms.EscalateTo
	if rung > 0 {
		if err := c.turn.UseModel(models[rung-1]); err != nil {
			return err
		}
	}
	c.model = c.turn.Model().Name
	c.turn.Budget.Share(len(models) - rung + 1)
	return nil
}

func (c *climb) outcome(err error) streamio.Rung {
	state := c.session.Log.State()
	result := streamio.NewResult(err)
	rung := streamio.Rung{Model: c.model, Status: result.Status, Error: c.workspace.Masker.Mask(result.Error)}
	if !c.turn.Budget.Totals().Unpriced {
		rung.CostUSD = new((limits.USD(state.Spend.KnownUSD()) - limits.USD(state.LastTurn().SpentBeforeRungUSD)).USD())
	}
	return rung
}

// canClimb reports whether another model is left, and could do better.
func (c *climb) canClimb(ctx context.Context, failure error) bool {
	budget := c.turn.Budget
	if ctx.Err() != nil || c.rung() == len(c.turn.Terms.EscalateTo) {
		return false
	}
	if !slices.Contains(mendable, streamio.NewResult(failure).Status) && !budget.ShareRanOut(failure) {
		return false
	}
	budget.Share(1)
	cost, steps := budget.Left()
	return cost > 0 && steps > 0
}

func (c *climb) retry(ctx context.Context, failure error) (again bool, err error) {
	if !c.canClimb(ctx, failure) {
		c.keepSomeWork(ctx)
		return false, nil
	}
	// Its sub-agents end first, since their last calls are part of its cost.
	_ = c.session.Features().Publish(ctx, ext.AttemptFailed{Turn: c.turn})
	ended := c.outcome(failure)
	next := c.turn.Terms.EscalateTo[c.rung()]
	files, err := c.setAside(ctx, &ended)
	if err != nil {
		return false, err
	}
	c.turn.Notice("escalate", fmt.Sprintf("%s ended as %s, so %s takes over. %s", ended.Model, ended.Status, next, files.forUser))

	note := "Another model tried this task and failed. " + files.forModel + " How it ended follows."
	if err := c.turn.StartOver(ctx, ended, note, c.account(ended, files.paths)); err != nil {
		return false, err
	}
	return true, c.enterRung()
}

// account quotes what a model or a command wrote, so the next model gets it as data.
func (c *climb) account(ended streamio.Rung, paths []string) string {
	const maxReason, maxOutput = 2000, 4000
	lines := []string{fmt.Sprintf("%s: %s", ended.Status, model.Excerpt(ended.Error, maxReason))}
	if len(paths) > 0 {
		lines = append(lines, "It had changed: "+changes.Names(paths))
	}
	for _, run := range c.turn.Result.Verified {
		if run.ExitCode != 0 {
			lines = append(lines, "The check `"+run.Command+"` then printed:", model.Excerpt(run.Output, maxOutput))
		}
	}
	return strings.Join(lines, "\n")
}
