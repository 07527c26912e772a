package loop_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/adkrun"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/script"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A fixture is a turn with a scripted model and one tool, work, which needs no approval.
type fixture struct {
	t    *testing.T
	turn *loop.Turn
	// work is what the tool does. By default it gives the same result each time.
	work func(job string) (tool.Result, error)
	// jobs are the arguments of the calls that ran.
	jobs []string
}

// newFixture is the only place that knows how a turn is put together. Each reply
// is a line of a script.
func newFixture(t *testing.T, replies []string, checks ...check.Check) *fixture {
	f := &fixture{t: t, work: func(string) (tool.Result, error) { return tool.Result{Output: "worked"}, nil }}
	dir := t.TempDir()
	file := filepath.Join(dir, "replies.jsonl")
	must(t, os.WriteFile(file, []byte(strings.Join(replies, "\n")), 0o600))
	scripted, err := script.Load(file)
	must(t, err)
	paths, err := pathpolicy.New(pathpolicy.Config{Roots: []string{dir}})
	must(t, err)
	policy, err := permission.New(permission.Config{Roots: []string{dir}, Paths: paths})
	must(t, err)
	tools, err := gate.NewToolbox([]tool.Tool{tool.New("work", "Works.", `{"type":"object"}`, f.plan)})
	must(t, err)
	log := transcript.InMemory(&transcript.History{}, transcript.Identity{})
	must(t, log.Append(transcript.Entry{Turn: &transcript.Prompt{Message: model.UserText("Go on.")}}))

	masker := secret.NewMasker(nil, nil)
	emit := func(streamio.Event) {}
	f.turn = &loop.Turn{
		Agent:    &loop.Agent{Log: log, Meter: meter.New(&meter.Model{Name: "script", Provider: scripted, Free: true}, nil)},
		Account:  &loop.Account{Budget: limits.New(nil, limits.Caps{}), Log: log, Masker: masker, Emit: emit},
		Gate:     &gate.Gate{Tools: tools, Policy: policy, Masker: masker, Log: log, Emit: emit, Audit: func(audit.Entry) error { return nil }},
		ADK:      &adkrun.Runtime{},
		Name:     "coder",
		Checks:   checks,
		Incoming: func(context.Context) []*model.Message { return nil },
		More:     func(context.Context) (bool, error) { return false, nil },
		NearCap:  func() (string, bool) { return "", false },
	}
	return f
}

func (f *fixture) plan(args struct{ Job string }) (*tool.Action, error) {
	return &tool.Action{Run: func(context.Context) (tool.Result, error) {
		f.jobs = append(f.jobs, args.Job)
		return f.work(args.Job)
	}}, nil
}

// run requires the turn to end with a status after so many steps, and to leave no call open.
func (f *fixture) run(ctx context.Context, status streamio.Status, steps int) {
	f.t.Helper()
	err := f.turn.Run(ctx)
	gotStatus := streamio.NewResult(err).Status
	gotSteps := f.turn.Account.Budget.Totals().ModelCalls
	if gotStatus != status || gotSteps != steps {
		f.t.Fatalf("the turn ended as %s (%v) after %d steps, want %s after %d", gotStatus, err, gotSteps, status, steps)
	}
	if open := f.turn.Agent.Log.State().Open; len(open) > 0 {
		f.t.Errorf("calls are left open: %+v", open)
	}
}

// wantTold requires so many of the notes and results that the model got to hold the words.
func (f *fixture) wantTold(words string, times int) {
	f.t.Helper()
	var told []string
	for _, message := range f.turn.Agent.Log.Messages() {
		for _, block := range message.Blocks {
			if block.Result != nil {
				told = append(told, block.Result.Output)
			} else if message.Role == model.User {
				told = append(told, block.Text)
			}
		}
	}
	matches := slices.DeleteFunc(slices.Clone(told), func(text string) bool { return !strings.Contains(text, words) })
	if len(matches) != times {
		f.t.Errorf("want %q %d times in %q", words, times, told)
	}
}

func (f *fixture) wantJobs(want ...string) {
	f.t.Helper()
	if !slices.Equal(f.jobs, want) {
		f.t.Errorf("the jobs that ran are %q, want %q", f.jobs, want)
	}
}

func say(text string) string { return fmt.Sprintf(`{"text":%q}`, text) }

// work is a reply with a call for each job.
func work(jobs ...string) string {
	var calls []string
	for _, job := range jobs {
		calls = append(calls, fmt.Sprintf(`{"name":"work","args":{"job":%q}}`, job))
	}
	return `{"calls":[` + strings.Join(calls, ",") + `]}`
}

// stopped gives a reply the reason for which the provider ended it.
func stopped(stop model.Stop, reply string) string {
	return fmt.Sprintf(`{"stop":%q,%s`, stop, reply[1:])
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
