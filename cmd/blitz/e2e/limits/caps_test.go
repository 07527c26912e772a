package limits_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func globs(n int) (replies []blitztest.Reply) {
	for i := range n {
		replies = append(replies, blitztest.Call("glob", blitztest.Args{"pattern": fmt.Sprintf("*.%d", i)}))
	}
	return replies
}

func TestTheStepCapKeepsFinishedWork(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"old.txt": "obsolete\n"})
	p.Script(blitztest.Call("delete_file", blitztest.Args{"path": "old.txt"}), blitztest.Say("Done."))
	result := p.Exec("--permission-mode", "accept-edits", "--max-turns", "1", "Tidy up.").Want(streamio.MaxTurns)
	blitztest.Contains(t, result.Error, "--max-turns")
	if p.Exists("old.txt") || !slices.Equal(result.FilesChanged, []string{"old.txt"}) {
		t.Errorf("changed %q", result.FilesChanged)
	}
	p.Exec("--permission-mode", "accept-edits", "--max-turns", "2", "Tidy up.").Want(streamio.Success)
}

func TestAPromptStopsAtFiveHundredStepsAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(append(globs(501), blitztest.Say("Done."))...)
	live := p.Drive("--max-cost-usd", "1")
	live.Send(&streamio.User{Text: "Work."}, &streamio.User{Text: "Go on."})
	if calls := live.Finish().Want(streamio.MaxTurns, streamio.Success).Usage.ModelCalls; calls != 2 {
		t.Errorf("the first turn left %d steps of 502", calls)
	}
	p.Exec("--max-turns", "502", "Work.").Want(streamio.Success)
}

func TestACapFromAFlagEndsTheRunAndItsQueue(t *testing.T) {
	t.Parallel()
	for flag, status := range map[string]streamio.Status{"--max-turns=3": streamio.MaxTurns, "--max-cost-usd=0.04": streamio.MaxCost} {
		live := served(t, modeltest.Serve(t, modeltest.Anthropic, busy)).Drive(flag)
		live.Send(&streamio.User{Text: "One."}, &streamio.User{Text: "Two.", ID: "queued"})
		// The input stays open: the cap alone must end the run.
		if last := live.Wait().WantCode(3).Want(status, status); last.ID != "queued" || last.Usage.ModelCalls != 0 {
			t.Errorf("%s: %+v", flag, last)
		}
	}
}

func TestATurnsOwnLimitsEndOnlyThatTurn(t *testing.T) {
	t.Parallel()
	for status, own := range map[streamio.Status]streamio.Limits{
		streamio.MaxTurns: {MaxTurns: 2}, streamio.MaxCost: {MaxCostUSD: 0.04}, streamio.Timeout: {Timeout: streamio.Duration(300 * time.Millisecond)},
	} {
		live := served(t, modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
			switch {
			case strings.Contains(r.Newest(), "Second prompt."):
				return modeltest.Say("Done.")
			case status == streamio.Timeout:
				return modeltest.Reply{Fault: modeltest.Silence}
			}
			return busy(r)
		})).Drive()
		live.Send(&streamio.User{Text: "Work.", Limits: own}, &streamio.User{Text: "Second prompt."})
		live.Finish().WantCode(3).Want(status, streamio.Success)
	}
}

func TestWaitingForAnApprovalIsNotATurnsTime(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Call("write_file", blitztest.Args{"path": "a.txt", "content": "a"}), blitztest.Say("Nobody answered."))
	live := p.Drive("--approval-timeout", "2.5s")
	live.Send(&streamio.User{Text: "Write.", Limits: streamio.Limits{Timeout: streamio.Duration(2 * time.Second)}})
	blitztest.Next[*streamio.Result](live)
	out := live.Finish()
	if blitztest.One[*streamio.Result](out).Status == streamio.Timeout || blitztest.One[*streamio.RequestClosed](out).Reason != "timeout" {
		t.Errorf("the wait was counted\n%s", out)
	}
}

func TestTheDeadlineEndsWhateverIsGoingOn(t *testing.T) {
	for name, reply := range map[string]modeltest.Reply{
		"a silent model":   {Fault: modeltest.Silence},
		"a stalled stream": {Text: "Let me think about that.", DeltaBytes: 4, Fault: modeltest.Stall},
		"a command":        modeltest.Use("run_shell_command", blitztest.Args{"command": "trap '' TERM; sleep 600"}),
		"an approval":      modeltest.Use("write_file", blitztest.Args{"path": "a.txt", "content": "a"}),
		"a verify command": modeltest.Say("Done."),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := served(t, modeltest.Serve(t, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply { return reply }))
			live := p.Drive("--timeout", "1.5", "--allow", "shell(*)", "--verify", "sleep 600")
			live.Send(&streamio.User{Text: "One."}, &streamio.User{Text: "Two."})
			blitztest.Contains(t, live.Wait().WantCode(3).Want(streamio.Timeout, streamio.Timeout).Error, "--timeout")
		})
	}
	t.Run("nothing", func(t *testing.T) {
		t.Parallel()
		out := served(t, modeltest.New(t, modeltest.Anthropic)).Drive("--timeout", "200ms").Wait()
		if out.Want(streamio.Timeout).Turn != 0 {
			t.Errorf("an idle run's result has a turn\n%s", out)
		}
	})
}

func TestTheAgentIsToldOnceToWrapUp(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--max-turns=10", "--max-cost-usd=1"} {
		s := modeltest.Serve(t, modeltest.Anthropic, func(r *modeltest.Request) modeltest.Reply {
			reply := busy(r)
			reply.Usage = &streamio.Tokens{Input: 1000, Output: min(10_000, int64(r.MaxTokens))} // a tenth of a dollar
			return reply
		})
		served(t, s).Exec(flag, "Work.").WantCode(3)
		var told []int
		for _, r := range s.Requests() {
			if strings.Contains(strings.ToLower(r.Newest()), "wrap up") {
				told = append(told, r.Index)
			}
		}
		if !slices.Equal(told, []int{8}) {
			t.Errorf("%s: told after steps %v, want after 8", flag, told)
		}
	}
}

func TestAnAgentThatGetsNowhereIsToldOnceAndStopped(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]modeltest.Reply{
		"one call":      modeltest.Use("glob", blitztest.Args{"pattern": "*.txt"}),
		"empty replies": {},
		"only thoughts": {Reasoning: "Hmm."},
	} {
		s := modeltest.Serve(t, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply { return reply })
		served(t, s).Exec("Work.").WantCode(1).Want(streamio.Stuck)
		requests := s.Requests()
		told := len(requests[len(requests)-1].Texts(modeltest.KindText)) - len(requests[0].Texts(modeltest.KindText))
		if told != 1 || len(requests) > 8 {
			t.Errorf("%s: told %d times in %d steps", name, told, len(requests))
		}
	}
}

func TestOneCallWithChangingResultsIsProgress(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(append(slices.Repeat([]blitztest.Reply{blitztest.Shell("echo x >> log; wc -l < log")}, 10), blitztest.Say("Done."))...)
	p.Exec("--allow", "shell(*)", "--permission-mode", "accept-edits", "Poll.").Want(streamio.Success)
}
