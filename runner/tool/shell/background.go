package shell

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blitz-runner/blitz/runner/sandbox"
	"github.com/blitz-runner/blitz/runner/tool"
)

// maxRunning bounds the processes and memory that background commands hold.
const maxRunning = 32

type shell struct {
	Config

	mu   sync.Mutex
	jobs []*job // a job's id is its place here, from 1
}

type job struct {
	*sandbox.Job
	// watched counts the calls that will tell the model of the end themselves.
	watched  atomic.Int32
	timedOut atomic.Bool
}

func (j *job) running() bool {
	select {
	case <-j.Done():
		return false
	default:
		return true
	}
}

// start runs a command in the background. pattern may be nil.
func (s *shell) start(ctx context.Context, args runArgs, pattern *regexp.Regexp) (tool.Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := 0
	for _, j := range s.jobs {
		if j.running() {
			running++
		}
	}
	if running >= maxRunning {
		return tool.Result{}, fmt.Errorf("%d background commands are running, which is the most: end one with kill_shell", running)
	}
	started, err := s.Sandbox.Background(ctx, args.Command)
	if err != nil {
		return tool.Result{}, err
	}
	j := &job{Job: started}
	s.jobs = append(s.jobs, j)
	var lines <-chan string
	if pattern != nil && s.Notify != nil {
		lines = j.Watch(pattern)
	}
	go s.await(j, len(s.jobs), args, lines)
	return tool.Result{Output: fmt.Sprintf("[started in the background with id %d]", len(s.jobs))}, nil
}

func (s *shell) await(j *job, id int, args runArgs, lines <-chan string) {
	if args.Timeout > 0 {
		defer time.AfterFunc(seconds(args.Timeout), func() {
			j.timedOut.Store(true)
			j.Kill()
		}).Stop()
	}
	for j.running() || len(lines) > 0 {
		select {
		case <-j.Done():
		case line := <-lines:
			if !s.Sandbox.Closed() {
				s.Notify(fmt.Sprintf("Background command %d wrote a matching line.", id), args.Command, line)
			}
		}
	}
	if !args.Notify || s.Notify == nil || j.watched.Load() > 0 || s.Sandbox.Closed() {
		return
	}
	if result, err := j.report(); err == nil {
		s.Notify(fmt.Sprintf("Background command %d has ended. Its unread output follows.", id), args.Command, result.Output)
	}
}

// report returns the new output, and the state.
func (j *job) report() (tool.Result, error) {
	running := j.running()
	result, err := j.Read()
	switch {
	case err != nil:
		return tool.Result{}, err
	case running:
		return tool.Result{Output: withStatus(result.Output, "still running")}, nil
	case result.Killed && j.timedOut.Load():
		return tool.Result{Output: withStatus(result.Output, "timed out, and killed"), IsError: true}, nil
	case result.Killed:
		return tool.Result{Output: withStatus(result.Output, "killed")}, nil
	}
	return exited(result), nil
}

type jobArgs struct {
	ID   int     `json:"id"`
	Wait float64 `json:"wait_seconds"`
}

func (s *shell) planOutput(args jobArgs) (*tool.Action, error) {
	return s.planOn(args.ID, func(ctx context.Context, j *job) {
		select {
		case <-j.Done():
		case <-ctx.Done():
		case <-time.After(seconds(args.Wait)):
		}
	})
}

func (s *shell) planKill(args jobArgs) (*tool.Action, error) {
	return s.planOn(args.ID, func(_ context.Context, j *job) { j.Kill() })
}

// planOn plans to act on a job and then report on it. That has no effect for
// the rules to judge: the command was allowed when it started.
func (s *shell) planOn(id int, act func(context.Context, *job)) (*tool.Action, error) {
	return &tool.Action{
		Detail: fmt.Sprintf("background command %d", id),
		Run: func(ctx context.Context) (tool.Result, error) {
			s.mu.Lock()
			jobs := s.jobs
			s.mu.Unlock()
			if id < 1 || id > len(jobs) {
				return tool.Result{}, fmt.Errorf("there is no background command %d: this run has started %d", id, len(jobs))
			}
			j := jobs[id-1]
			j.watched.Add(1)
			act(ctx, j)
			if j.running() {
				j.watched.Add(-1)
			}
			return j.report()
		},
	}, nil
}
