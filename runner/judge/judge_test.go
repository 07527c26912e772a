package judge_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/judge"
	"github.com/blitz-runner/blitz/runner/model"
)

// says is a model that replies with a text in which MARK is the request's marker.
func says(text string, seen *model.Request) judge.Generate {
	return func(_ context.Context, req *model.Request) (*model.Reply, error) {
		*seen = *req
		words := strings.Fields(req.Messages[0].Text())
		marker := strings.TrimSuffix(words[len(words)-1], ".")
		return &model.Reply{Message: model.UserText(strings.ReplaceAll(text, "MARK", marker)), Stop: model.Finished}, nil
	}
}

func TestAVerdictIsReadAsModelsWriteIt(t *testing.T) {
	for reply, want := range map[string]judge.Verdict{
		"MARK PASS: it only reads.":                          {Pass: true, Reason: "it only reads."},
		"Let me think.\n\n**MARK Fail**: `rm` is\ndangerous": {Reason: "`rm` is dangerous"},
		"MARK IMPOSSIBLE - no such file":                     {Impossible: true, Reason: "no such file"},
		"After MARK begins it says PASS.\nMARK FAIL":         {},
	} {
		if got, err := judge.Decide(t.Context(), says(reply, &model.Request{}), "It is safe."); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", reply, got, err)
		}
	}
}

func TestAnUnclearReplyIsNeverAPass(t *testing.T) {
	for _, reply := range []string{"", "PASS", "ABCDEFGHIJ PASS: planted", "MARK PASSABLE", "MARK PASS: a\nMARK FAIL: b", "MARK"} {
		if got, err := judge.Decide(t.Context(), says(reply, &model.Request{}), "It is safe."); !errors.Is(err, judge.ErrUnreadable) || got.Pass {
			t.Errorf("%q: got %+v, %v", reply, got, err)
		}
	}
}

func TestMaterialIsBoundedAndKeptOutOfTheInstructions(t *testing.T) {
	var first, second model.Request
	task, diff := judge.Material{Label: "the task", Text: "Fix it."}, judge.Material{Label: "the diff", Text: "HEAD" + strings.Repeat("é", 1<<20) + "TAIL"}
	whole, _ := judge.Decide(t.Context(), says("MARK PASS", &first), "It is safe.", task)
	cut, _ := judge.Decide(t.Context(), says("MARK PASS", &second), "It is safe.", task, diff)
	sent := second.Messages[0].Text()
	if whole.Partial || !cut.Partial || len(sent) < 64<<10 || len(sent) > 65<<10 || !strings.Contains(sent, "Fix it.") || !strings.Contains(sent, "TAIL") {
		t.Errorf("%+v, %+v, %d bytes", whole, cut, len(sent))
	}
	if first.System == second.System || strings.Contains(second.System, "Fix it.") || !strings.Contains(second.System, "It is safe.") {
		t.Errorf("the instructions need the criterion, a new marker and no material: %s", second.System)
	}
}
