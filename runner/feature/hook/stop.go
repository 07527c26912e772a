package hook

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

// maxContinues is how often stop hooks may send the agent back in one turn.
const maxContinues = 5

// Checks returns the stop hooks as an end-of-turn check, if there are any.
func (s *Set) Checks() []loop.Check {
	if !s.Has(Stop) {
		return nil
	}
	continued := 0
	return []loop.Check{{Retries: maxContinues, Run: func(ctx context.Context, answer string) error {
		var reasons, refusals []string
		for _, h := range s.hooks[Stop] {
			reply, err := s.run(ctx, h, s.complete(Event{Name: Stop, Result: answer, Continued: continued}))
			switch {
			case err != nil:
				return err
			case reply.failed:
				return streamio.Fail(streamio.Blocked, "%s", reply.Reason)
			case reply.Decision == permission.Deny:
				refusals = append(refusals, s.refusal(h, reply))
			case !reply.Continue:
				continue
			}
			reasons = append(reasons, cmp.Or(s.bounded(reply.Reason), "Go on with the task."))
		}
		if len(reasons) == 0 {
			return nil
		}
		wish := strings.Join(reasons, "\n")
		back := &loop.SendBack{Code: "hook", Feedback: "One of the user's hooks says that you are not done: " + wish}
		switch continued++; {
		case len(refusals) > 0:
			back.Failure = streamio.Fail(streamio.Blocked, "the answer does not stand: %s", strings.Join(refusals, "; "))
		case continued > maxContinues:
			s.config.Notice("hook", fmt.Sprintf("stop hooks have kept the agent going %d times, which is the most; they still say: %.500s", maxContinues, wish))
			return nil
		default:
			back.Failure = fmt.Errorf("a stop hook says: %.500s", wish)
		}
		return back
	}}}
}
