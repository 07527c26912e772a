package blitztest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/streamio"
)

// patience bounds each wait. Only a hang comes near it, even on a busy machine.
const patience = 2 * time.Minute

// Run runs blitz with exactly these arguments and no input, to its end.
func (p *Project) Run(args ...string) *Output {
	p.t.Helper()
	return p.Pipe("", args...)
}

// Pipe is [Project.Run] with text on stdin.
func (p *Project) Pipe(stdin string, args ...string) *Output {
	p.t.Helper()
	cmd := p.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return p.StartCommand(cmd).Wait()
}

// Exec runs blitz exec --output-format stream-json with further arguments.
func (p *Project) Exec(args ...string) *Output {
	p.t.Helper()
	return p.Run(append([]string{"exec", "--output-format", "stream-json"}, args...)...)
}

// Start starts blitz with exactly these arguments and an open stdin.
func (p *Project) Start(args ...string) *Live {
	p.t.Helper()
	return p.StartCommand(p.Command(args...))
}

// Drive starts blitz exec --input-format stream-json with further arguments.
func (p *Project) Drive(args ...string) *Live {
	p.t.Helper()
	return p.Start(append([]string{"exec", "--input-format", "stream-json"}, args...)...)
}

// Live is a run in progress. It is killed if its test ends first.
type Live struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr *recorder
	// next is where in stdout [Next] goes on.
	next   int
	exited chan struct{}
}

// StartCommand starts a [Project.Command]. It takes over the streams that the
// test left unset.
func (p *Project) StartCommand(cmd *exec.Cmd) *Live {
	p.t.Helper()
	l := &Live{t: p.t, cmd: cmd, stdout: newRecorder(), stderr: newRecorder(), exited: make(chan struct{})}
	if cmd.Stdin == nil {
		var err error
		l.stdin, err = cmd.StdinPipe()
		must(p.t, err)
	}
	if cmd.Stdout == nil {
		cmd.Stdout = l.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = l.stderr
	}
	cmd.WaitDelay = patience / 4
	// The race detector cannot see that a fake hears from the process only after
	// the test has set it up. It does order every write before any later read.
	must(p.t, os.WriteFile(os.DevNull, []byte{0}, 0))
	must(p.t, cmd.Start())
	go func() {
		defer close(l.exited)
		if errors.Is(cmd.Wait(), exec.ErrWaitDelay) {
			p.t.Error("a process outlived the run, and holds its output open")
		}
	}()
	p.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-l.exited
	})
	return l
}

// Encode writes inputs as the lines that a driver would send.
func Encode(t testing.TB, inputs ...streamio.Input) string {
	t.Helper()
	var lines strings.Builder
	for _, input := range inputs {
		line, err := streamio.EncodeInput(input)
		must(t, err)
		lines.Write(append(line, '\n'))
	}
	return lines.String()
}

// Send writes inputs to stdin, a line each.
func (l *Live) Send(inputs ...streamio.Input) {
	l.t.Helper()
	l.Write(Encode(l.t, inputs...))
}

// Write writes text to stdin as it is.
func (l *Live) Write(text string) {
	l.t.Helper()
	if _, err := io.WriteString(l.stdin, text); err != nil {
		l.fatal("writing to stdin: " + err.Error())
	}
}

// CloseInput ends stdin.
func (l *Live) CloseInput() { _ = l.stdin.Close() }

// PID is the id of the process.
func (l *Live) PID() int { return l.cmd.Process.Pid }

// Signal sends a signal to the process alone.
func (l *Live) Signal(signal os.Signal) {
	l.t.Helper()
	if err := l.cmd.Process.Signal(signal); err != nil {
		l.fatal("sending a signal: " + err.Error())
	}
}

// Next waits for the next event of a type, and passes over the others.
func Next[E streamio.Event](l *Live) E {
	l.t.Helper()
	var found E
	l.await("a "+found.Kind()+" line", l.stdout.grew, func() bool {
		for line := range strings.Lines(l.stdout.String()[l.next:]) {
			if !strings.HasSuffix(line, "\n") {
				break
			}
			l.next += len(line)
			event, err := decode(line)
			if err != nil {
				l.fatal(err.Error())
			}
			if match, ok := event.(E); ok {
				found = match
				return true
			}
		}
		return false
	})
	return found
}

// Until waits for something that no event tells of, such as a file that a
// command writes.
func (l *Live) Until(what string, happened func() bool) {
	l.t.Helper()
	l.await(what, nil, happened)
}

// Stdout is what the run has written there so far.
func (l *Live) Stdout() string { return l.stdout.String() }

// Stderr is what the run has written there so far.
func (l *Live) Stderr() string { return l.stderr.String() }

func (l *Live) await(what string, wake <-chan struct{}, happened func() bool) {
	l.t.Helper()
	deadline := time.After(patience)
	poll := time.Tick(10 * time.Millisecond)
	for !happened() {
		select {
		case <-wake:
		case <-poll:
		case <-deadline:
			l.fatal("gave up waiting for " + what)
		case <-l.exited:
			if !happened() {
				l.fatal("the run ended (" + l.cmd.ProcessState.String() + ") before " + what)
			}
			return
		}
	}
}

// Finish ends stdin and waits for the run to end.
func (l *Live) Finish() *Output {
	l.t.Helper()
	l.CloseInput()
	return l.Wait()
}

// Wait waits for the run to end by itself, and checks all that it wrote.
func (l *Live) Wait() *Output {
	l.t.Helper()
	select {
	case <-l.exited:
	case <-time.After(patience):
		l.fatal("gave up waiting for the run to end")
	}
	out := l.output()
	out.State = l.cmd.ProcessState
	out.Code = l.cmd.ProcessState.ExitCode()
	if err := out.check(l.cmd.Stdout == io.Writer(l.stdout) && writesLines(out.args)); err != nil {
		l.t.Fatalf("%v\n%s", err, out)
	}
	return out
}

func (l *Live) output() *Output {
	return &Output{t: l.t, args: l.cmd.Args[1:], Stdout: l.Stdout(), Stderr: l.Stderr(), Code: -1}
}

func (l *Live) fatal(problem string) {
	l.t.Helper()
	l.t.Fatalf("%s\n%s", problem, l.output())
}

// A recorder keeps a stream, and signals when it has grown.
type recorder struct {
	mu   sync.Mutex
	text strings.Builder
	grew chan struct{}
}

func newRecorder() *recorder { return &recorder{grew: make(chan struct{}, 1)} }

func (r *recorder) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.grew <- struct{}{}:
	default:
	}
	return r.text.Write(data)
}

func (r *recorder) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}
