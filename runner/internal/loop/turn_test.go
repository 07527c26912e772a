package loop_test

import (
	"context"
	"errors"
	"testing"

	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

func TestCallsRunInOrderAndAFailedOneStopsNoOther(t *testing.T) {
	f := newFixture(t, []string{work("a", "b"), work("c"), say("Done.")})
	f.work = func(string) (tool.Result, error) { return tool.Result{}, errors.New("it broke") }
	f.run(t.Context(), streamio.Success, 3)
	f.wantJobs("a", "b", "c")
	f.wantTold("it broke", 3)
	if f.turn.Answer != "Done." {
		t.Errorf("the answer is %q", f.turn.Answer)
	}
}

func TestCallsAfterOneThatEndsTheTurnGetAResultAndDoNotRun(t *testing.T) {
	f := newFixture(t, []string{work("a", "b", "c")})
	f.work = func(string) (tool.Result, error) { return tool.Result{}, streamio.Fail(streamio.Blocked, "stop here") }
	f.run(t.Context(), streamio.Blocked, 1)
	f.wantJobs("a")
	f.wantTold("an earlier call ended the turn", 2)
}

func TestACancelledTurnEndsWithItsCauseAndStartsNothingMore(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	f := newFixture(t, []string{work("a", "b"), say("Done.")})
	f.work = func(string) (tool.Result, error) {
		cancel(streamio.Fail(streamio.Interrupted, "the user stopped it"))
		return tool.Result{Output: "worked"}, nil
	}
	f.run(ctx, streamio.Interrupted, 1)
	f.wantJobs("a")
	f.wantTold("worked", 1)
	f.wantTold("not run: the user stopped it", 1)
}

func TestCallsAfterOneThatWaitsAreLeftForALaterRun(t *testing.T) {
	f := newFixture(t, []string{work("a", "b")})
	pending := &request.Pending{Cause: streamio.Fail(streamio.NeedsApproval, "it waits")}
	f.work = func(string) (tool.Result, error) { return tool.Result{}, pending }
	if err := f.turn.Run(t.Context()); !errors.Is(err, pending) {
		t.Fatalf("the turn ended with %v", err)
	}
	f.wantJobs("a")
	open := f.turn.Agent.Log.State().Open
	if len(open) != 2 || open[1].Started || open[1].Result != nil {
		t.Errorf("the open calls are %+v", open)
	}
}

func TestAResumedTurnRunsOnlyTheCallsThatHadNotStarted(t *testing.T) {
	f := newFixture(t, []string{say("Done.")})
	started := &model.Call{Name: "work", Args: []byte(`{"job":"started"}`)}
	waiting := &model.Call{Name: "work", Args: []byte(`{"job":"waiting"}`)}
	log := f.turn.Agent.Log
	must(t, log.Reply(&model.Message{Role: model.Assistant, Blocks: []model.Block{{Call: started}, {Call: waiting}}}))
	must(t, log.Append(transcript.Entry{Start: started.ID}))
	f.run(t.Context(), streamio.Success, 1)
	f.wantJobs("waiting")
	f.wantTold("its outcome is unknown", 1)
}

func TestTheCallsOfARefusedReplyDoNotRun(t *testing.T) {
	f := newFixture(t, []string{stopped(model.Refused, work("a")), say("Done.")})
	f.run(t.Context(), streamio.Failed, 1)
	f.wantJobs()
}
