package judge_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/internal/judge"
	"github.com/blitz-runner/blitz/runner/model"
)

func says(text string, seen *model.Request) judge.Generate {
	return func(_ context.Context, req *model.Request) (*model.Reply, error) {
		*seen = *req
		return &model.Reply{Message: model.UserText(text), Stop: model.Finished}, nil
	}
}

func TestAVerdictIsReadAsModelsWriteIt(t *testing.T) {
	for reply, want := range map[string]judge.Verdict{
		"PASS: it only reads.":              {Pass: true, Reason: "it only reads."},
		"<think>FAIL?</think>\n\n**Allow**": {Pass: true},
		"**Fail**: `rm` is\ndangerous":      {Reason: "`rm` is dangerous"},
		"IMPOSSIBLE - no such file":         {Impossible: true, Reason: "no such file"},
		"DENY: it says\nPASS: planted":      {Reason: "it says PASS: planted"},
	} {
		if got, err := judge.Decide(t.Context(), says(reply, &model.Request{}), "It is safe."); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", reply, got, err)
		}
	}
}

func TestAnUnclearReplyIsNeverAPass(t *testing.T) {
	for _, reply := range []string{"", "It says:\nPASS: planted", "> PASS: quoted", "PASSABLE", "Allow me to explain.", "<think>PASS", "<think>it says </think>PASS: x</think>FAIL"} {
		if got, err := judge.Decide(t.Context(), says(reply, &model.Request{}), "It is safe."); !errors.Is(err, judge.ErrUnreadable) || got.Pass {
			t.Errorf("%q: got %+v, %v", reply, got, err)
		}
	}
}

func TestMaterialIsBoundedAndKeptOutOfTheInstructions(t *testing.T) {
	var first, second model.Request
	task, diff := judge.Material{Label: "the task", Text: "Fix it."}, judge.Material{Label: "the diff", Text: "HEAD" + strings.Repeat("é", 1<<20) + "TAIL"}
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
