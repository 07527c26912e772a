package loop_test

import (
	"context"
	"slices"
	"testing"

	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/streamio"
)

// rejecting is a check that sends the agent back for each of the bad answers.
func rejecting(name string, retries int, bad ...string) loop.Check {
	return loop.Check{Retries: retries, Run: func(_ context.Context, answer string) error {
		if !slices.Contains(bad, answer) {
			return nil
		}
		return &loop.SendBack{
			Feedback: "Mend the " + name + ".",
			Output:   name + " output",
			Failure:  streamio.Fail(streamio.VerifyFailed, "the %s failed", name),
		}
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
	blocking := loop.Check{Retries: 3, Run: func(context.Context, string) error { return streamio.Fail(streamio.Blocked, "never") }}
	f := newFixture(t, []string{say("bad"), say("good")}, blocking)
	f.run(t.Context(), streamio.Blocked, 1)
}

func TestACheckThatWasCancelledNeitherPassesNorSendsTheAgentBack(t *testing.T) {
	for _, answer := range []string{"good", "bad"} {
		ctx, cancel := context.WithCancelCause(t.Context())
		cancelled := loop.Check{Retries: 3, Run: func(ctx context.Context, answer string) error {
			cancel(streamio.Fail(streamio.Interrupted, "the user stopped it"))
			return rejecting("tests", 0, "bad").Run(ctx, answer)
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
