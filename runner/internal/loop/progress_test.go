package loop_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

const repeating = "You keep repeating"

func TestACycleIsPointedOutOnceAndEndsTheTurnInItsFifthRound(t *testing.T) {
	steps := []string{work("a"), work("b"), work("c")}
	for length := 1; length <= len(steps); length++ {
		f := newFixture(t, slices.Repeat(steps[:length], 6))
		f.run(t.Context(), streamio.Stuck, 5*length)
		f.wantTold(repeating, 1)
	}
}

func TestAnotherCallStartsTheCountOfACycleAnew(t *testing.T) {
	four := slices.Repeat([]string{work("a")}, 4)
	f := newFixture(t, slices.Concat(four, []string{work("b")}, four, []string{say("Done.")}))
	f.run(t.Context(), streamio.Success, 10)
	f.wantTold(repeating, 2)
}

func TestNewResultsAndWaitingAreNoCycle(t *testing.T) {
	for name, result := range map[string]func(calls int) tool.Result{
		"new results": func(calls int) tool.Result { return tool.Result{Output: strconv.Itoa(calls)} },
		"waiting":     func(int) tool.Result { return tool.Result{Output: "still running", Waiting: true} },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, append(slices.Repeat([]string{work("a")}, 8), say("Done.")))
			f.work = func(string) (tool.Result, error) { return result(len(f.jobs)), nil }
			f.run(t.Context(), streamio.Success, 9)
			f.wantTold(repeating, 0)
		})
	}
}

func TestAFlawedReplyIsNoAnswerAndTooManyInARowEndTheTurn(t *testing.T) {
	for name, flaw := range map[string]struct {
		reply, advice string
		limit         int
		status        streamio.Status
	}{
		"empty":        {say(" \n"), "was empty", 2, streamio.Stuck},
		"cut":          {stopped(model.Truncated, say("The answer i")), "cut off", 3, streamio.Failed},
		"call as text": {say(`<tool_call>{"name": "work"}</tool_call>`), "as text", 3, streamio.Stuck},
		"thought":      {say("<think>Let me see.</think>"), "neither a call nor an answer", 4, streamio.Stuck},
	} {
		t.Run(name+" at the limit", func(t *testing.T) {
			f := newFixture(t, append(slices.Repeat([]string{flaw.reply}, flaw.limit), say("Done.")))
			f.run(t.Context(), flaw.status, flaw.limit)
			f.wantTold(flaw.advice, flaw.limit-1)
		})
		t.Run(name+" with a sound reply between", func(t *testing.T) {
			flawed := slices.Repeat([]string{flaw.reply}, flaw.limit-1)
			replies := slices.Concat(flawed, []string{work("a")}, flawed, []string{say("Done.")})
			newFixture(t, replies).run(t.Context(), streamio.Success, len(replies))
		})
	}
}

func TestTheWholeCallsOfACutReplyRunAndItStillCounts(t *testing.T) {
	var replies []string
	for _, job := range []string{"a", "b", "c", "d"} {
		replies = append(replies, stopped(model.Truncated, work(job)))
	}
	f := newFixture(t, replies)
	f.run(t.Context(), streamio.Failed, 3)
	f.wantJobs("a", "b", "c")
	f.wantTold("cut off", 2)
}

func TestAnAnswerMayQuoteACallOrNameAnotherProgramsTool(t *testing.T) {
	for _, answer := range []string{"Qwen writes `<function=work>`.", "<function=deploy>"} {
		newFixture(t, []string{say(answer)}).run(t.Context(), streamio.Success, 1)
	}
}
