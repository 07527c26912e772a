// Package gate is the one way to a tool.
//
// Every call is validated, described, held against the deny rules, the screens,
// the other rules and the mode, approved if need be, checkpointed, run, bounded,
// masked, screened again and audited, in that order. Whatever happens, it gets
// one tool_call line and one tool_result line.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/blitz-runner/blitz/runner/audit"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/request"
	"github.com/blitz-runner/blitz/runner/secret"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// stopGrace is how long a tool has to return once its context has ended.
const stopGrace = 1200 * time.Millisecond

// An Approver asks a person, or the program that stands in for one.
type Approver interface {
	Approve(context.Context, *streamio.ApprovalRequest) (*streamio.Approval, error)
}

// A Gate serves one agent for one turn. It is safe for concurrent use.
type Gate struct {
	Tools    *Toolbox
	Policy   *permission.Policy
	Approver Approver
	Masker   *secret.Masker
	Log      *transcript.Log
	Emit     func(streamio.Event)
	Audit    func(audit.Entry) error
	// Screens look at each call and each result, in this order.
	Screens []Screen
	// InOrder runs even read-only calls one by one, as a screen that may turn
	// one into a change or a question needs.
	InOrder bool
	// Review stands in for the approver in auto mode.
	Review func(context.Context, *streamio.ApprovalRequest) (allow bool, reason string, err error)
	// Keep stores the rules of an approval for the session, or for always.
	Keep func(decision streamio.Decision, rules []string) error
	// Fleeting says that no resumed run could take up these calls.
	Fleeting bool
	// BeforeChange is called before each action that is not read-only.
	BeforeChange func(context.Context, permission.Effect) error
}

// An Outcome is what the turn needs to know of a call.
type Outcome struct {
	// Output is the text that the model sees.
	Output string
	Denial *streamio.Denial
	// End, if set, ends the turn. With a *request.Pending the call stays open.
	End error
}

// A passage is one call on its way through the gate.
type passage struct {
	*Gate
	// call is what the model's own call, made, stands for. They differ if it is forwarded.
	call, made *model.Call
	// args are the call's, or what a screen or the approver replaced them with.
	args       []byte
	replacedBy string
	// context is what the screens have to tell the model.
	context []string
	ran     bool
	// remark is what the approver said in allowing the call.
	remark string
	action *tool.Action
	denial *streamio.Denial
	// stepDenial is the refusal of a further step of the running call.
	stepDenial atomic.Pointer[streamio.Denial]
}

func (g *Gate) admit(made *model.Call) *passage {
	call := g.Tools.resolve(made)
	return &passage{Gate: g, call: call, made: made, args: call.Args}
}

// Pass takes a call through the gate.
func (g *Gate) Pass(ctx context.Context, call *model.Call) Outcome { return g.Announce(ctx, call)() }

// Announce writes a call's tool_call line, and returns the rest of its way
// through the gate. Calls that run together can so be announced in order.
func (g *Gate) Announce(ctx context.Context, call *model.Call) (pass func() Outcome) {
	started := time.Now()
	p := g.admit(call)
	ctx = tool.WithScope(ctx, tool.Scope{CallID: call.ID, Emit: g.Emit, Fleeting: g.Fleeting, Permit: p.permit})
	call = p.call
	err := p.plan()
	g.Emit(&streamio.ToolCall{ID: call.ID, Name: call.Name, Args: call.Args, Detail: p.detail()})
	return func() Outcome {
		if ctx.Err() != nil {
			err = fmt.Errorf("not run: %w", context.Cause(ctx))
		}
		if err == nil {
			err = p.authorize(ctx)
		}
		var result tool.Result
		if err == nil {
			result, err = p.run(ctx)
		}
		return p.finish(ctx, result, err, time.Since(started))
	}
}

// Concurrent reports whether a call may run beside others of its reply: it
// reads something, changes nothing and asks nobody.
func (g *Gate) Concurrent(call *model.Call) bool {
	p := g.admit(call)
	if g.InOrder || p.plan() != nil {
		return false
	}
	effect := p.action.Effect
	reads := len(effect.Reads) > 0 || effect.Command != "" || effect.Host != "" || effect.Search != "" || effect.Agent != ""
	return reads && !effect.InOrder && g.Policy.ReadOnly(effect) && g.Policy.Decide(effect).Outcome == permission.Allow
}

func (p *passage) plan() (err error) {
	defer recoverAs(&err)
	if p.call.Malformed != "" {
		return fmt.Errorf("the arguments are not a JSON object: %s", model.Excerpt(p.call.Malformed, 300))
	}
	p.action, err = p.Tools.plan(p.call.Name, p.args)
	return err
}

func (p *passage) detail() string {
	if p.action == nil {
		return ""
	}
	return p.Masker.Mask(p.action.Detail)
}

func (p *passage) run(ctx context.Context) (tool.Result, error) {
	if !p.Policy.ReadOnly(p.action.Effect) {
		if err := p.BeforeChange(ctx, p.action.Effect); err != nil {
			return tool.Result{}, err
		}
	}
	if err := p.Log.Append(transcript.Entry{Start: p.call.ID}); err != nil {
		return tool.Result{}, fatal(err)
	}
	p.ran = true
	type returned struct {
		result tool.Result
		err    error
	}
	done := make(chan returned, 1)
	go func() {
		var r returned
		defer func() { done <- r }()
		defer recoverAs(&r.err)
		r.result, r.err = p.action.Run(ctx)
	}()
	select {
	case r := <-done:
		return r.result, r.err
	case <-ctx.Done():
	}
	// A run must end even when a tool, such as a read on a dead mount, does not.
	select {
	case r := <-done:
		if errors.Is(r.err, ctx.Err()) {
			r.err = context.Cause(ctx)
		}
		return r.result, r.err
	case <-time.After(stopGrace):
		return tool.Result{}, fmt.Errorf("%w; the call did not stop, so what it did is unknown", context.Cause(ctx))
	}
}

// finish records the result, and only then shows it: what a reader has seen
// finish is never run again after a crash.
func (p *passage) finish(ctx context.Context, result tool.Result, err error, took time.Duration) Outcome {
	outcome := Outcome{Denial: cmp.Or(p.denial, p.stepDenial.Load())}
	if err != nil {
		if result.Output != "" {
			result.Output += "\n"
		}
		result.Output, result.IsError = result.Output+err.Error(), true
	}
	result.Output = model.Excerpt(p.Masker.MaskCut(cmp.Or(result.Output, "(no output)")), tool.MaxOutput+2500)
	_, ends := errors.AsType[*streamio.Failure](err)
	_, pending := errors.AsType[*request.Pending](err)
	if ends || pending {
		outcome.End = err
	}
	if p.ran && !pending {
		result, err = p.screenResult(ctx, result)
		if _, ends := errors.AsType[*streamio.Failure](err); ends {
			outcome.End = cmp.Or(outcome.End, err)
		}
	}
	outcome.Output = p.annotate(result.Output)

	entry := audit.Entry{CallID: p.call.ID, Tool: p.call.Name, Outcome: "ok", ExitCode: result.ExitCode, DurationMS: took.Milliseconds()}
	if result.IsError {
		entry.Outcome = "error"
	}
	if p.action == nil { // No decision was audited, so this entry says what was tried.
		entry.Args, entry.Reason = p.args, outcome.Output
	}
	if !pending {
		outcome.End = cmp.Or(outcome.End, p.Log.Result(p.made, model.Result{Output: outcome.Output, Images: result.Images, IsError: result.IsError}))
	}
	if p.denial == nil {
		outcome.End = cmp.Or(outcome.End, p.Audit(entry))
	}
	p.Emit(&streamio.ToolResult{
		ID: p.call.ID, Name: p.call.Name, Output: outcome.Output, IsError: result.IsError,
		DurationMS: entry.DurationMS, ExitCode: result.ExitCode, Denied: outcome.Denial != nil,
	})
	return outcome
}

// annotate adds to a result what others have said of its call.
func (p *passage) annotate(output string) string {
	if p.remark != "" {
		output = fmt.Sprintf("[The user allowed this, saying: %s]\n%s", model.Excerpt(p.Masker.Mask(p.remark), 2000), output)
	}
	if p.replacedBy != "" {
		output = fmt.Sprintf("[%s changed the arguments to %s]\n%s", p.replacedBy, model.Excerpt(string(p.Masker.MaskJSON(p.args)), 2000), output)
	}
	for _, text := range p.context {
		output += "\n\n[" + model.Excerpt(p.Masker.Mask(text), tool.MaxOutput) + "]"
	}
	return output
}

// fatal makes an error end the turn, where it would only go to the model.
func fatal(err error) error {
	if err == nil {
		return nil
	}
	return &streamio.Failure{Status: streamio.Failed, Err: err}
}

// recoverAs keeps a fault in one tool from taking the run's result with it.
func recoverAs(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("the tool failed: %v", fault)
	}
}
