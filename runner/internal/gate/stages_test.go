package gate_test

import (
	"context"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAChangePassesEveryStageInOrder(t *testing.T) {
	f := newFixture(t)
	f.pass(t.Context(), callOf("save", "a"))
	f.wantStages("plan:a tool_call screen:before screen:asking approver audit:allow checkpoint run:a checkpoint screen:after audit:ok tool_result")
}

func TestAReadNeedsNoApprovalOrCheckpoint(t *testing.T) {
	f := newFixture(t)
	f.pass(t.Context(), callOf("look", "a"))
	f.wantStages("plan:a tool_call screen:before audit:allow run:a screen:after audit:ok tool_result")
}

func TestADenyRuleComesBeforeTheScreens(t *testing.T) {
	f := newFixture(t)
	f.screenAt(check.Call, check.Verdict{Outcome: permission.Allow}, nil)
	f.pass(t.Context(), callOf("save", "locked"))
	f.wantStages("plan:locked tool_call audit:deny tool_result")
}

func TestAScreenCanSpareAQuestion(t *testing.T) {
	f := newFixture(t)
	f.screenAt(check.Call, check.Verdict{Outcome: permission.Allow}, nil)
	f.pass(t.Context(), callOf("save", "a"))
	f.wantStages("plan:a tool_call screen:before audit:allow checkpoint run:a checkpoint screen:after audit:ok tool_result")
}

func TestAScreenCanCallForAQuestion(t *testing.T) {
	f := newFixture(t)
	f.screenAt(check.Call, check.Verdict{Outcome: permission.Ask}, nil)
	f.pass(t.Context(), callOf("look", "a"))
	f.wantStages("plan:a tool_call screen:before screen:asking approver audit:allow run:a screen:after audit:ok tool_result")
}

func TestAScreensArgumentsMeetTheDenyRules(t *testing.T) {
	f := newFixture(t)
	f.screenAt(check.Call, check.Verdict{Outcome: permission.Allow, Args: callOf("save", "locked").Args}, nil)
	f.pass(t.Context(), callOf("save", "a"))
	f.wantStages("plan:a tool_call screen:before plan:locked audit:deny tool_result")
}

func TestAnApproversArgumentsAreScreenedAndRunWithNoSecondQuestion(t *testing.T) {
	f := newFixture(t)
	f.approve = func() (*streamio.Approval, error) {
		return &streamio.Approval{Decision: streamio.Once, Args: callOf("save", "b").Args}, nil
	}
	f.pass(t.Context(), callOf("save", "a"))
	f.wantStages("plan:a tool_call screen:before screen:asking approver plan:b screen:before audit:allow checkpoint run:b checkpoint screen:after audit:ok tool_result")
}

// A resumed run relies on both: it repeats no call that may have had an effect,
// and loses no result that a reader has seen.
func TestTheTranscriptIsAheadOfTheToolAndOfTheReader(t *testing.T) {
	f := newFixture(t)
	f.run = func(context.Context) (tool.Result, error) {
		if !f.gate.Log.State().Open[0].Started {
			t.Error("the tool runs before its start is stored")
		}
		return tool.Result{Output: "done"}, nil
	}
	emit := f.gate.Emit
	f.gate.Emit = func(event streamio.Event) {
		if event.Kind() == "tool_result" && len(f.stored()) == 0 {
			t.Error("the result is shown before it is stored")
		}
		emit(event)
	}
	outcome, _ := f.pass(t.Context(), callOf("save", "a"))
	if outcome.Output != "done" {
		t.Errorf("the output is %q", outcome.Output)
	}
}

func TestAResultIsMaskedAndBoundedBeforeAnyoneSeesIt(t *testing.T) {
	f := newFixture(t)
	f.run = func(context.Context) (tool.Result, error) {
		return tool.Result{Output: strings.Repeat(password+" and more\n", tool.MaxOutput)}, nil
	}
	var screened string
	f.screen = func(_ check.Moment, call check.ToolCall) (check.Verdict, error) {
		screened = call.Result.Output
		return check.Verdict{}, nil
	}
	_, result := f.pass(t.Context(), callOf("look", "a"))
	for reader, text := range map[string]string{"screen": screened, "line": result.Output, "transcript": f.stored()[0]} {
		if strings.Contains(text, password) || !strings.Contains(text, "[masked:DB_PASSWORD]") || len(text) > 2*tool.MaxOutput {
			t.Errorf("the %s has %d bytes: %.100q", reader, len(text), text)
		}
	}
}

func TestOnlyReadsThatAskNobodyRunTogether(t *testing.T) {
	f := newFixture(t)
	must(t, f.gate.Policy.Add(permission.Entries(permission.Ask, "test", "read(private)")...))
	f.gate.Policy.SetMode(permission.AcceptEdits)
	for _, test := range []struct {
		tool, path string
		together   bool
	}{
		{"look", "a", true},
		{"look", "private", false},
		{"look", "panic", false},
		{"save", "a", false},
		{"unknown", "a", false},
	} {
		if got := f.gate.Concurrent(callOf(test.tool, test.path)); got != test.together {
			t.Errorf("%s %s: concurrent is %v", test.tool, test.path, got)
		}
	}
}
