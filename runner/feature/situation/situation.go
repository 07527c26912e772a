// Package situation tells an agent where it is and what it may do, so that it
// spends no step on finding out.
package situation

import (
	"context"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

const termsChanged = "Your terms are now these.\n"

// Feature adds the terms and a snapshot of the workspace to the system prompt, and
// the git status to a session's first prompt. own are the run's terms.
func Feature(own ext.Terms) ext.Feature {
	// told is what the main agent last heard of its terms, in any workspace.
	told := ""
	return ext.Feature{Open: func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		describe := func(agent ext.Agent) string {
			inForce := own
			if turn := s.Turn(); turn != nil {
				inForce = turn.Terms
			}
			return describeTerms(agent, inForce, s.CanAsk)
		}
		return ext.Parts{
			Snapshot: func(agent ext.Agent) string {
				terms := describe(agent)
				if agent.Depth() == 0 {
					told = terms
				}
				return terms + "\n\n" + describeWorkspace(agent)
			},
			// A change is appended, so that the system prompt and the provider's cache stay as they are.
			News: func(agent ext.Agent) []*model.Message {
				if agent.Depth() > 0 {
					return nil
				}
				was := told
				told = describe(agent)
				if told == was || was == "" && hasHeard(agent.Log().State(), w.Masker.Mask(told)) {
					return nil
				}
				return []*model.Message{model.Note(w.Masker.Mask(termsChanged + told))}
			},
			Observe: func(ctx context.Context, event ext.Event) error {
				started, ok := event.(ext.TurnStarted)
				if ok && started.Turn.Prompt != nil && len(s.Log.State().Turns) == 1 {
					if status := gitStatus(ctx, w); status != "" {
						s.Inbox.Note(status)
					}
				}
				return nil
			},
		}, nil
	}}
}

// hasHeard reports whether a resumed conversation knows these terms and no later ones.
func hasHeard(state *transcript.State, terms string) bool {
	changed := slices.ContainsFunc(state.Messages, func(message *model.Message) bool {
		return strings.HasPrefix(message.Text(), "<blitz>"+termsChanged)
	})
	return !changed && strings.Contains(state.Epoch.System, "\n\n"+terms+"\n\n")
}
