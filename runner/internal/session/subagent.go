package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/models"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A subAgent is an agent that another has handed a task.
type subAgent struct {
	*agent
	// callID is the call that started it.
	callID string
}

// Delegate implements [ext.Agent].
func (a *agent) Delegate(ctx context.Context, profile *ext.Profile) (ext.SubAgent, error) {
	s := a.session
	own, err := gate.NewNarrowing(a.workspace.Policy, &transcript.Overrides{From: profile.Source, Tools: profile.Tools, Disallowed: profile.DisallowedTools})
	if err != nil {
		return nil, err
	}
	choice := a.modelFor(profile)
	child := &subAgent{callID: tool.ScopeOf(ctx).CallID, agent: &agent{
		session:      s,
		parent:       a,
		conversation: &conversation{},
		model:        func() models.Choice { return choice },
		narrowings:   append(slices.Clip(a.narrowings), own.Check()),
		bounds:       own.String(),
	}}
	child.profile.Store(profile)
	budget := limits.New(a.Account.Budget, limits.Caps{Steps: profile.MaxTurns, StepsRemedy: "raise max_turns in " + profile.Source})
	child.Account = s.newAccount(budget, func(event streamio.Event) {
		event.Head().Agent = profile.Name
		event.Head().ParentID = child.callID
		s.emit(event)
	})
	child.Account.Agent = child.callID
	return child, nil
}

// modelFor returns a profile's own model, or else this agent's.
func (a *agent) modelFor(profile *ext.Profile) models.Choice {
	if profile.Model == "" && profile.Light {
		if small, err := a.session.Models.Small(""); err == nil && small.Meter.Check(a.Account.Budget) == nil {
			return small
		}
	}
	if profile.Model == "" {
		return a.model()
	}
	own, err := a.session.Models.FromFile(profile.Model, profile.Trusted)
	if err == nil {
		err = own.Meter.Check(a.Account.Budget)
	}
	if err != nil {
		a.session.notice("setting_ignored", fmt.Sprintf("%s: model %s is ignored: %v", profile.Source, profile.Model, err))
		return a.model()
	}
	return own
}

func (a *subAgent) CostUSD() *float64 { return a.Account.Budget.Totals().CostUSD() }

func (a *subAgent) Run(ctx context.Context, in *workspace.Workspace, prompt string) ext.Report {
	a.workspace = in
	err := a.serve(ctx, prompt)
	// Only what must end the parent's turn too keeps its status. Any other failure
	// is the task's own, and the parent only hears of it.
	failure, has := errors.AsType[*streamio.Failure](err)
	if has && ctx.Err() == nil && !a.parent.Account.Budget.RanOut(err) && failure.Status != streamio.NeedsApproval && failure.Status != streamio.Failed {
		err = fmt.Errorf("the agent ended as %s: %s", failure.Status, err.Error())
	}
	return ext.Report{Answer: a.Answer, Denials: a.Denials(), Err: err}
}

func (a *subAgent) serve(ctx context.Context, prompt string) (err error) {
	defer recoverAs(&err)
	if a.log, err = a.session.Log.Below(a.callID); err != nil {
		return &streamio.Failure{Status: streamio.Failed, Err: err}
	}
	defer a.log.Close()
	defer a.scope.Close()
	var mode permission.Mode
	if name := a.Profile().Mode; name != "" {
		mode, _ = permission.ParseMode(name) // Its file was checked when it was read.
	}
	a.assemble(a.workspace.Policy.Under(a.parent.Policy(), mode))
	if err := a.equip(); err != nil {
		return err
	}
	if err := a.enterEpoch(); err != nil {
		return err
	}
	message := model.UserText(prompt)
	if err := a.screenPrompt(ctx, prompt, message); err != nil {
		return err
	}
	if err := a.log.Append(transcript.Entry{Turn: &transcript.Prompt{Message: message}}); err != nil {
		return err
	}
	if own := a.Profile().Loop; own != nil {
		return a.RunWith(ctx, own)
	}
	return a.Turn.Run(ctx)
}
