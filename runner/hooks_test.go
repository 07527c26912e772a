package runner_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/streamio"
)

// observing runs a session whose one observer takes so long over each event. It
// returns the events that it finished, with their times, and when the run ended.
func observing(t *testing.T, takes time.Duration, drive func(s *runner.Session)) (log []string) {
	synctest.Test(t, func(t *testing.T) {
		script := filepath.Join(t.TempDir(), "replies.jsonl")
		start := time.Now()
		if err := os.WriteFile(script, []byte(strings.Repeat(quick+"\n", 9)), 0o600); err != nil {
			t.Fatal(err)
		}
		observer := hook.HandlerFunc(func(ctx context.Context, event hook.Event) (hook.Reply, error) {
			select {
			case <-time.After(takes):
				log = append(log, fmt.Sprint(time.Since(start), " ", event.Kind))
			case <-ctx.Done():
			}
			return hook.Reply{}, ctx.Err()
		})
		s, err := runner.Open(t.Context(), runner.Config{
			Dir: t.TempDir(), Env: []string{"BLITZ_HOME=" + t.TempDir()}, Model: "script/" + script, Attended: true, Ephemeral: true,
			Hooks: []hook.Hook{{Event: hook.Notification, Handler: observer}},
		})
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			defer s.CloseInput()
			drive(s)
		}()
		s.Run(streamio.SinkFunc(func(streamio.Event) error { return nil }))
		log = append(log, fmt.Sprint(time.Since(start), " end"))
	})
	return log
}

func TestHooksHearOnceOfAMinuteWithNoPrompt(t *testing.T) {
	wantLog(t, observing(t, 0, func(s *runner.Session) {
		s.Send(&streamio.User{Text: "One."})
		time.Sleep(30 * time.Second)
		s.Send(&streamio.User{Text: "Two."})
		time.Sleep(5 * time.Minute)
	}), "0s turn_finished", "30s turn_finished", "1m30s idle", "5m30s end")
}

func TestObserversHaveFiveSecondsAtTheEnd(t *testing.T) {
	wantLog(t, observing(t, 2400*time.Millisecond, func(s *runner.Session) {
		for range 3 {
			s.Send(&streamio.User{Text: "Go on."})
		}
		time.Sleep(time.Millisecond)
	}), "2.4s turn_finished", "4.8s turn_finished", "5.001s end")
}
