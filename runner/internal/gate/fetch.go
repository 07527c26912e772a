package gate

import (
	"context"
	"errors"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

// ErrGuarded says that a rule or a check keeps a call from being fetched.
var ErrGuarded = errors.New("it is guarded")

// Fetch runs a read-only call that the user's prompt stands for, outside the
// conversation. The prompt is its approval; deny and ask rules, the checks and
// the audit log apply as to any call.
func (g *Gate) Fetch(ctx context.Context, call *model.Call) (tool.Result, error) {
	ctx = tool.WithScope(ctx, tool.Scope{CallID: call.ID, Emit: g.Emit, Transient: true})
	p := g.newPassage(call)
	if p.plan() != nil {
		return tool.Result{}, ErrGuarded
	}
	ruling, err := p.screen(ctx)
	if err != nil && p.denial == nil {
		return tool.Result{}, err
	}
	effect := p.action.Effect
	if err != nil || ruling.Outcome == permission.Ask || !g.Policy.ReadOnly(effect) || g.Policy.DecideAdvised(effect, permission.Allow, "").Outcome != permission.Allow {
		return tool.Result{}, ErrGuarded
	}
	if err := p.audit("allow", "user", "named in the prompt"); err != nil {
		return tool.Result{}, err
	}
	result, err := p.action.Run(ctx)
	if err != nil {
		return result, err
	}
	result.Output = g.Masker.Redact(result.Output)
	result, err = p.screenResult(ctx, result)
	result.Output = p.annotate(result.Output)
	return result, err
}
