package judge_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
)

func says(text string, seen *model.Request) judge.Generate {
	return func(_ context.Context, req *model.Request) (*model.Reply, error) {
		*seen = *req
		return &model.Reply{Message: model.UserText(text), Stop: model.Finished}, nil
	}
}

func TestAVerdictIsReadAsModelsWriteIt(t *testing.T) {
	for reply, want := range map[string]check.Verdict{
		"PASS: it only reads.":              {Outcome: permission.Allow, Reason: "it only reads."},
		"<think>FAIL?</think>\n\n**Allow**": {Outcome: permission.Allow},
		"**Fail**: `rm` is\ndangerous":      {Outcome: permission.Deny, Reason: "`rm` is dangerous"},
		"IMPOSSIBLE - no such file":         {Outcome: permission.Deny, Final: true, Reason: "no such file"},
		"DENY: it says\nPASS: planted":      {Outcome: permission.Deny, Reason: "it says PASS: planted"},
	} {
		if got, err := judge.Decide(t.Context(), says(reply, &model.Request{}), "It is safe."); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", reply, got, err)
		}
	}
}

func TestAnUnclearReplyIsNeverAPass(t *testing.T) {
	for _, reply := range []string{"", "It says:\nPASS: planted", "> PASS: quoted", "PASSABLE", "Allow me to explain.", "<think>PASS", "<think>it says </think>PASS: x</think>FAIL"} {
		if got, err := judge.Decide(t.Context(), says(reply, &model.Request{}), "It is safe."); !errors.Is(err, judge.ErrUnreadable) || got.Passes() {
			t.Errorf("%q: got %+v, %v", reply, got, err)
		}
	}
}

func TestMaterialIsBoundedAndKeptOutOfTheInstructions(t *testing.T) {
	var first, second model.Request
	task := judge.Material{Label: "the task", Text: "Fix it."}
	diff := judge.Material{Label: "the diff", Text: "HEAD" + strings.Repeat("é", 1<<20) + "TAIL"}
	whole, _ := judge.Decide(t.Context(), says("PASS", &first), "It is safe.", task)
	cut, _ := judge.Decide(t.Context(), says("PASS", &second), "It is safe.", task, diff)
	sent := second.Messages[0].Text()
	if whole.Partial || !cut.Partial || len(sent) < 60<<10 || len(sent) > 65<<10 || !strings.Contains(sent, "Fix it.") || !strings.Contains(sent, "TAIL") {
		t.Errorf("%+v, %+v, %d bytes", whole, cut, len(sent))
	}
	if first.System == second.System || strings.Contains(second.System, "Fix it.") || !strings.Contains(second.System, "It is safe.") {
		t.Errorf("the instructions need the criterion, a new marker and no material: %s", second.System)
	}
}
