//go:build linux

package soak_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
)

// These count what the whole process holds, so they are not parallel.

func TestTurnsLeakNothing(t *testing.T) { manyTurns(t, 8*len(chores())) }

func TestSessionsLeakNothing(t *testing.T) { manySessions(t, 6) }

// chores are the first replies of successive turns.
func chores() []modeltest.Reply {
	return []modeltest.Reply{
		modeltest.Use("run_shell_command", bt.Args{"command": "echo $RANDOM > made.txt"}),
		modeltest.Use("mcp__frail__die", bt.Args{}),
		modeltest.Use("mcp__frail__answer", bt.Args{}),
		modeltest.Use("invoke_agent", bt.Args{"agent": "helper", "prompt": "Help.", "background": true}),
		modeltest.Use("read_file", bt.Args{"path": "notes.txt", "end_line": 3}),
		modeltest.Use("grep", bt.Args{"pattern": "note 7"}),
		modeltest.Use("write_file", bt.Args{"path": "made.txt", "content": "made\n"}),
		{Status: 400},
	}
}

// embed returns a run whose model does chore N for the prompt "Chore N".
func embed(t *testing.T) runner.Config {
	needSandbox(t)
	model := modeltest.Serve(t, modeltest.Anthropic, func(request *modeltest.Request) modeltest.Reply {
		// The git status comes with a session's first prompt, and a prompt whose turn failed with the next.
		asked := regexp.MustCompile(`(?m)^Chore (\d+)`).FindAllStringSubmatch(request.Newest(), -1)
		if asked == nil || !request.Offers("run_shell_command") {
			return modeltest.Say("Done.")
		}
		n, _ := strconv.Atoi(asked[len(asked)-1][1]) // The pattern admits only digits.
		return chores()[n%len(chores())]
	})
	p := newWorkspace(t)
	p.Commit()
	// The window is small, so a long session is compacted again and again.
	p.Settings("[pricing.small]\ninput_per_mtok = 1\noutput_per_mtok = 1\ncontext_window = 16000\nmax_output_tokens = 1000\n")
	return runner.Config{
		Dir: p.Dir, Env: append(p.Env, model.Env()...), Model: "anthropic/small", PermissionMode: "bypass", AwaitPrompt: true,
		MCPServers: []mcp.Server{{MCPServer: config.MCPServer{Name: "frail", Command: "bash", Args: []string{"frail.sh"}}}},
	}
}

// converse runs a session, and calls between after each turn, while it is idle.
func converse(t *testing.T, run runner.Config, turns int, between func(done int)) {
	session, err := runner.Open(context.WithoutCancel(t.Context()), run)
	if err != nil {
		t.Fatal(err)
	}
	results := make(chan *streamio.Result, 1)
	go func() {
		defer close(results)
		for event := range session.Events() {
			if result, ok := event.(*streamio.Result); ok {
				results <- result
			}
		}
	}()
	defer func() {
		session.CloseInput()
		for result := range results {
			t.Errorf("one result too many: %+v", result)
		}
	}()
	for n := range turns {
		session.Send(&streamio.User{Text: fmt.Sprint("Chore ", n)})
		result := <-results
		if result == nil || result.IsError != (chores()[n%len(chores())].Status != 0) {
			t.Fatalf("turn %d ended with %+v", n, result)
		}
		if n == 0 && len(result.FilesChanged) == 0 {
			t.Fatal("the first chore's command did not run, so its host would later be taken for a leak")
		}
		between(n + 1)
	}
}

func manyTurns(t *testing.T, turns int) {
	run := embed(t)
	var early holdings
	converse(t, run, turns, func(done int) {
		switch done {
		case len(chores()): // Whatever starts on first use has started.
			early = measure(t, run.Dir)
		case turns:
			// The slack is for both ends of two more idle connections. It is less than
			// one of anything for each round of chores.
			holdings{early.goroutines + 6, early.descriptors + 4, early.processes}.mustCover(t, run.Dir)
		}
	})
}

func manySessions(t *testing.T, sessions int) {
	run := embed(t)
	converse(t, run, len(chores()), func(int) {})
	early := measure(t, run.Dir)
	for range sessions {
		converse(t, run, len(chores()), func(int) {})
	}
	holdings{early.goroutines, early.descriptors, 0}.mustCover(t, run.Dir)
}

type holdings struct{ goroutines, descriptors, processes int }

// measure holds the collector back from then on, since it would close a leaked file.
func measure(t *testing.T, dir string) holdings {
	was := debug.SetGCPercent(-1)
	limit := debug.SetMemoryLimit(1 << 30)
	t.Cleanup(func() {
		debug.SetGCPercent(was)
		debug.SetMemoryLimit(limit)
	})
	return held(dir)
}

func held(dir string) holdings {
	descriptors, _ := filepath.Glob("/proc/self/fd/*") // The patterns are valid.
	threads, _ := filepath.Glob("/proc/self/task/*/children")
	now := holdings{runtime.NumGoroutine(), len(descriptors), len(processesIn(dir))}
	for _, thread := range threads { // A child that nobody waited for has no folder.
		children, _ := os.ReadFile(thread) // The thread may have ended.
		now.processes += len(strings.Fields(string(children)))
	}
	return now
}

func (most holdings) mustCover(t *testing.T, dir string) {
	var now holdings
	if !eventually(func() bool {
		now = held(dir)
		return now.goroutines <= most.goroutines && now.descriptors <= most.descriptors && now.processes <= most.processes
	}) {
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // A builder takes all.
		t.Errorf("the process holds %+v, want at most %+v\n%q\n%s", now, most, processesIn(dir), &stacks)
	}
}
