package repeat

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/streamio"
)

// Feature adds the loop command. Loops outlast a move.
func Feature() ext.Feature {
	schedule := &Schedule{}
	return ext.Feature{Open: func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		command := ext.Command{
			Name:  "loop",
			Usage: "[INTERVAL PROMPT|stop N|stop all]",
			Help:  "List the loops, or run a prompt again and again while the input is open.",
			Light: true,
			Run: func(_ context.Context, args string) (string, any, error) {
				return schedule.command(args, s.NewBudget, w.Masker.Mask)
			},
		}
		observe := func(_ context.Context, event ext.Event) error {
			if ended, ok := event.(ext.TurnEnded); ok {
				if farewell := schedule.End(ended.Turn.Prompt, ended.Err); farewell != "" {
					w.Notice("loop", farewell)
				}
			}
			return nil
		}
		return ext.Parts{Timer: schedule, Observe: observe, Commands: []ext.Command{command}}, nil
	}}
}

func (s *Schedule) command(args string, newBudget func() *limits.Budget, mask func(string) string) (string, any, error) {
	if args == "" {
		return s.describe("", mask)
	}
	first := strings.Fields(args)[0]
	rest := strings.TrimSpace(args[len(first):])
	if strings.EqualFold(first, "stop") {
		all := strings.EqualFold(rest, "all")
		stopped := s.Stop(func(number int) bool { return all || strconv.Itoa(number) == rest })
		if stopped == 0 && !all {
			return "", nil, fmt.Errorf("there is no loop %.20q; give stop a loop's number, or all", rest)
		}
		return s.describe("Stopped.\n", mask)
	}
	var interval streamio.Duration
	if err := interval.UnmarshalText([]byte(first)); err != nil {
		return "", nil, fmt.Errorf("a loop starts with its interval, as in loop 10m PROMPT: %w", err)
	}
	loop, err := s.Add(time.Duration(interval), rest, newBudget())
	return fmt.Sprintf("Loop %d runs every %v while the input is open, at most %d times and within one prompt's caps.", loop.Number, interval, MaxRounds), loop, err
}

// describe lists the loops after a text.
func (s *Schedule) describe(text string, mask func(string) string) (string, any, error) {
	loops := s.List()
	for _, loop := range loops {
		text += fmt.Sprintf("%d  every %v  %d rounds so far  %.80q\n", loop.Number, loop.Interval, loop.Rounds, mask(loop.Prompt))
	}
	if len(loops) == 0 {
		text += "There are no loops."
	}
	return text, loops, nil
}
