package verify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Feature holds the main agent's answer to its turn's checks. With onlyChanges, a
// turn that changed no file is not checked.
func Feature(onlyChanges bool) ext.Feature {
	return ext.Feature{Open: func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		// current serves the running turn, once that is in the transcript.
		var current *verifier
		suspected := &suspects{}
		decide := func(ctx context.Context, _ check.Subject) (check.Verdict, error) { return current.decide(ctx) }
		return ext.Parts{
			Checks: func(agent ext.Agent) []check.Check {
				watch := check.Check{Name: "verify", At: check.Result, Decide: suspected.note}
				if agent.Depth() > 0 {
					return []check.Check{watch}
				}
				return []check.Check{watch, {Name: "verify", At: check.Answer, Decide: decide, Retries: retries}}
			},
			Observe: func(ctx context.Context, event ext.Event) error {
				switch event := event.(type) {
				case ext.TurnOpened:
					return streamio.AsUsageError(validate(event.Turn.Terms))
				case ext.TurnStarted:
					current = &verifier{Workspace: w, turn: event.Turn, unsettled: unsettledTurns(s.Log.State()), judge: s.Judge(""), suspects: suspected, onlyChanges: onlyChanges}
					return current.joinLeftovers(ctx)
				case ext.AttemptFailed:
					current.failedAt = ""
				case ext.TurnEnded:
					if prompt := event.Turn.Prompt; event.Err == nil && (prompt == nil || !prompt.NoReply) {
						suspected.clear()
					}
					if event.Err == nil && len(event.Turn.Result.Verified) > 0 {
						current.clearLeftovers()
					}
				case ext.WorkKept:
					current.ended = true
					return current.recordChanged(ctx)
				}
				return nil
			},
		}, nil
	}}
}

// validate refuses terms that could not be applied.
func validate(terms ext.Terms) error {
	if len(terms.Protect) > 0 && len(terms.Verify) == 0 {
		return errors.New("--protect says what the checks see, and there is no check; add --verify, or keep files from being changed with --deny 'write(GLOB)'")
	}
	for _, glob := range terms.Protect {
		if strings.TrimSpace(glob) == "" || !doublestar.ValidatePattern(glob) || strings.HasPrefix(glob, "../") {
			return fmt.Errorf("--protect %q is not a glob within the workspace; give one such as 'tests/**'", glob)
		}
	}
	return nil
}

// unsettledTurns returns the latest turn, and the failed ones just before it. What
// they did is held to the checks together, or a second prompt would make a test
// that the first deleted count as never having been there.
func unsettledTurns(state *transcript.State) []transcript.Turn {
	first := len(state.Turns) - 1
	for first > 0 && state.Turns[first-1].Status != streamio.Success {
		first--
	}
	return state.Turns[first:]
}
