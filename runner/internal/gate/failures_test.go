package gate_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

func TestACallGetsOneResultWhateverFails(t *testing.T) {
	broken := errors.New("it broke")
	overCap := streamio.Fail(streamio.MaxCost, "the money is spent")
	refusal := check.Verdict{Outcome: permission.Deny, Reason: "not today"}
	screen := func(stage check.Moment, verdict check.Verdict, err error) func(*fixture) {
		return func(f *fixture) { f.screenAt(stage, verdict, err) }
	}
	approver := func(answer *streamio.Approval, err error) func(*fixture) {
		return func(f *fixture) {
			f.approve = func() (*streamio.Approval, error) { return answer, err }
		}
	}
	toolFails := func(err error) func(*fixture) {
		return func(f *fixture) {
			f.run = func(context.Context) (tool.Result, error) { return tool.Result{}, err }
		}
	}
	for name, test := range map[string]struct {
		// call is by default a change to the file "a", which needs approval.
		call        *model.Call
		arrange     func(*fixture)
		says        string
		ran, denied bool
		ends        streamio.Status
	}{
		"unknown tool":        {call: callOf("sav", "a"), says: "the tools are save, look"},
		"malformed arguments": {call: &model.Call{Name: "save", Args: []byte("{}"), Malformed: "{oops"}, says: "not a JSON object"},
		"unfit arguments":     {call: &model.Call{Name: "save", Args: []byte(`{"path":true}`)}, says: "do not fit"},
		"plan panics":         {call: callOf("save", "panic"), says: "a fault in the plan"},
		"deny rule":           {call: callOf("save", "locked"), says: "Denied", denied: true},

		"screen refuses":            {arrange: screen(check.Call, refusal, nil), says: "not today", denied: true},
		"screen refuses when asked": {arrange: screen(check.Approval, refusal, nil), says: "not today", denied: true},
		"screen fails":              {arrange: screen(check.Call, check.Verdict{}, broken), says: "it broke"},
		"screen fails when asked":   {arrange: screen(check.Approval, check.Verdict{}, broken), says: "it broke"},
		"screen refuses the result": {arrange: screen(check.Result, refusal, nil), says: "withheld: not today", ran: true},
		"screen cannot finish":      {arrange: screen(check.Result, check.Verdict{}, overCap), says: "withheld", ran: true, ends: streamio.MaxCost},

		"approver refuses":  {arrange: approver(&streamio.Approval{Decision: streamio.Deny}, nil), says: "the user refused", denied: true},
		"unknown decision":  {arrange: approver(&streamio.Approval{Decision: "maybe"}, nil), says: "the user refused", denied: true},
		"approval too late": {arrange: approver(nil, request.ErrTimeout), says: "Denied", denied: true},
		"nobody to ask":     {arrange: approver(nil, request.ErrNobody), says: "needs approval", denied: true, ends: streamio.NeedsApproval},

		"audit fails":        {arrange: func(f *fixture) { f.auditErr = broken }, says: "it broke", ends: streamio.Failed},
		"checkpoint fails":   {arrange: func(f *fixture) { f.prepareErr = broken }, says: "it broke"},
		"tool fails":         {arrange: toolFails(broken), says: "it broke", ran: true},
		"tool ends the turn": {arrange: toolFails(overCap), says: "spent", ran: true, ends: streamio.MaxCost},
		"preview panics": {
			arrange: func(f *fixture) { f.preview = func() (string, error) { panic("a fault in the preview") } },
			says:    "a fault in the preview",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if test.arrange != nil {
				test.arrange(f)
			}
			if test.call == nil {
				test.call = callOf("save", "a")
			}
			outcome, result := f.pass(t.Context(), test.call)
			if !result.IsError || !strings.Contains(result.Output, test.says) {
				t.Errorf("want an error that says %q, got %+v", test.says, result)
			}
			if stored := f.stored(); !slices.Equal(stored, []string{result.Output}) {
				t.Errorf("the transcript has %q", stored)
			}
			ran := slices.ContainsFunc(f.stages, func(stage string) bool { return strings.HasPrefix(stage, "run:") })
			if ran != test.ran {
				t.Errorf("ran is %v", ran)
			}
			if result.Denied != test.denied || (outcome.Denial != nil) != test.denied {
				t.Errorf("denied is %v, with the denial %+v", result.Denied, outcome.Denial)
			}
			var ends streamio.Status
			if outcome.End != nil {
				ends = streamio.NewResult(outcome.End).Status
			}
			if ends != test.ends {
				t.Errorf("the turn ends as %q (%v), want %q", ends, outcome.End, test.ends)
			}
		})
	}
}

func TestWhatAPanickingToolChangedIsCheckpointedAndTheTurnGoesOn(t *testing.T) {
	f := newFixture(t)
	f.gate.Policy.SetMode(permission.AcceptEdits)
	f.run = func(context.Context) (tool.Result, error) { panic("lost " + password) }
	outcome, result := f.pass(t.Context(), callOf("save", "a"))
	f.wantStages("plan:a tool_call screen:before audit:allow checkpoint run:a checkpoint screen:after audit:error tool_result")
	if outcome.End != nil || result.Output != "the tool failed: lost [masked:DB_PASSWORD]" {
		t.Errorf("got %+v", outcome)
	}
}

func TestACallThatIsCancelledBeforeItsTurnAsksNobodyAndDoesNotRun(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("time is up"))
	outcome, _ := f.pass(ctx, callOf("save", "a"))
	f.wantStages("plan:a tool_call audit:error tool_result")
	if outcome.Output != "not run: time is up" {
		t.Errorf("the output is %q", outcome.Output)
	}
}

func TestACancelledToolKeepsItsOutputAndGivesTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		ctx, cancel := context.WithCancelCause(t.Context())
		f.run = func(ctx context.Context) (tool.Result, error) {
			cancel(errors.New("time is up"))
			synctest.Wait() // The gate sees the cancellation first.
			return tool.Result{Output: "half"}, ctx.Err()
		}
		outcome, _ := f.pass(ctx, callOf("save", "a"))
		if outcome.Output != "half\ntime is up" {
			t.Errorf("the output is %q", outcome.Output)
		}
	})
}

func TestAToolThatIgnoresCancellationIsLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		ctx, cancel := context.WithCancel(t.Context())
		testEnded := make(chan struct{})
		defer close(testEnded)
		f.run = func(context.Context) (tool.Result, error) {
			cancel()
			<-testEnded
			return tool.Result{}, nil
		}
		_, result := f.pass(ctx, callOf("save", "a"))
		if !result.IsError || !strings.Contains(result.Output, "what it did is unknown") {
			t.Errorf("got %+v", result)
		}
	})
}

func TestACallThatWaitsForALaterRunStaysOpen(t *testing.T) {
	f := newFixture(t)
	pending := &request.Pending{Cause: streamio.Fail(streamio.NeedsApproval, "it waits")}
	f.approve = func() (*streamio.Approval, error) { return nil, pending }
	outcome, _ := f.pass(t.Context(), callOf("save", "a"))
	open := f.gate.Log.State().Open
	if !errors.Is(outcome.End, pending) || len(open) != 1 || open[0].Started || open[0].Result != nil {
		t.Errorf("the turn ends with %v, and the open calls are %+v", outcome.End, open)
	}
}
