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
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// looping runs a session whose model gives the replies over and over, and whose
// tool nap takes ten minutes. It returns each result and notice, with its time.
func looping(t *testing.T, replies string, drive func(s *runner.Session, loop func(args string))) (log []string) {
	synctest.Test(t, func(t *testing.T) {
		script := filepath.Join(t.TempDir(), "replies.jsonl")
		if err := os.WriteFile(script, []byte(strings.Repeat(replies+"\n", 600)), 0o600); err != nil {
			t.Fatal(err)
		}
		nap := tool.New("nap", "Waits.", `{"type":"object"}`, func(struct{ For int }) (*tool.Action, error) {
			return &tool.Action{Run: func(context.Context) (tool.Result, error) {
				time.Sleep(10 * time.Minute)
				return tool.Result{}, nil
			}}, nil
		})
		s, err := runner.Open(t.Context(), runner.Config{
			Dir: t.TempDir(), Env: []string{"BLITZ_HOME=" + t.TempDir()}, Model: "script/" + script, Attended: true, Ephemeral: true, Tools: []tool.Tool{nap.AsInert()},
		})
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			defer s.CloseInput()
			drive(s, func(args string) { s.Send(&streamio.Command{Name: "loop", Args: streamio.Strings{args}, Now: true}) })
		}()
		start := time.Now()
		for event := range s.Events() {
			switch event := event.(type) {
			case *streamio.Result:
				log = append(log, fmt.Sprint(time.Since(start), " ", event.ID, " ", event.Status))
			case *streamio.Notice:
				if event.Code == "loop" {
					log = append(log, event.Text)
				}
			}
		}
	})
	return log
}

const (
	quick = `{"text":"Fine."}`
	slow  = `{"calls":[{"name":"nap"}]}` + "\n" + quick
)

func wantLog(t *testing.T, got []string, want ...string) {
	t.Helper()
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestLoopsRunUntilTheyAreStoppedOrTheInputEnds(t *testing.T) {
	log := looping(t, quick, func(_ *runner.Session, loop func(string)) {
		loop("2m Look.")
		loop("3m Look elsewhere.")
		time.Sleep(5 * time.Minute)
		loop("stop 1")
		time.Sleep(2 * time.Minute)
	})
	wantLog(t, log, "2m0s loop-1-1 success", "3m0s loop-2-1 success", "4m0s loop-1-2 success", "6m0s loop-2-2 success")
}

func TestRoundsNeverPileUpAndPromptsComeFirst(t *testing.T) {
	log := looping(t, slow, func(s *runner.Session, loop func(string)) {
		loop("1m Look.")
		time.Sleep(5 * time.Minute)
		s.Send(&streamio.User{ID: "a", Text: "Work."})
		s.Send(&streamio.User{ID: "b", Text: "Work."})
		time.Sleep(40 * time.Minute)
		s.Send(&streamio.User{ID: "c", Text: "Work."})
	})
	wantLog(t, log, "11m0s loop-1-1 success", "21m0s a success", "31m0s b success", "41m0s loop-1-2 success", "52m0s loop-1-3 success", "1h2m0s c success")
}

func TestAForgottenLoopEnds(t *testing.T) {
	forget := func(s *runner.Session, loop func(string)) {
		loop("1m Look.")
		time.Sleep(1000 * time.Hour)
		s.Send(&streamio.User{ID: "later", Text: "Work."})
	}
	log := looping(t, slow, forget)
	wantLog(t, log[249:], "45h50m0s loop-1-250 success", "loop 1 has ended: its rounds together have reached a cap",
		"45h51m0s loop-1-251 max_turns", "1000h10m0s later success")
	log = looping(t, quick, forget)
	wantLog(t, log[499:], "loop 1 has ended: it has had its 500 rounds", "8h20m0s loop-1-500 success", "1000h0m0s later success")
}

func TestALoopThatCannotRunEndsAtOnce(t *testing.T) {
	log := looping(t, quick, func(_ *runner.Session, loop func(string)) {
		loop("1m /reviev")
		time.Sleep(time.Hour)
	})
	wantLog(t, log, "loop 1 has ended: its prompt cannot be run", "1m0s loop-1-1 usage_error")
}
