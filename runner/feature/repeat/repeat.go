// Package repeat schedules the prompts that a session runs again and again.
//
// It starts no timer and queues nothing: an idle session asks what is due. A
// loop's interval counts from the end of its last round, so rounds cannot pile
// up. All of a loop's rounds spend one budget, so a forgotten one ends.
package repeat

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	minInterval = time.Minute
	maxLoops    = 20
	// MaxRounds ends even a loop that spends nothing, such as a workflow of commands.
	MaxRounds = 500
)

// A Loop is a prompt and how often it runs.
type Loop struct {
	Number   int               `json:"number"`
	Interval streamio.Duration `json:"interval"`
	Prompt   string            `json:"prompt"`
	Rounds   int               `json:"rounds"`
	Next     time.Time         `json:"next"`

	budget *limits.Budget
	// round is the prompt that is running, if any.
	round *streamio.User
}

// A Schedule is a session's loops. It is safe for concurrent use, and its zero value has none.
type Schedule struct {
	mu    sync.Mutex
	loops []*Loop
	added int
}

// Add starts a loop, whose first round is due after one interval.
func (s *Schedule) Add(interval time.Duration, prompt string, budget *limits.Budget) (Loop, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case interval < minInterval:
		return Loop{}, fmt.Errorf("%v is too short: a loop waits at least 1m, and a bare number is seconds", interval)
	case prompt == "":
		return Loop{}, errors.New("the prompt is missing; write it after the interval")
	case len(s.loops) == maxLoops:
		return Loop{}, fmt.Errorf("there are %d loops already; stop one first", maxLoops)
	}
	s.added++
	loop := &Loop{Number: s.added, Interval: streamio.Duration(interval), Prompt: prompt, Next: time.Now().Add(interval), budget: budget}
	s.loops = append(s.loops, loop)
	return *loop, nil
}

// Stop ends the loops that match, and says how many. A running round goes on.
func (s *Schedule) Stop(match func(number int) bool) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.loops)
	s.loops = slices.DeleteFunc(s.loops, func(loop *Loop) bool { return match(loop.Number) })
	return before - len(s.loops)
}

// List returns the loops, oldest first.
func (s *Schedule) List() []Loop {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := []Loop{}
	for _, loop := range s.loops {
		list = append(list, *loop)
	}
	return list
}

// Due is when the next round is, or the zero time if there are no loops.
func (s *Schedule) Due() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.loops) == 0 {
		return time.Time{}
	}
	return s.first().Next
}

func (s *Schedule) first() *Loop {
	return slices.MinFunc(s.loops, func(a, b *Loop) int { return a.Next.Compare(b.Next) })
}

// Begin returns the prompt of the round that [Schedule.Due] told of, and its loop's budget.
func (s *Schedule) Begin() (*streamio.User, *limits.Budget) {
	s.mu.Lock()
	defer s.mu.Unlock()
	loop := s.first()
	loop.Rounds++
	loop.round = &streamio.User{ID: fmt.Sprintf("loop-%d-%d", loop.Number, loop.Rounds), Text: loop.Prompt}
	return loop.round, loop.budget
}

func (s *Schedule) running(prompt *streamio.User) *Loop {
	if i := slices.IndexFunc(s.loops, func(loop *Loop) bool { return prompt != nil && loop.round == prompt }); i >= 0 {
		return s.loops[i]
	}
	return nil
}

// End takes the outcome of any prompt. If that was a loop's last round, it says why.
func (s *Schedule) End(prompt *streamio.User, outcome error) (farewell string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	loop := s.running(prompt)
	if loop == nil {
		return ""
	}
	loop.round, loop.Next = nil, time.Now().Add(time.Duration(loop.Interval))
	switch {
	case loop.budget.RanOut(outcome):
		farewell = "its rounds together have reached a cap"
	case streamio.NewResult(outcome).Status == streamio.UsageError:
		farewell = "its prompt cannot be run"
	case loop.Rounds == MaxRounds:
		farewell = fmt.Sprintf("it has had its %d rounds", MaxRounds)
	default:
		return ""
	}
	s.loops = slices.DeleteFunc(s.loops, func(other *Loop) bool { return other == loop })
	return fmt.Sprintf("loop %d has ended: %s", loop.Number, farewell)
}
