package loop_test

import (
	"context"
	"slices"
	"testing"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/streamio"
)

// rejecting is a check that sends the agent back for each of the bad answers.
func rejecting(name string, retries int, bad ...string) check.Check {
	return check.Check{Name: name, At: check.Answer, Retries: retries, Decide: func(_ context.Context, answer check.Subject) (check.Verdict, error) {
		if !slices.Contains(bad, answer.Text) {
			return check.Verdict{}, nil
		}
		return check.Verdict{
			Outcome: permission.Deny,
			Status:  streamio.VerifyFailed,
			Reason:  "the " + name + " failed",
			Advice:  "Mend the " + name + ".",
			Output:  name + " output",
		}, nil
	}}
}

func TestACheckSendsTheAgentBackWithItsOutputUntilItPasses(t *testing.T) {
	f := newFixture(t, []string{say("bad"), work("mend"), say("good")}, rejecting("tests", 3, "bad"))
	f.run(t.Context(), streamio.Success, 3)
	f.wantTold("Mend the tests.", 1)
	f.wantTold("tests output", 1)
	f.wantJobs("mend")
}

func TestACheckFailsTheTurnOnceItsRetriesAreUsed(t *testing.T) {
	for retries := range 3 {
		f := newFixture(t, slices.Repeat([]string{say("bad")}, 5), rejecting("tests", retries, "bad"))
		f.run(t.Context(), streamio.VerifyFailed, retries+1)
		f.wantTold("Mend the tests.", retries)
	}
}

func TestEachCheckHasItsOwnRetriesAndTheFirstIsHeardFirst(t *testing.T) {
	replies := []string{say("both bad"), say("bad style"), say("good")}
	f := newFixture(t, replies, rejecting("tests", 1, "both bad"), rejecting("style", 1, "both bad", "bad style"))
	f.run(t.Context(), streamio.Success, 3)
	f.wantTold("Mend the tests.", 1)
	f.wantTold("Mend the style.", 1)
}

func TestAMendedAnswerMeetsTheEarlierChecksAgain(t *testing.T) {
	replies := []string{say("bad style"), say("bad tests")}
	f := newFixture(t, replies, rejecting("tests", 0, "bad tests"), rejecting("style", 1, "bad style"))
	f.run(t.Context(), streamio.VerifyFailed, 2)
}

func TestACheckThatCannotBeMendedIsNotRetried(t *testing.T) {
	blocking := check.Check{At: check.Answer, Retries: 3, Decide: func(context.Context, check.Subject) (check.Verdict, error) {
		return check.Verdict{Outcome: permission.Deny, Status: streamio.Blocked, Final: true}, nil
	}}
	f := newFixture(t, []string{say("bad"), say("good")}, blocking)
	f.run(t.Context(), streamio.Blocked, 1)
}

func TestACheckThatWasCancelledNeitherPassesNorSendsTheAgentBack(t *testing.T) {
	for _, answer := range []string{"good", "bad"} {
		ctx, cancel := context.WithCancelCause(t.Context())
		cancelled := check.Check{At: check.Answer, Retries: 3, Decide: func(ctx context.Context, answer check.Subject) (check.Verdict, error) {
			cancel(streamio.Fail(streamio.Interrupted, "the user stopped it"))
			return rejecting("tests", 0, "bad").Decide(ctx, answer)
		}}
		f := newFixture(t, []string{say(answer), say("good")}, cancelled)
		f.run(ctx, streamio.Interrupted, 1)
		f.wantTold("Mend the tests.", 0)
	}
}

func TestChecksWaitUntilTheAgentHasNothingMoreToHear(t *testing.T) {
	f := newFixture(t, []string{say("early"), say("final")}, rejecting("tests", 0, "early"))
	f.turn.More = func(context.Context) (bool, error) { return f.turn.Answer == "early", nil }
	f.run(t.Context(), streamio.Success, 2)
}
