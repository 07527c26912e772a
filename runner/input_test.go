package runner_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

func TestAProgramsPromptsShareTheLimitOnWhatWaits(t *testing.T) {
	script := filepath.Join(t.TempDir(), "replies.jsonl")
	if err := os.WriteFile(script, []byte(quick), 0o600); err != nil {
		t.Fatal(err)
	}
	large := strings.Repeat("a", 129<<20)
	// In each row only the second does not fit.
	for _, texts := range [][]string{{large, "a"}, {large[:100<<20], large[:30<<20], large[:20<<20]}} {
		ctx, stop := context.WithCancel(t.Context())
		s, err := runner.Open(ctx, runner.Config{Dir: t.TempDir(), Env: []string{"BLITZ_HOME=" + t.TempDir()}, Model: "script/" + script, Ephemeral: true})
		if err != nil {
			t.Fatal(err)
		}
		for i, text := range texts {
			s.Send(&streamio.User{ID: string(rune('A' + i)), Text: text})
		}
		stop()
		var dropped []string
		for event := range s.Events() {
			if refusal, ok := event.(*streamio.Error); ok && refusal.Code == "queue_full" {
				dropped = append(dropped, refusal.ID)
			}
		}
		if !slices.Equal(dropped, []string{"B"}) {
			t.Errorf("of %d prompts, %q were dropped", len(texts), dropped)
		}
	}
}
