//go:build unix

package pipe_test

import (
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestEachPromptGetsItsOwnResult(t *testing.T) {
	p := project(t, bt.Write("b.txt", "beta").After("First."), bt.Say("One."), bt.Say("Two.").After("Second."))
	out := drive(t, p, []streamio.Input{&streamio.User{ID: "a", Text: "First."}, &streamio.User{ID: "b", Text: "Second."}},
		"--permission-mode", "accept-edits")
	out.Want(streamio.Success, streamio.Success)
	for i, r := range bt.All[*streamio.Result](out) {
		want := [][]any{{"a", 1, "One.", 2, []string{"b.txt"}}, {"b", 2, "Two.", 1, []string{}}}[i]
		bt.Equal(t, "result", []any{r.ID, r.Turn, r.Result, r.Usage.ModelCalls, r.FilesChanged}, want)
	}
}

func TestTheFirstFailureGivesTheExitCode(t *testing.T) {
	p := project(t, read(), bt.Say("Fine."), bt.Say("Not JSON."), bt.Say("Still not."))
	out := p.Pipe("not a line\n"+bt.Encode(t,
		&streamio.User{Text: "Capped.", Limits: streamio.Limits{MaxTurns: 1}},
		user("Free again."),
		&streamio.User{Text: "Count.", JSONSchema: []byte(`{"type":"object"}`)},
	), "exec", "--input-format", "stream-json")
	out.WantCode(3).Want(streamio.MaxTurns, streamio.Success, streamio.InvalidOutput)
}

func TestALinesSchemaIsForItsTurnAlone(t *testing.T) {
	p := project(t, bt.Say(`{"n":1}`), bt.Say("Prose."))
	out := drive(t, p, []streamio.Input{
		&streamio.User{Text: "Count.", JSONSchema: []byte(`{"type":"object","required":["n"]}`)}, user("Talk."),
	})
	bt.Equal(t, "the second value", string(out.Want(streamio.Success, streamio.Success).StructuredResult), "")
	bt.Equal(t, "the first value", string(bt.All[*streamio.Result](out)[0].StructuredResult), `{"n":1}`)
}

func TestACapFromAFlagEndsTheRunAndItsQueue(t *testing.T) {
	p := project(t, hold(), bt.Say("Unused."))
	live := p.Drive(allowHold, "--max-turns", "1")
	live.Send(user("First."), &streamio.User{ID: "queued", Text: "Second."})
	barrier(live)
	p.Write("release", "")
	// Stdin is still open.
	queued := live.Wait().WantCode(3).Want(streamio.MaxTurns, streamio.MaxTurns)
	bt.Equal(t, "queued", []any{queued.ID, queued.Usage.ModelCalls}, []any{"queued", 0})
}

func TestADeadlineWhileIdleIsAResultWithNoTurn(t *testing.T) {
	result := project(t, bt.Say("Unused.")).Drive("--timeout", "200ms").Wait().WantCode(3).Want(streamio.Timeout)
	bt.Equal(t, "turn", result.Turn, 0)
}

func TestALinesTimeoutEndsOnlyItsTurn(t *testing.T) {
	// Whether or not the first turn got as far as its command, the second ends well.
	p := project(t, hold(), bt.Say("Done."))
	live := p.Drive(allowHold)
	live.Write(`{"type":"user","text":"Hold.","limits":{"timeout":0.3}}` + "\n")
	bt.Next[*streamio.Result](live)
	p.Write("release", "")
	live.Send(user("Again."))
	live.Finish().WantCode(3).Want(streamio.Timeout, streamio.Success)
}

func TestSteeringJoinsTheRunningTurn(t *testing.T) {
	p := project(t, hold(), bt.Say("With tabs.").After("Use tabs."), bt.Say("Later.").After("Then this."))
	live := p.Drive(allowHold)
	live.Send(user("Start."))
	awaitHold(p, live)
	live.Send(user("Then this."), &streamio.User{ID: "s1", Text: "Use tabs.", Steer: true})
	barrier(live)
	p.Write("release", "")

	out := live.Finish()
	out.Want(streamio.Success, streamio.Success)
	bt.Equal(t, "steered", bt.All[*streamio.Result](out)[0].Steered, []string{"s1"})
}

func TestSteeringThatIsTooLateIsATurn(t *testing.T) {
	p := project(t, bt.Say("One."), bt.Say("Two.").After("Use tabs."))
	live := p.Drive()
	live.Send(user("Start."))
	bt.Next[*streamio.Result](live)
	live.Send(&streamio.User{ID: "s1", Text: "Use tabs.", Steer: true})
	bt.Equal(t, "id", live.Finish().Want(streamio.Success, streamio.Success).ID, "s1")
}

func TestAnInterruptEndsTheTurnButNotTheRun(t *testing.T) {
	both := hold()
	both.Calls = append(both.Calls, bt.Write("b.txt", "beta").Calls...)
	p := project(t, both, bt.Say("Next.").After("Go on."))
	alive := watchHold(t, p)
	live := p.Drive(allowHold, "--permission-mode", "accept-edits")
	live.Send(&streamio.Interrupt{}, user("Start.")) // With no turn running, it does nothing.
	awaitHold(p, live)
	bt.Equal(t, "the command lives", alive(), true)

	live.Send(user("Go on."), &streamio.Interrupt{})
	bt.Next[*streamio.Result](live)
	live.Until("the command's end", func() bool { return !alive() })
	live.Finish().WantCode(0).Want(streamio.Interrupted, streamio.Success)
	bt.Equal(t, "the reply's later call ran", p.Exists("b.txt"), false)
}

func TestSteeringIsNotLostWithAnInterruptedTurn(t *testing.T) {
	p := project(t, hold(), bt.Say("With tabs.").After("Use tabs."))
	live := p.Drive(allowHold)
	live.Send(user("Start."))
	awaitHold(p, live)
	live.Send(&streamio.User{ID: "s1", Text: "Use tabs.", Steer: true}, &streamio.Interrupt{})

	covered := 0
	for _, result := range bt.All[*streamio.Result](live.Finish().WantCode(0)) {
		covered += len(result.Steered)
		if result.ID == "s1" {
			covered++
		}
	}
	bt.Equal(t, "results that cover it", covered, 1)
}
