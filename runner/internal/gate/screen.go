package gate

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/streamio"
)

// A ruling is a verdict, and the name of the check that gave it.
type ruling struct {
	check.Verdict
	by string
}

func (p *passage) subject() check.Subject {
	return check.Subject{Call: check.ToolCall{
		ID:     p.call.ID,
		Name:   p.call.Name,
		Args:   p.args,
		Detail: p.detail(),
		Effect: p.action.Effect,
		Inert:  p.Tools.byName[p.call.Name].Inert,
	}}
}

// screen takes the call past the deny rules and the checks, and returns the
// strictest of the checks' verdicts on the arguments that it ends up with.
//
// Each check may change the arguments once, or two that add to a command
// would never agree. All the others then look again.
func (p *passage) screen(ctx context.Context) (ruling, error) {
	checks := p.Checks.At(check.Call)
	var authors []int
	var latest ruling
	for {
		if decision, denied := p.Policy.Denied(p.action.Effect); denied {
			return ruling{}, p.deny("policy", decision.Reason, decision.Remedy)
		}
		strictest, author, err := p.screenOnce(ctx, checks, authors, latest)
		if err != nil || author < 0 {
			return strictest, err
		}
		if err := p.replace("A "+strictest.by, strictest.Args); err != nil {
			return ruling{}, err
		}
		authors = append(authors, author)
		latest = strictest
	}
}

// screenOnce asks each check but the latest author, whose ruling it starts from. If
// one changes the arguments, it returns that one's ruling and index; otherwise -1.
func (p *passage) screenOnce(ctx context.Context, checks check.Checks, authors []int, strictest ruling) (_ ruling, author int, _ error) {
	for i, c := range checks {
		if len(authors) > 0 && authors[len(authors)-1] == i {
			continue
		}
		verdict, err := c.Decide(ctx, p.subject())
		if err != nil {
			return ruling{}, -1, err
		}
		p.addAdvice(verdict.Advice)
		changes := verdict.Args != nil && !bytes.Equal(verdict.Args, p.args)
		switch {
		case verdict.Denies():
			return ruling{}, -1, p.deny(c.Name, verdict.Reason, "")
		case changes && !slices.Contains(authors, i):
			return ruling{verdict, c.Name}, i, nil
		case verdict.Outcome == permission.Ask, verdict.Passes() && !changes && strictest.Outcome == "":
			strictest = ruling{verdict, c.Name}
		}
	}
	return strictest, -1, nil
}

// replace plans the call anew with other arguments.
func (p *passage) replace(by string, args []byte) error {
	p.args, p.invalid = p.Tools.fit(p.call.Name, args)
	p.replacedBy = by
	return p.plan()
}

// standIn lets the checks of a moment answer in a person's place. A refusal wins.
func (p *passage) standIn(ctx context.Context, moment check.Moment, asked *streamio.ApprovalRequest) (answer ruling, _ error) {
	subject := p.subject()
	subject.Text = asked.Reason
	subject.Request = asked
	for _, c := range p.Checks.At(moment) {
		verdict, err := c.Decide(ctx, subject)
		p.addAdvice(verdict.Advice)
		if err != nil || verdict.Denies() {
			return ruling{verdict, c.Name}, err
		}
		if verdict.Passes() {
			answer = ruling{verdict, c.Name}
		}
	}
	return answer, nil
}

// screenResult returns what the model may see of a result. It withholds one
// that a check could not finish with.
func (p *passage) screenResult(ctx context.Context, result tool.Result) (tool.Result, error) {
	subject := p.subject()
	subject.Call.Result = result
	for _, c := range p.Checks.At(check.Result) {
		verdict, err := c.Decide(ctx, subject)
		p.addAdvice(verdict.Advice)
		reason := p.Masker.Mask(verdict.Reason)
		switch {
		case err != nil:
			reason = p.Masker.Mask(err.Error())
		case verdict.Denies():
			err = p.audit("withhold", c.Name, reason)
		case verdict.Replacement != nil:
			output := model.Excerpt(p.Masker.Redact(cmp.Or(*verdict.Replacement, "(no output)")), maxStored)
			result = tool.Result{Output: output, IsError: result.IsError, ExitCode: result.ExitCode}
			subject.Call.Result = result
			if err := p.audit("replace", c.Name, reason); err != nil {
				return tool.Result{Output: "The call ran, but its result is withheld: " + err.Error(), IsError: true}, err
			}
			continue
		default:
			continue
		}
		return tool.Result{Output: "The call ran, but its result is withheld: " + reason, IsError: true, ExitCode: result.ExitCode}, err
	}
	return result, nil
}

// ScreenOutput returns what the agent may see of a command's output that is no call's result.
func (g *Gate) ScreenOutput(ctx context.Context, command, output string) string {
	output = g.Masker.MaskCut(output)
	subject := check.Subject{Text: output, Call: check.ToolCall{Effect: permission.Effect{Tool: "run_shell_command", Command: command}}}
	for _, c := range g.Checks.At(check.Output) {
		switch verdict, err := c.Decide(ctx, subject); {
		case err != nil:
			return g.Masker.Mask("The output is withheld: " + err.Error())
		case verdict.Denies():
			return g.Masker.Mask("The output is withheld: " + verdict.Reason)
		case verdict.Advice != "":
			output += "\n\n[" + verdict.Advice + "]"
		}
	}
	return g.Masker.Mask(output)
}

func (p *passage) addAdvice(text string) {
	if text != "" && !slices.Contains(p.advice, text) {
		p.advice = append(p.advice, text)
	}
}
