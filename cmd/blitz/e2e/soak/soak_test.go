//go:build linux

// Package soak_test gives the real binary bad days, and holds it to the promises
// of the protocol after each. A subtest's name is its seed, so go test -run
// repeats it.
package soak_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestPromisesHoldOnBadDays(t *testing.T) { soak(t, 25, stopsOnABusyMachine) }

// together is how many runs share a BLITZ_HOME, all at once.
const together = 5

func soak(t *testing.T, runs uint64, stopsIn time.Duration) {
	needSandbox(t)
	seen := &tally{counts: map[string]int{}}
	t.Cleanup(func() { t.Log(seen) })
	for first := uint64(0); first < runs; first += together {
		t.Run(fmt.Sprint("from-", first), func(t *testing.T) {
			t.Parallel()
			shared := bt.New(t, nil)
			var all sync.WaitGroup
			for seed := first; seed < first+together; seed++ {
				all.Go(func() {
					t.Run(fmt.Sprint(seed), func(t *testing.T) {
						r := &run{day: newDay(seed), t: t, project: newWorkspace(t)}
						t.Logf("%+v", r.day)
						r.project.Setenv("BLITZ_HOME", shared.BlitzHome)
						r.suffer()
						r.check()
						r.checkStop(stopsIn)
						seen.add(r)
						r.resume()
					})
				})
			}
			all.Wait()
			shared.Run("sessions", "list", "--all").WantCode(0)
		})
	}
}

// A run is a day as it went.
type run struct {
	day
	t       *testing.T
	project *bt.Project
	model   *modeltest.Server
	// recovered makes the model behave. left says that the reader went before a reply.
	recovered, left atomic.Bool
	overtime        overtime

	// struck is zero if the run ended before its blow.
	began, struck, ended time.Time
	stdout, stderr       string
	code                 int
	// out is nil unless the reader read to the end.
	out       *bt.Output
	sessionID string
}

func (r *run) suffer() {
	t := r.t
	p := r.project
	due := make(chan struct{})
	if r.Repository {
		p.Commit()
	}
	input, stdin := r.pipe()
	stdout, output := r.pipe()
	r.model = modeltest.Serve(t, r.API, func(request *modeltest.Request) modeltest.Reply {
		if r.recovered.Load() {
			return modeltest.Say("Recovered.")
		}
		if r.leavesAtOnce() && request.Index >= r.At {
			r.left.Store(true)
			stdout.Close()
		}
		if request.Index == r.At {
			close(due)
		}
		if r.Timeout > 0 { // The run's clock started before any request.
			r.overtime.dueBy(time.Now().Add(r.Timeout))
		}
		if reply, due := r.overtime.tempt(request); due {
			return reply
		}
		return r.reply(request.Index)
	})
	p.Env = append(p.Env, r.model.Env()...)
	p.Setenv("BLITZ_MODEL", r.model.Model())

	cmd := p.Command(r.args()...)
	cmd.Env = append(cmd.Env, "BLITZ_IDLE_TIMEOUT=300ms")
	if r.DiskKiB > 0 {
		limited := exec.CommandContext(t.Context(), "bash", append([]string{"-c", `ulimit -f "$0" && exec "$@"`, fmt.Sprint(r.DiskKiB)}, cmd.Args...)...)
		limited.Dir = cmd.Dir
		limited.Env = cmd.Env
		cmd = limited
	}
	cmd.Stdin = input
	cmd.Stdout = output
	r.writePrompts(stdin)
	r.began = time.Now()
	live := p.StartCommand(cmd)
	input.Close()
	output.Close()

	over := make(chan struct{})
	stalled := &sync.Mutex{}
	var sides sync.WaitGroup
	sides.Go(func() { r.read(stdout, stdin, stalled, over) })
	sides.Go(func() {
		select {
		case <-over:
			return
		case <-due:
		}
		time.Sleep(r.Delay)
		switch r.Blow {
		case none:
			return
		case interrupt:
			_, _ = io.WriteString(stdin, `{"type":"interrupt"}`+"\n") // Here and below, the run may be over.
		case readerLeaves:
			stdout.Close()
		case readerStalls:
			stalled.Lock()
			defer stalled.Unlock()
		}
		r.struck = time.Now()
		if r.Blow.signal() != 0 {
			_ = cmd.Process.Signal(r.Blow.signal())
			r.overtime.dueBy(time.Now())
		}
		<-over
	})
	defer func() { // Also when the wait fails.
		r.ended = time.Now()
		_ = cmd.Process.Kill()
		close(over)
		sides.Wait()
		if t.Failed() {
			t.Log(r.stdout)
		}
	}()
	out := live.Wait()
	r.code = out.Code
	r.stderr = out.Stderr
}

// pipe is as small as a pipe can be, so that a slow reader holds the run back.
func (r *run) pipe() (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	if err == nil {
		_, err = unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
	}
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	return reader, writer
}

func (r *run) writePrompts(stdin *os.File) {
	for i := range r.Prompts {
		fmt.Fprint(stdin, bt.Encode(r.t, &streamio.User{ID: fmt.Sprint(i), Text: "Work."}))
	}
	if r.BadLine {
		fmt.Fprintln(stdin, "not JSON")
	}
	if !r.Attended {
		stdin.Close()
	}
}

// read is the driver. It allows one request, denies the next, and leaves at the
// third or after the last result.
func (r *run) read(stdout, stdin *os.File, stalled *sync.Mutex, over <-chan struct{}) {
	var all strings.Builder
	defer func() { r.stdout = all.String() }()
	decisions := []streamio.Decision{streamio.Once, streamio.Deny}
	results := 0
	for lines := bufio.NewReader(stdout); ; {
		stalled.Lock()
		stalled.Unlock() //nolint:staticcheck // The lock is only a gate.
		line, err := lines.ReadString('\n')
		all.WriteString(line)
		if err != nil {
			return
		}
		switch event, _ := streamio.DecodeEvent([]byte(line)); event := event.(type) { // check reports a bad line.
		case *streamio.Session:
			r.sessionID = event.SessionID
		case *streamio.ApprovalRequest:
			if len(decisions) == 0 {
				stdin.Close()
				break
			}
			fmt.Fprint(stdin, bt.Encode(r.t, &streamio.Approval{ID: event.ID, Decision: decisions[0]}))
			decisions = decisions[1:]
		case *streamio.Result:
			results++
			if results == r.Prompts {
				stdin.Close()
			}
		}
		if r.SlowReader {
			select {
			case <-over:
			case <-time.After(time.Duration(len(line)) * 5 * time.Microsecond):
			}
		}
	}
}

// resume requires that the session goes on once the day is over. The fake refuses
// a history that its API would refuse.
func (r *run) resume() {
	if len(r.model.Requests()) == 0 || r.sessionID == "" || r.t.Failed() {
		return
	}
	r.recovered.Store(true)
	r.project.Exec("--resume", r.sessionID, "Go on.").Want(streamio.Success)
	if left, _ := os.ReadDir(r.project.Env.Get("TMPDIR")); len(left) > 0 && r.code != -1 {
		r.t.Errorf("temporary files are left: %v", left)
	}
}
