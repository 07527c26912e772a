package forge_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

func TestAPullThatTheAgentMayNotReadIsNotCalledReviewed(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"private/plan.txt": "plan\n"})
		w.set("deny", "read(private/**)")
		j := w.run(w.Pushed(pull, writer)).want("incomplete")
		blitztest.Equal(t, "model calls", len(j.requests), 0)
		contains(t, w.status(pull), "nothing was reviewed", "private/plan.txt")
	})
}

func TestAnAddedFileOfSecretsIsPostedWhateverTheAgentSays(t *testing.T) {
	onBoth(t, nil, func(t *testing.T, w *world) {
		pull := w.Pull(writer, "feature", files{"a.txt": "a\n", "api/.env": "API_KEY=dummy-7c1d9e2b5a40f3\n"})
		approval := modeltest.Use("submit_review", args{"verdict": "looks_good", "summary": "Fine.", "findings": []args{}})
		j := w.run(w.Pushed(pull, writer), approval, modeltest.Say("Reviewed.")).want("success")
		lacks(t, j.prompt(), "7c1d9e2b5a40f3")
		contains(t, w.status(pull), "[`api/.env:1`](", "/api/.env#L1) The change adds a file that usually holds secrets")
	})
}
