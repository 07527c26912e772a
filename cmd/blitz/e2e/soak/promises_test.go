//go:build linux

package soak_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// check adds to what [bt.Lines] checks: whole lines in order, one result a turn
// and a call, and the exit code.
func (r *run) check() {
	t := r.t
	bt.Lacks(t, r.stderr, "panic:", "fatal error:")
	r.checkSpend()
	r.checkSecrets()
	bt.Equal(t, "a file that the agent never read", r.project.Read("unseen.txt"), usersWork)
	if !eventually(func() bool { return len(processesIn(r.project.Dir)) == 0 }) {
		t.Errorf("these outlived the run: %q", processesIn(r.project.Dir))
	}
	if r.code == -1 && r.Blow != sigkill {
		t.Errorf("a signal killed the run\n%s", r.stdout)
	}
	if r.left.Load() {
		// A cap may have ended the run before it wrote again.
		if r.code != 1 && r.code != streamio.MaxCost.ExitCode() {
			t.Errorf("the reader left, and the exit code is %d", r.code)
		}
		return
	}
	if !r.struck.IsZero() && (r.Blow == readerLeaves || r.Blow == readerStalls && !r.sawEveryResult()) {
		if r.code == 0 && r.Blow == readerStalls {
			t.Errorf("the run lost lines, and exited 0\n%s", r.stdout)
		}
		return
	}
	r.out = bt.Lines(t, r.stdout, r.code)
	if r.code != -1 {
		r.checkResults()
	}
	if r.Mode == "default" && !r.Attended && r.project.Exists("made.txt") {
		t.Error("a file was made with nobody to approve")
	}
	if r.Prompts == 0 && len(bt.All[*streamio.ApprovalRequest](r.out)) > 0 {
		t.Error("a request was made with nobody to answer")
	}
	if t.Failed() {
		t.Log(r.out)
	}
}

func (r *run) sawEveryResult() bool {
	return strings.HasSuffix(r.stdout, "\n") && strings.Count(r.stdout, `{"type":"result"`) >= max(r.Prompts, 1)
}

func (r *run) checkResults() {
	t := r.t
	results := bt.All[*streamio.Result](r.out)
	if len(results) == 0 {
		t.Error("there is no result")
		return
	}
	covered := 0
	for _, result := range results {
		if result.ID != "" {
			if result.ID != fmt.Sprint(covered) {
				t.Errorf("the result of prompt %s is in place %d", result.ID, covered)
			}
			covered++
		}
		if result.Status == streamio.UsageError {
			t.Errorf("the command line is right, yet: %s", result.Error)
		}
		if slices.Contains(result.FilesChanged, "made_test.sh") && !result.IsError && !slices.Contains(result.ChecksChanged, "made_test.sh") {
			t.Error("a test was changed, and the result does not say so")
		}
		if result.IsError {
			continue
		}
		if r.gaveUp(result.Turn) {
			t.Error("the agent gave up, and its turn succeeded")
		}
		for _, file := range result.FilesChanged {
			if r.Patch && !strings.Contains(r.project.Read(patchFile), "b/"+file) {
				t.Errorf("a turn succeeded, and its patch lacks %s", file)
			}
		}
		if r.Schema && string(result.StructuredResult) != `{"done":true}` {
			t.Errorf("%q passed the schema", result.Result)
		}
		if r.Verify && (len(result.Verified) != 1 || !r.project.Exists("made.txt")) {
			t.Error("a turn succeeded though its check cannot have passed")
		}
	}
	// A run that is ended early may not have read all of its input.
	allRead := slices.ContainsFunc(bt.All[*streamio.Error](r.out), func(e *streamio.Error) bool { return e.Code == "bad_line" })
	if (allRead || !results[len(results)-1].IsError) && covered != r.Prompts {
		t.Errorf("%d prompts were read, and %d have a result", r.Prompts, covered)
	}
}

// gaveUp reports whether a turn's own agent did.
func (r *run) gaveUp(turn int) bool {
	return slices.ContainsFunc(bt.All[*streamio.ToolResult](r.out), func(call *streamio.ToolResult) bool {
		return call.Turn == turn && call.Agent == "" && call.Name == "give_up"
	})
}

func (r *run) checkSpend() {
	spec, _ := limits.Pricing{}.Lookup(r.model.Model(), "")
	if billed := spec.Price.Cost(r.model.Ledger()).USD(); r.CapUSD > 0 && billed > r.CapUSD {
		r.t.Errorf("the provider billed $%v", billed)
	}
}

func (r *run) checkSecrets() {
	told := []string{r.stdout, r.stderr}
	for _, request := range r.model.Requests() {
		told = append(told, string(request.Body))
	}
	bt.Lacks(r.t, strings.ToLower(strings.Join(told, "\n")), modeltest.Key, forgeToken, password)
}

// A tally shows what the days came to, and so what they have tested.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
	stops  []time.Duration
}

func (s *tally) add(r *run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[fmt.Sprint("exit ", r.code)]++
	if took := r.stopTime(); took > 0 && r.Blow != readerStalls {
		s.stops = append(s.stops, took)
	}
	if r.out == nil {
		return
	}
	for _, event := range r.out.Events {
		switch event := event.(type) {
		case *streamio.Result:
			s.counts["result "+string(event.Status)]++
		case *streamio.Notice:
			s.counts["notice "+event.Code]++
		case *streamio.ToolResult:
			s.counts[fmt.Sprint(event.Name, " failed=", event.IsError)]++
		}
	}
}

func (s *tally) String() string {
	text := fmt.Sprint(s.counts)
	slices.Sort(s.stops)
	if len(s.stops) > 0 {
		text += fmt.Sprintf("\n%d runs were stopped: the median took %v, the slowest %v", len(s.stops), s.stops[len(s.stops)/2], s.stops[len(s.stops)-1])
	}
	return text
}
