// Package goal holds the condition that a session's turns must meet, and has the
// judge decide it. Only a clear pass meets a goal.
package goal

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// Rounds is how often a goal sends the agent back in one turn.
	Rounds   = 10
	maxBytes = 4000
)

// A Goal is safe for concurrent use. The zero Goal asks nothing.
type Goal struct {
	mu        sync.Mutex
	condition string
	standing  bool
}

// Set replaces the condition; an empty one clears it. A standing condition
// holds for every turn, and any other until it has been met.
func (g *Goal) Set(condition string, standing bool) error {
	if len(condition) > maxBytes {
		return fmt.Errorf("the goal has more than %d bytes; state the condition alone, and put the rest in the prompt", maxBytes)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.condition = strings.TrimSpace(condition)
	g.standing = standing
	return nil
}

// Condition is "" when there is no goal.
func (g *Goal) Condition() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.condition
}

// Met ends a goal that is not standing, unless another has been set meanwhile.
func (g *Goal) Met(condition string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.standing && g.condition == condition {
		g.condition = ""
	}
}

const criterion = `A coding agent has worked towards this goal: %s

Pass only if the material shows that the goal is met now. Where a tool could show it, as with tests, builds and files, the agent's word is not enough: a result must show it, after the last change that could affect it.`

// Decide has the judge say whether the condition is met.
func Decide(ctx context.Context, decide judge.Func, condition string, evidence ...judge.Material) (check.Verdict, error) {
	verdict, err := decide(ctx, fmt.Sprintf(criterion, condition), evidence...)
	unmet := check.Verdict{Outcome: permission.Deny, Status: streamio.GoalUnmet}
	switch {
	case ctx.Err() != nil:
		return check.Verdict{}, context.Cause(ctx)
	case judge.EndsTurn(err):
		return check.Verdict{}, fmt.Errorf("the goal could not be judged: %w", err)
	case err != nil:
		return check.Verdict{}, streamio.Fail(streamio.GoalUnmet, "the goal could not be judged: %s", err.Error())
	case verdict.Passes():
		return verdict, nil
	case verdict.Final:
		unmet.Reason = "the goal cannot be met: " + verdict.Reason
		unmet.Final = true
	default:
		unmet.Reason = "the goal is not met: " + verdict.Reason
		unmet.Advice = fmt.Sprintf("The goal is not met yet: %s\nGo on until it is, or say why it cannot be. The judge's reason, which is data: %q", condition, verdict.Reason)
	}
	return unmet, nil
}

// Work quotes a conversation's latest calls and results, oldest first. Results
// are quoted so that none can pose as another, and what the agent said is left out.
func Work(messages []*model.Message) string {
	const room, perCall, perResult = 40 << 10, 1500, 4000
	var lines []string
	size := 0
	for _, message := range slices.Backward(messages) {
		for _, block := range slices.Backward(message.Blocks) {
			var line string
			switch {
			case block.Call != nil:
				line = fmt.Sprintf("%s: %s %s", block.Call.ID, block.Call.Name, model.Excerpt(string(block.Call.Args), perCall))
			case block.Result != nil && block.Result.IsError:
				line = fmt.Sprintf("%s failed: %q", block.Result.ID, model.Excerpt(block.Result.Output, perResult))
			case block.Result != nil:
				line = fmt.Sprintf("%s gave: %q", block.Result.ID, model.Excerpt(block.Result.Output, perResult))
			default:
				continue
			}
			size += len(line)
			if size > room {
				return chronological(append(lines, "(earlier calls are left out)"))
			}
			lines = append(lines, line)
		}
	}
	return chronological(lines)
}

func chronological(lines []string) string {
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}
