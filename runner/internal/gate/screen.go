package gate

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

// A Screen is a hook or a guardrail: it looks at calls that no deny rule has
// stopped, and at their results. It may be called concurrently.
type Screen interface {
	// Look returns the zero Ruling to have no say. An error's text goes to the
	// model in place of a result; a *streamio.Failure also ends the turn.
	Look(ctx context.Context, stage Stage, call Call) (Ruling, error)
}

// A Stage is a point on a call's way at which screens look.
type Stage int

const (
	// Before comes after the deny rules, and before the other rules and the mode.
	Before Stage = iota
	// Asking comes when the approver is about to be asked. Allow and Deny answer for it.
	Asking
	// After comes when the call has run, before the model sees its result.
	After
)

// A Call is what a screen sees.
type Call struct {
	ID, Name string
	Args     []byte
	Detail   string
	Effect   permission.Effect
	// Question is why approval is needed. It is set at [Asking].
	Question string
	// Result is bounded and masked. It is set at [After].
	Result tool.Result
}

// A Ruling is a screen's say.
type Ruling struct {
	// Deny refuses the call, or withholds its result. At [Before], Allow spares
	// it a question that only the mode would ask, and Ask calls for a person.
	Outcome permission.Outcome
	// By is the kind of screen, for the audit log: "hook" or "guardrail".
	By, Reason string
	// Args, at [Before], replace the call's, which then starts again at the top.
	Args []byte
	// Context is given to the model with the result.
	Context string
}

func (p *passage) seen() Call {
	return Call{ID: p.call.ID, Name: p.call.Name, Args: p.args, Detail: p.detail(), Effect: p.action.Effect}
}

// screen takes the call past the deny rules and the screens, and returns the
// strictest of the screens' rulings on the arguments that it ends up with.
//
// Each screen may change the arguments once, or two that add to a command
// would never agree. All the others then look again.
func (p *passage) screen(ctx context.Context) (Ruling, error) {
	if len(p.Screens) == 0 {
		return Ruling{}, nil // The rules are read next anyway.
	}
	var authors []int
	var latest Ruling
top:
	if verdict, denied := p.Policy.Denied(p.action.Effect); denied {
		return Ruling{}, p.deny("policy", verdict.Reason, verdict.Remedy)
	}
	strictest := latest
	for i, screen := range p.Screens {
		if len(authors) > 0 && authors[len(authors)-1] == i {
			continue
		}
		ruling, err := screen.Look(ctx, Before, p.seen())
		if err != nil {
			return Ruling{}, err
		}
		p.addContext(ruling.Context)
		changes := ruling.Args != nil && !bytes.Equal(ruling.Args, p.args)
		switch {
		case ruling.Outcome == permission.Deny:
			return Ruling{}, p.deny(ruling.By, ruling.Reason, "")
		case changes && !slices.Contains(authors, i):
			if err := p.replace("A "+ruling.By, ruling.Args); err != nil {
				return Ruling{}, err
			}
			authors, latest = append(authors, i), ruling
			goto top
		case ruling.Outcome == permission.Ask, ruling.Outcome == permission.Allow && !changes && strictest.Outcome == "":
			strictest = ruling
		}
	}
	return strictest, nil
}

// replace plans the call anew with other arguments.
func (p *passage) replace(by string, args []byte) error {
	p.args, p.replacedBy = args, by
	return p.plan()
}

// askScreens lets the screens answer in the approver's place. A refusal wins.
func (p *passage) askScreens(ctx context.Context, question string) (answered bool, err error) {
	call := p.seen()
	call.Question = question
	var allowed Ruling
	for _, screen := range p.Screens {
		ruling, err := screen.Look(ctx, Asking, call)
		p.addContext(ruling.Context)
		switch {
		case err != nil:
			return true, err
		case ruling.Outcome == permission.Deny:
			return true, p.deny(ruling.By, ruling.Reason, "")
		case ruling.Outcome == permission.Allow:
			allowed = ruling
		}
	}
	if allowed.Outcome == "" {
		return false, nil
	}
	return true, p.audit("allow", allowed.By, allowed.Reason)
}

// screenResult returns what the model may see of a result. It withholds one
// that a screen could not finish with.
func (p *passage) screenResult(ctx context.Context, result tool.Result) (tool.Result, error) {
	if len(p.Screens) == 0 {
		return result, nil
	}
	call := p.seen()
	call.Result = result
	for _, screen := range p.Screens {
		ruling, err := screen.Look(ctx, After, call)
		p.addContext(ruling.Context)
		if err != nil {
			ruling.Reason = err.Error()
		} else if ruling.Outcome != permission.Deny {
			continue
		} else {
			err = p.audit("withhold", ruling.By, p.Masker.Mask(ruling.Reason))
		}
		output := fmt.Sprintf("The call ran, but its result is withheld: %s", p.Masker.Mask(ruling.Reason))
		return tool.Result{Output: output, IsError: true, ExitCode: result.ExitCode}, err
	}
	return result, nil
}

func (p *passage) addContext(text string) {
	if text != "" && !slices.Contains(p.context, text) {
		p.context = append(p.context, text)
	}
}
