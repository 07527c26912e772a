// Package gate is the one way to a tool.
//
// Every call is repaired, validated, described, held against the deny rules, the checks,
// the other rules and the mode, approved if need be, checkpointed, run, bounded,
// masked, screened again and audited, in that order. Whatever happens, it gets
// one tool_call line and one tool_result line.
package gate

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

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
	// Checks have their say in each call and each result.
	Checks check.Checks
	// Interceptor is the embedding program's own say in them.
	Interceptor Interceptor
	// Keep stores the rules of an approval for the session, or for always.
	Keep func(decision streamio.Decision, rules []string) error
	// GoOnUnapproved lets the turn go on after a call that nobody could be asked about, in every mode.
	GoOnUnapproved bool
	// Transient says that no resumed run could take up these calls.
	Transient bool
	// Diffs adds to a result's line what its call changed.
	Diffs bool
	// BeforeChange is called before each action that is not read-only, and done after it.
	BeforeChange func(context.Context, permission.Effect) (done func(), err error)
}

// An Outcome is what the turn needs to know of a call.
type Outcome struct {
	// Output is the text that the model sees.
	Output  string
	IsError bool
	Denial  *streamio.Denial
	// Waiting is [tool.Result.Waiting].
	Waiting bool
	// End, if set, ends the turn. With a *request.Pending the call stays open.
	End error
}

// A passage is one call on its way through the gate.
type passage struct {
	*Gate
	// made is the call as the model wrote it, and call the one that is judged and run.
	// They differ if it was repaired, or one tool forwards to another.
	made *model.Call
	call *model.Call
	// args are the call's, or what a check or the approver replaced them with.
	args       []byte
	replacedBy string
	// invalid says why the call cannot be planned.
	invalid error
	// advice is what the checks have to tell the model.
	advice []string
	ran    bool
	// remark is what the approver said in allowing the call.
	remark string
	action *tool.Action
	// given is the interceptor's result, in place of the tool's.
	given  *tool.Result
	denial *streamio.Denial
	// stepDenial is the refusal of a further step of the running call.
	stepDenial atomic.Pointer[streamio.Denial]
}

// Pass takes a call through the gate.
func (g *Gate) Pass(ctx context.Context, call *model.Call) Outcome { return g.Announce(ctx, call)() }

// Announce writes a call's tool_call line, and returns the rest of its way
// through the gate. Calls that run together can so be announced in order.
func (g *Gate) Announce(ctx context.Context, call *model.Call) (pass func() Outcome) {
	started := time.Now()
	p := g.newPassage(call)
	ctx = tool.WithScope(ctx, tool.Scope{CallID: call.ID, Emit: g.Emit, Transient: g.Transient, Permit: p.permit})
	call = p.call
	err := p.plan()
	g.Emit(&streamio.ToolCall{ID: call.ID, Name: call.Name, Args: call.Args, Detail: p.detail()})
	return func() Outcome {
		if ctx.Err() != nil {
			err = fmt.Errorf("not run: %w", context.Cause(ctx))
		}
		if err == nil {
			err = p.interceptCall(ctx)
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
	p := g.newPassage(call)
	if g.Checks.Serial() || g.Interceptor.Before != nil || p.plan() != nil {
		return false
	}
	effect := p.action.Effect
	reads := len(effect.Reads) > 0 || effect.Command != "" || effect.Host != "" || effect.Search != "" || effect.Agent != ""
	return reads && !effect.InOrder && g.Policy.ReadOnly(effect) && g.Policy.Decide(effect).Outcome == permission.Allow
}

func (g *Gate) newPassage(made *model.Call) *passage {
	call, err := g.Tools.resolve(made)
	if !bytes.Equal(call.Args, made.Args) { // A repair may have undone the escapes that hid a secret.
		call.Args = g.Masker.MaskJSON(call.Args)
	}
	return &passage{Gate: g, call: call, made: made, args: call.Args, invalid: err}
}

// plan has the tool say what the arguments would do.
func (p *passage) plan() (err error) {
	defer recoverAs(&err)
	if p.invalid != nil {
		p.action = nil
		return p.invalid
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
