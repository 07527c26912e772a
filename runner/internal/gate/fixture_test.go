package gate_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

const password = "correct-horse-battery-staple"

// A fixture is a gate with one screen and two tools, save and look, which touch
// no file. A test replaces the functions that it cares about.
type fixture struct {
	t    *testing.T
	gate *gate.Gate
	// stages names, in order, all that the gate has called on.
	stages []string
	events []streamio.Event

	screen     func(check.Moment, check.ToolCall) (check.Verdict, error)
	approve    func() (*streamio.Approval, error)
	preview    func() (string, error)
	run        func(context.Context) (tool.Result, error)
	auditErr   error
	prepareErr error
}

// newFixture is the only place that knows how a gate is put together. The mode
// is the default one, with a rule that denies writing the file "locked".
func newFixture(t *testing.T) *fixture {
	f := &fixture{
		t:       t,
		screen:  func(check.Moment, check.ToolCall) (check.Verdict, error) { return check.Verdict{}, nil },
		approve: func() (*streamio.Approval, error) { return &streamio.Approval{Decision: streamio.Once}, nil },
		preview: func() (string, error) { return "", nil },
		run:     func(context.Context) (tool.Result, error) { return tool.Result{Output: "done"}, nil },
	}
	roots := []string{pathpolicy.Resolve(t.TempDir())}
	paths, err := pathpolicy.New(pathpolicy.Config{Roots: roots})
	must(t, err)
	policy, err := permission.New(permission.Config{Roots: roots, Paths: paths, Rules: permission.Entries(permission.Deny, "test", "write(locked)")})
	must(t, err)
	tools, err := gate.NewToolbox([]tool.Tool{f.tool("save", roots[0]), f.tool("look", roots[0])})
	must(t, err)
	f.gate = &gate.Gate{
		Tools:    tools,
		Policy:   policy,
		Approver: f,
		Checks:   check.Checks{f.checkAt(check.Call, "before"), f.checkAt(check.Approval, "asking"), f.checkAt(check.Result, "after")},
		Masker:   secret.NewMasker([]string{"DB_PASSWORD=" + password}, nil),
		Log:      transcript.InMemory(&transcript.History{}, transcript.Identity{}),
		Emit: func(event streamio.Event) {
			f.note(event.Kind())
			f.events = append(f.events, event)
		},
		Audit: func(entry audit.Entry) error {
			f.note("audit:" + entry.Decision + entry.Outcome)
			return f.auditErr
		},
		BeforeChange: func(context.Context, permission.Effect) (func(), error) {
			f.note("checkpoint")
			return func() { f.note("checkpoint") }, f.prepareErr
		},
	}
	return f
}

func (f *fixture) tool(name, dir string) tool.Tool {
	const schema = `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`
	return tool.New(name, "A tool.", schema, func(args struct{ Path string }) (*tool.Action, error) {
		f.note("plan:" + args.Path)
		if args.Path == "panic" {
			panic("a fault in the plan")
		}
		paths := []string{filepath.Join(dir, args.Path)}
		effect := permission.Effect{Reads: paths}
		if name == "save" {
			effect = permission.Effect{Writes: paths}
		}
		run := func(ctx context.Context) (tool.Result, error) {
			f.note("run:" + args.Path)
			return f.run(ctx)
		}
		return &tool.Action{Effect: effect, Detail: args.Path, Preview: f.preview, Run: run}, nil
	})
}

func (f *fixture) checkAt(moment check.Moment, stage string) check.Check {
	return check.Check{Name: "hook", At: moment, Decide: func(_ context.Context, subject check.Subject) (check.Verdict, error) {
		f.note("screen:" + stage)
		return f.screen(moment, subject.Call)
	}}
}

func (f *fixture) Approve(context.Context, *streamio.ApprovalRequest) (*streamio.Approval, error) {
	f.note("approver")
	return f.approve()
}

func (f *fixture) note(stage string) { f.stages = append(f.stages, stage) }

// screenAt has the screen answer at one stage, and have no say at the others.
func (f *fixture) screenAt(at check.Moment, verdict check.Verdict, err error) {
	f.screen = func(stage check.Moment, _ check.ToolCall) (check.Verdict, error) {
		if stage != at {
			return check.Verdict{}, nil
		}
		return verdict, err
	}
}

func callOf(name, path string) *model.Call {
	return &model.Call{Name: name, Args: fmt.Appendf(nil, `{"path":%q}`, path)}
}

// pass takes a call through the gate, and requires one tool_call line and one
// tool_result line, which it returns.
func (f *fixture) pass(ctx context.Context, call *model.Call) (gate.Outcome, *streamio.ToolResult) {
	f.t.Helper()
	must(f.t, f.gate.Log.Append(transcript.Entry{Turn: &transcript.Prompt{Message: model.UserText("Go on.")}}))
	must(f.t, f.gate.Log.Reply(&model.Message{Role: model.Assistant, Blocks: []model.Block{{Call: call}}}))
	outcome := f.gate.Pass(ctx, call)
	if len(f.events) != 2 {
		f.t.Fatalf("want a call and a result, got the stages %v", f.stages)
	}
	announced, isCall := f.events[0].(*streamio.ToolCall)
	result, isResult := f.events[1].(*streamio.ToolResult)
	if !isCall || !isResult || announced.ID != call.ID || result.ID != call.ID {
		f.t.Fatalf("want the call and the result of %s, got %+v and %+v", call.ID, f.events[0], f.events[1])
	}
	return outcome, result
}

// stored returns the outputs that the transcript holds.
func (f *fixture) stored() (outputs []string) {
	for _, message := range f.gate.Log.Messages() {
		for _, block := range message.Blocks {
			if block.Result != nil {
				outputs = append(outputs, block.Result.Output)
			}
		}
	}
	return outputs
}

func (f *fixture) wantStages(want string) {
	f.t.Helper()
	if got := strings.Join(f.stages, " "); got != want {
		f.t.Errorf("the stages are\n%s\nwant\n%s", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
