package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/streamio"
)

// authorize returns nil if the call may run.
func (p *passage) authorize(ctx context.Context) error {
	ruling, err := p.screen(ctx)
	if err != nil {
		return err
	}
	verdict := p.Policy.DecideAdvised(p.action.Effect, ruling.Outcome, ruling.Reason)
	switch verdict.Outcome {
	case permission.Deny:
		return p.deny("policy", verdict.Reason, verdict.Remedy)
	case permission.Allow:
		if p.Policy.Mode() == permission.Bypass {
			return p.audit("bypass", "policy", verdict.Reason)
		}
		if ruling.Outcome == permission.Allow && verdict.Reason == ruling.Reason {
			return p.audit("allow", ruling.by, verdict.Reason)
		}
		return p.audit("allow", "policy", verdict.Reason)
	}
	asked, err := p.request(verdict)
	if err != nil {
		return err
	}
	if verdict.Outcome == permission.Review {
		review, err := p.standIn(ctx, check.Review, asked)
		_, ends := errors.AsType[*streamio.Failure](err)
		switch {
		case ends:
			return err
		case err != nil: // With no verdict, it is a person's to decide.
			asked.Reason = "the reviewer gave no verdict: " + p.Masker.Mask(err.Error())
		case review.Passes():
			return p.audit("auto-allow", "reviewer", review.Reason)
		case review.Denies():
			return p.deny("reviewer", "the reviewer refused it: "+review.Reason, verdict.Remedy)
		}
	}
	switch answer, err := p.standIn(ctx, check.Approval, asked); {
	case err != nil:
		return err
	case answer.Denies():
		return p.deny(answer.by, answer.Reason, "")
	case answer.Passes():
		return p.audit("allow", answer.by, answer.Reason)
	}
	return p.askApprover(ctx, asked, verdict)
}

// request describes the call for whoever decides. An edit that could not be
// applied fails here, so nobody is asked about it.
func (p *passage) request(verdict permission.Decision) (_ *streamio.ApprovalRequest, err error) {
	defer recoverAs(&err)
	asked := &streamio.ApprovalRequest{
		CallID: p.call.ID, Tool: p.call.Name, Args: p.Masker.MaskJSON(p.args), Detail: p.detail(),
		Rule: strings.Join(verdict.Rules, ", "), Reason: verdict.Reason,
	}
	if p.action.Preview != nil {
		if asked.Diff, err = p.action.Preview(); err != nil {
			return nil, cmp.Or(p.audit("error", "tool", err.Error()), err)
		}
		asked.Diff = p.Masker.Redact(asked.Diff)
	}
	return asked, nil
}

// askApprover leaves the call to the approver, who may also change its arguments.
func (p *passage) askApprover(ctx context.Context, asked *streamio.ApprovalRequest, verdict permission.Decision) error {
	answer, err := p.Approver.Approve(ctx, asked)
	switch {
	case errors.Is(err, request.ErrNobody):
		refusal := p.deny("nobody", asked.Reason+", and "+err.Error(), verdict.Remedy)
		if p.GoOnUnapproved || p.Policy.Mode() != permission.Default {
			return refusal
		}
		remedy := "run with --input-format stream-json to answer it"
		if verdict.Remedy != "" {
			remedy = "allow it with " + verdict.Remedy
		}
		return streamio.Fail(streamio.NeedsApproval, "%s (%.200s) needs approval, and %w; %s", p.call.Name, p.detail(), err, remedy)
	case errors.Is(err, request.ErrTimeout):
		return p.deny("nobody", asked.Reason+", and "+err.Error(), verdict.Remedy)
	case err != nil:
		return cmp.Or(p.audit("unanswered", "user", err.Error()), err)
	case answer.Decision != streamio.Once && answer.Decision != streamio.ForSession && answer.Decision != streamio.Always:
		return p.deny("user", strings.TrimSuffix("the user refused it: "+answer.Reason, ": "), "")
	}
	if answer.Args != nil {
		if err := p.replace("The user", answer.Args); err != nil {
			return err
		}
		// The approver chose these arguments, so only a refusal still stands.
		if _, err := p.screen(ctx); err != nil {
			return err
		}
		if again := p.Policy.Decide(p.action.Effect); again.Outcome == permission.Deny {
			return p.deny("policy", again.Reason, again.Remedy)
		}
	}
	if err := p.remember(answer.Decision, verdict.Rules); err != nil {
		p.Emit(&streamio.Notice{Code: "approval", Text: "the approval could not be kept: " + err.Error()})
	}
	p.remark = answer.Reason
	return p.audit("allow", "user", strings.TrimSuffix(string(answer.Decision)+": "+answer.Reason, ": "))
}

func (p *passage) remember(decision streamio.Decision, rules []string) error {
	if decision == streamio.Once || len(rules) == 0 {
		return nil
	}
	if err := p.Policy.Add(permission.Entries(permission.Allow, "session", rules...)...); err != nil {
		return err
	}
	return p.Keep(decision, rules)
}

// deny returns the refusal that the model reads.
func (p *passage) deny(by, reason, remedy string) error {
	reason = p.Masker.Mask(reason)
	p.denial = &streamio.Denial{
		Tool: p.call.Name, CallID: p.call.ID, Args: p.Masker.MaskJSON(p.args), Detail: p.detail(), Reason: reason, Remedy: p.Masker.Mask(remedy),
	}
	decision := "deny"
	if by == "reviewer" {
		decision = "auto-deny"
	}
	return cmp.Or(p.audit(decision, by, reason), fmt.Errorf("Denied: %s. Do not try to get the same effect another way.", strings.TrimSuffix(reason, ".")))
}

func (p *passage) audit(decision, by, reason string) error {
	return fatal(p.Audit(audit.Entry{
		CallID: p.call.ID, Tool: p.call.Name, Args: p.args, Detail: p.detail(), Decision: decision, By: by, Reason: reason,
	}))
}
