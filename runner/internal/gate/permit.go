package gate

import (
	"context"
	"errors"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

// permit is the [tool.Scope.Permit] of a running call.
func (p *passage) permit(ctx context.Context, next tool.Step) error {
	// The call has started, so a resumed run would not come to this step again.
	ctx = tool.WithScope(ctx, tool.Scope{CallID: p.call.ID, Emit: p.Emit, Transient: true})
	step := p.newPassage(&model.Call{ID: p.call.ID, Name: next.Tool, Args: next.Args})
	if err := step.plan(); err != nil {
		return err
	}
	var err error
	if next.Optional {
		err = step.allowUnasked(ctx)
	} else {
		err = step.authorize(ctx)
		if step.denial != nil {
			p.stepDenial.Store(step.denial)
		}
	}
	if err == nil && step.replacedBy != "" {
		// What was allowed is then something other than what the tool would do.
		return errors.New("it was allowed only with other arguments, which a call that has started cannot take")
	}
	return err
}

// allowUnasked is authorize for a step that is not worth a question.
func (p *passage) allowUnasked(ctx context.Context) error {
	ruling, err := p.screen(ctx)
	if p.denial != nil {
		return errors.New(p.denial.Reason)
	} else if err != nil {
		return err
	}
	verdict := p.Policy.DecideAdvised(p.action.Effect, ruling.Outcome, ruling.Reason)
	if verdict.Outcome != permission.Allow {
		return errors.Join(errors.New(verdict.Reason), p.audit("deny", "policy", verdict.Reason))
	}
	return p.audit("allow", "policy", verdict.Reason)
}
