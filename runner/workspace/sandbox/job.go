package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/kit/child"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/gitguard"
)

// maxScript is the most that Linux passes in one argument.
const maxScript = 128<<10 - 1

// A Result is how shell text ended.
type Result struct {
	// Output is stdout and stderr in the order written: clean, masked text of
	// at most [MaxOutput] bytes, and then any hints about the sandbox.
	Output   string
	ExitCode int
	// Cut says that Output lacks its middle.
	Cut bool
	// Killed says that it was ended from outside, or by its context.
	Killed bool
	// NotStarted says that the shell could not parse the text, or could not
	// find or execute a program that the text itself names.
	NotStarted bool
	// Undone says that it changed a protected file, and that this was taken back.
	Undone bool
}

// A Job is shell text that is running or has run.
type Job struct {
	text, shell string
	process     *Process
	output      *capture
	done        chan struct{}

	mu     sync.Mutex
	killed bool
}

// Run runs shell text in the workspace, with no input, until it ends. If ctx
// ends first, it is killed with all that it started. An error means that the
// shell itself did not run. variables, as NAME=value, join its environment.
func (s *Sandbox) Run(ctx context.Context, text string, variables ...string) (Result, error) {
	return s.runJob(ctx, text, variables, forReading)
}

// RunForData is [Sandbox.Run] for output that a program reads: no repeat is
// counted, and no text is drawn over.
func (s *Sandbox) RunForData(ctx context.Context, text string, variables ...string) (Result, error) {
	return s.runJob(ctx, text, variables, forData)
}

func (s *Sandbox) runJob(ctx context.Context, text string, variables []string, purpose use) (Result, error) {
	if err := s.Await(ctx); err != nil {
		return Result{}, err
	}
	job, err := s.startJob(text, variables, purpose)
	if err != nil {
		return Result{}, err
	}
	select {
	case <-job.done:
	case <-ctx.Done():
		job.Kill()
	}
	return job.Read()
}

// Background starts shell text as [Sandbox.Run] does, and does not wait. The
// context bounds only the start.
func (s *Sandbox) Background(ctx context.Context, text string, variables ...string) (*Job, error) {
	if err := s.Await(ctx); err != nil {
		return nil, err
	}
	return s.startJob(text, variables, forWatching)
}

func (s *Sandbox) startJob(text string, variables []string, purpose use) (*Job, error) {
	if strings.Contains(text, "\x00") {
		return nil, errors.New("the command holds a NUL byte, which no shell can be given")
	}
	if len(text) > maxScript {
		return nil, fmt.Errorf("the command has %d bytes and the most is %d: write it to a file, and run that", len(text), maxScript)
	}
	shell, err := s.shell()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	// Nobody is there to page, edit or type a password.
	unattended := append(env.List{"PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0"}, variables...)
	process, err := s.spawn(Command{Args: []string{shell, "-c", "--", text}}, unattended, [3]*os.File{nil, theirs, theirs})
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	s.ran.Store(true)
	if process.cell != nil {
		found, _ := s.search.Load().result()
		s.ranUnder.CompareAndSwap(nil, found)
	}
	job := &Job{text: text, shell: shell, process: process, output: newCapture(s.policy.Masker, &s.spills, purpose), done: make(chan struct{})}
	s.jobs.Add(1)
	go job.collect(ours, func() {
		s.strays.note(process.exit)
		s.jobs.Add(-1)
	})
	return job, nil
}

// Jobs counts the shell texts that still run.
func (s *Sandbox) Jobs() int { return int(s.jobs.Load()) }

func (j *Job) collect(pipe *os.File, ended func()) {
	_ = child.Drain(j.output, pipe, j.process.done) // The output takes all that it is given.
	j.mu.Lock()
	j.output.finish(!j.killed)
	j.mu.Unlock()
	ended()
	close(j.done)
}

// Done is closed when the shell has ended and its output has been read.
func (j *Job) Done() <-chan struct{} { return j.done }

// Kill ends the shell and all that it started, and returns when they are gone.
func (j *Job) Kill() {
	j.mu.Lock()
	j.killed = j.killed || !isClosed(j.process.done)
	j.mu.Unlock()
	j.process.Kill()
	<-j.done
}

// Read returns the output since the last Read. The result's other fields are
// set if Done was closed before the call.
func (j *Job) Read() (Result, error) {
	ended := isClosed(j.done)
	var result Result
	result.Output, result.Cut = j.output.take()
	if !ended {
		return result, nil
	}
	code, err := j.process.Wait()
	j.mu.Lock()
	defer j.mu.Unlock()
	result.ExitCode = code
	result.Killed = j.killed
	result.NotStarted = j.shellComplained(code, result.Output)
	if cell := j.process.cell; cell != nil {
		result.Undone = slices.ContainsFunc(j.process.reports, gitguard.TellsOfUndoing)
		result.Output = withNotes(result.Output, append(cell.hints(j.text, result), j.process.reports...))
		j.process.reports = nil
	}
	return result, err
}

// shellComplained tells our shell's own failures from those of a script or a
// build that it ran, which may exit with the same codes.
func (j *Job) shellComplained(code int, output string) bool {
	for line := range strings.Lines(output) {
		if complaint, ours := strings.CutPrefix(line, j.shell+": "); ours {
			syntax := strings.HasPrefix(complaint, "-c: ") || strings.Contains(complaint, "Syntax error")
			if code == 126 || code == 127 || code == 2 && syntax {
				return true
			}
		}
	}
	return false
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
