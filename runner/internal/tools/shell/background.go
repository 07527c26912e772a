package shell

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// maxRunning bounds the processes and memory that background commands hold.
const maxRunning = 32

// pollWait is how long shell_output waits when the model polls again, with no
// wait of its own, a command that had nothing to say the last time.
const pollWait = 10 * time.Second

type job struct {
	*sandbox.Job
	id   int
	args runArgs
	// told is closed once the model is owed no notice, by markTold.
	told     chan struct{}
	markTold func()
	// watched counts the calls that will tell the model of the end themselves.
	watched  atomic.Int32
	timedOut atomic.Bool
	// quiet says that the last report had no output.
	quiet atomic.Bool
}

func (j *job) running() bool {
	select {
	case <-j.Done():
		return false
	default:
		return true
	}
}

func (s *Shell) allJobs() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.jobs
}

// Started counts the background commands so far.
func (s *Shell) Started() int { return len(s.allJobs()) }

// EndAfter ends all background commands but the first so many. The model hears nothing of it.
func (s *Shell) EndAfter(count int) {
	for _, j := range s.allJobs()[count:] {
		j.watched.Add(1)
		j.Kill()
		<-j.Done()
	}
}

// running counts the background commands that have not ended.
func (s *Shell) running() (count int) {
	for _, j := range s.allJobs() {
		if j.running() {
			count++
		}
	}
	return count
}

// start runs a command in the background. pattern may be nil.
func (s *Shell) start(ctx context.Context, args runArgs, dir string, pattern *regexp.Regexp) (tool.Result, error) {
	if running := s.running(); running >= maxRunning {
		return tool.Result{}, fmt.Errorf("%d background commands are running, which is the most: end one with kill_shell", running)
	}
	started, err := s.config.Sandbox.Background(ctx, startingIn(dir, args.Command))
	if err != nil {
		return tool.Result{}, err
	}
	j := &job{Job: started, args: args, told: make(chan struct{})}
	j.markTold = sync.OnceFunc(func() { close(j.told) })
	if s.config.Notify == nil || !args.Notify && pattern == nil {
		j.markTold()
	}
	var lines <-chan string
	if pattern != nil && s.config.Notify != nil {
		lines = j.Watch(pattern)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = append(s.jobs, j)
	j.id = len(s.jobs)
	go s.follow(j, lines)
	return tool.Result{Output: fmt.Sprintf("[started in the background with id %d]", j.id)}, nil
}

// follow sends a job's notices, and ends it at its timeout.
func (s *Shell) follow(j *job, lines <-chan string) {
	defer j.markTold()
	if j.args.Timeout > 0 {
		defer time.AfterFunc(seconds(j.args.Timeout), func() {
			j.timedOut.Store(true)
			j.Kill()
		}).Stop()
	}
	// An agent that waits for a line must also hear that none will come.
	tellEnd := j.args.Notify || lines != nil
	for j.running() || len(lines) > 0 {
		select {
		case <-j.Done():
		case line := <-lines:
			if !s.config.Sandbox.Closed() {
				s.config.Notify(fmt.Sprintf("Background command %d wrote a matching line.", j.id), j.args.Command, line)
			}
			if !j.args.Notify {
				tellEnd = false
				j.markTold()
			}
		}
	}
	if !tellEnd || s.config.Notify == nil || j.watched.Load() > 0 || s.config.Sandbox.Closed() {
		return
	}
	if result, err := j.report(); err == nil {
		s.config.Notify(fmt.Sprintf("Background command %d has ended. Its unread output follows.", j.id), j.args.Command, result.Output)
	}
}

// Await is for an agent that has answered. It waits for the notices that the
// agent asked for, and reports whether arrived says that it has more to hear.
// wake signals that arrived may have changed.
func (s *Shell) Await(ctx context.Context, wake <-chan struct{}, arrived func() bool) (more bool, err error) {
	for _, j := range s.allJobs() {
		// A server never exits, and the run must end all the same.
		patience := cmp.Or(seconds(j.args.Timeout)*2, s.config.Timeout)
		expired := time.After(patience)
		for owed := true; owed && !arrived(); {
			select {
			case <-wake:
			case <-j.told:
				owed = false
			case <-expired:
				const note = "Background command %d still runs after %v. Your turn no longer waits for it, and it ends with the run. If you need its outcome, wait with shell_output."
				s.config.Notify(fmt.Sprintf(note, j.id, patience), j.args.Command, "")
				j.markTold()
			case <-ctx.Done():
				j.markTold() // The next turn is about something else.
				return false, context.Cause(ctx)
			}
		}
	}
	return arrived(), nil
}

// report returns the new output, and the state.
func (j *job) report() (tool.Result, error) {
	running := j.running()
	result, err := j.Read()
	j.quiet.Store(result.Output == "")
	switch {
	case err != nil:
		return tool.Result{}, err
	case running:
		return tool.Result{Output: withStatus(result.Output, "still running"), Waiting: true}, nil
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

func (s *Shell) planOutput(args jobArgs) (*tool.Action, error) {
	return s.planOn(args.ID, func(ctx context.Context, j *job) {
		wait := seconds(args.Wait)
		if wait == 0 && j.quiet.Load() {
			wait = pollWait
		}
		select {
		case <-j.Done():
		case <-ctx.Done():
		case <-time.After(wait):
		}
	})
}

func (s *Shell) planKill(args jobArgs) (*tool.Action, error) {
	return s.planOn(args.ID, func(_ context.Context, j *job) { j.Kill() })
}

// planOn plans to act on a job and then report on it. That has no effect for
// the rules to judge: the command was allowed when it started.
func (s *Shell) planOn(id int, act func(context.Context, *job)) (*tool.Action, error) {
	return &tool.Action{
		Detail: fmt.Sprintf("background command %d", id),
		Run: func(ctx context.Context) (tool.Result, error) {
			jobs := s.allJobs()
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
