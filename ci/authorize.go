package ci

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// authorize asks the forge about the actor, and narrows the task to what they
// may have. What an event says of its actor's role is never used.
func (j *job) authorize(ctx context.Context) error {
	actor := j.Event.Actor
	if actor.Login == "" && j.task.fixed {
		return nil // a schedule: whoever wrote the pipeline asked
	}
	if actor.Bot && !named(j.Bots, actor.Login) {
		refusal := skipf("%s is a bot that allowed-bots does not name", actor.Login)
		// The checks of Blitz's own push are a bot's doing too.
		if j.task.mayFollowUp && j.Event.Kind == PullUpdated {
			j.task.otherwise = refusal
			return nil
		}
		return refusal
	}
	writer, err := j.Forge.CanWrite(ctx, actor)
	switch {
	case err != nil:
		return fmt.Errorf("could not check what %s may do, so nothing was done: %w", actor.Login, err)
	case writer:
		j.writer = true
	case actor.Bot || named(j.Users, actor.Login):
		j.readOnly(actor.Login + " has no write access")
	case slices.Contains(j.Users, "*") || j.ForkReviews && j.task.mode == reviewing:
		j.outsider = true
		j.readOnly(actor.Login + " has no write access")
	default:
		if j.Event.Kind == Wrote && !j.task.fixed && !j.task.mayFollowUp {
			j.tellOnce(ctx, "access", "Blitz works only for people with write access to this repository. One of them can ask it for you.")
		}
		return skipf("%s has no write access; see allowed-users and fork-reviews", actor.Login)
	}
	return nil
}

func named(names []string, login string) bool {
	bare := func(name string) string { return strings.TrimSuffix(strings.ToLower(name), "[bot]") }
	return slices.ContainsFunc(names, func(name string) bool { return bare(name) == bare(login) })
}

// readOnly takes edits and commands away from the task.
func (j *job) readOnly(because string) {
	if j.task.mode == working {
		j.task.mode = answering
		j.note("This run could only read, since %s.", because)
	}
}
