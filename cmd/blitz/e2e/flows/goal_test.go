//go:build unix

package flows_test

import (
	"slices"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func scripted(t *testing.T, replies ...blitztest.Reply) *blitztest.Project {
	p := blitztest.New(t, nil)
	script(p, replies...)
	return p
}

func command(live *blitztest.Live, name, args string) *streamio.CommandResult {
	live.Send(&streamio.Command{Name: name, Args: streamio.Strings{args}})
	return blitztest.Next[*streamio.CommandResult](live)
}

func TestTheAgentGoesOnUntilTheJudgeSeesTheGoalMet(t *testing.T) {
	t.Parallel()
	p := scripted(t, say("Done.").After("the tests pass"), say("FAIL: they were never run"),
		blitztest.Shell("echo ok 12 tests").After("they were never run"), say("They pass."), say("PASS: 12 pass").After(`gave: "ok 12 tests`))
	out := p.Exec("--goal", "the tests pass", "Fix it.")
	result := out.Want(streamio.Success)
	blitztest.Equal(t, "answer", result.Result, "They pass.")
	blitztest.Equal(t, "model calls", result.Usage.ModelCalls, 5)
	blitztest.Contains(t, out.Stdout, "the goal is met: 12 pass")
}

func TestAGoalThatIsNotShownMetIsNoSuccess(t *testing.T) {
	t.Parallel()
	for want, replies := range map[string][]blitztest.Reply{
		"is not met: still red":     slices.Repeat([]blitztest.Reply{say("PASS: done"), say("FAIL: still red")}, 11),
		"cannot be met: no network": {say("Done."), say("IMPOSSIBLE: no network")},
		"no clear verdict":          {say("Done."), say("It looks fine to me.")},
		"could not be judged":       {say("Done.")},
	} {
		result := scripted(t, replies...).Exec("--goal", "green", "Fix it.").WantCode(1).Want(streamio.GoalUnmet)
		blitztest.Contains(t, result.Error, want)
	}
}

func TestAGoalStaysWithinTheCapsAndIsCheckedFirst(t *testing.T) {
	t.Parallel()
	p := scripted(t, say("Done."), say("FAIL: red"), say("Done."), say("PASS"))
	p.Exec("--goal", "green", "--max-turns", "3", "Fix it.").Want(streamio.MaxTurns)
	p.Exec("--goal", " ", "Fix it.").Want(streamio.UsageError)
	p.Settings("small_model = \"gemini/gemini-3.5-flash-lite\"\n")
	result := p.Exec("--goal", "green", "Fix it.").Want(streamio.UsageError)
	blitztest.Contains(t, result.Error, "judge", "GEMINI_API_KEY")
	blitztest.Equal(t, "model calls", result.Usage.ModelCalls, 0)
}

func TestAResumedTurnKeepsItsGoal(t *testing.T) {
	t.Parallel()
	p := scripted(t, blitztest.Shell("touch made"))
	p.Exec("--goal", "green", "--pause-for-approval", "Fix it.").Want(streamio.NeedsApproval)
	script(p, say("Done."), say("IMPOSSIBLE: red"))
	p.Exec(bypass, "--continue").Want(streamio.GoalUnmet)
	script(p, say("Something else."))
	p.Exec("--continue", "Another matter.").Want(streamio.Success)
}

func TestTheGoalCommandHoldsUntilItIsMetOrCleared(t *testing.T) {
	t.Parallel()
	p := scripted(t, say("1"), say("IMPOSSIBLE: red"), say("2"), say("PASS"), say("3"), blitztest.Shell("touch made"), say("4"))
	live := p.Drive()
	blitztest.Contains(t, string(command(live, "goal", "it is green").Data), `"goal":"it is green"`)
	live.Send(&streamio.User{Text: "One."}, &streamio.User{Text: "Two."}, &streamio.User{Text: "Three."})
	blitztest.Equal(t, "after it was met", command(live, "goal", "").Text, "There is no goal.")

	command(live, "goal", "it is blue")
	live.Send(&streamio.User{Text: "Four."})
	asked := blitztest.Next[*streamio.ApprovalRequest](live)
	command(live, "goal", "clear")
	live.Send(&streamio.Approval{ID: asked.ID, Decision: streamio.Once})
	live.Finish().Want(streamio.GoalUnmet, streamio.Success, streamio.Success, streamio.Success)
}

func TestTheGoalFlagHoldsForEveryPrompt(t *testing.T) {
	t.Parallel()
	live := scripted(t, say("1"), say("PASS"), say("2"), say("IMPOSSIBLE: red")).Drive("--goal", "green")
	live.Send(&streamio.User{Text: "One."}, &streamio.User{Text: "Two."})
	live.Finish().Want(streamio.Success, streamio.GoalUnmet)
}

func TestLoopsAreListedAndStoppedAndNeverKeepARunAlive(t *testing.T) {
	t.Parallel()
	live := scripted(t).Drive()
	for args, want := range map[string]string{"59s Look.": "at least 1m", "5 Look.": "seconds", "Look.": "interval", "5m": "prompt is missing", "stop 1": "no loop"} {
		if result := command(live, "loop", args); result.IsError {
			blitztest.Contains(t, result.Text, want)
		} else {
			t.Errorf("loop %s was taken", args)
		}
	}
	command(live, "loop", "1h Check the build.")
	command(live, "loop", "2h Check the queue.")
	command(live, "loop", "stop 1")
	blitztest.Equal(t, "list", command(live, "loop", "").Text, `2  every 2h0m0s  0 rounds so far  "Check the queue."`)
	blitztest.Equal(t, "results", len(blitztest.All[*streamio.Result](live.Finish().WantCode(0))), 0)
}
