package runner

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/feature/repeat"
	"github.com/blitz-runner/blitz/streamio"
)

func (s *Session) loopCommand(_ context.Context, args string) (string, any, error) {
	if args == "" {
		return s.listLoops("")
	}
	first := strings.Fields(args)[0]
	rest := strings.TrimSpace(args[len(first):])
	if strings.EqualFold(first, "stop") {
		all := strings.EqualFold(rest, "all")
		if s.loops.Stop(func(number int) bool { return all || strconv.Itoa(number) == rest }) == 0 && !all {
			return "", nil, fmt.Errorf("there is no loop %.20q; give stop a loop's number, or all", rest)
		}
		return s.listLoops("Stopped.\n")
	}
	var interval streamio.Duration
	if err := interval.UnmarshalText([]byte(first)); err != nil {
		return "", nil, fmt.Errorf("a loop starts with its interval, as in loop 10m PROMPT: %w", err)
	}
	loop, err := s.loops.Add(time.Duration(interval), rest, s.newPromptBudget(streamio.Limits{}))
	return fmt.Sprintf("Loop %d runs every %v while the input is open, at most %d times and within one prompt's caps.", loop.Number, interval, repeat.MaxRounds), loop, err
}

func (s *Session) listLoops(text string) (string, any, error) {
	loops := s.loops.List()
	for _, loop := range loops {
		text += fmt.Sprintf("%d  every %v  %d rounds so far  %.80q\n", loop.Number, loop.Interval, loop.Rounds, s.masker.Mask(loop.Prompt))
	}
	if len(loops) == 0 {
		text += "There are no loops."
	}
	return text, loops, nil
}
