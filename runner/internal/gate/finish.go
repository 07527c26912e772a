package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/streamio"
)

// maxStored leaves a tool room to say how to get the rest of what it has cut.
const maxStored = tool.MaxOutput + 2500

// finish records the result, and only then shows it: what a reader has seen
// finish is never run again after a crash.
func (p *passage) finish(ctx context.Context, result tool.Result, err error, took time.Duration) Outcome {
	outcome := Outcome{Denial: cmp.Or(p.denial, p.stepDenial.Load()), Waiting: result.Waiting}
	if err != nil {
		if result.Output != "" {
			result.Output += "\n"
		}
		result.Output += err.Error()
		result.IsError = true
	}
	result.Output = p.Masker.Redact(cmp.Or(result.Output, "(no output)"))
	if result.Skill == "" {
		result.Output = model.Excerpt(result.Output, maxStored)
	}
	_, ends := errors.AsType[*streamio.Failure](err)
	_, pending := errors.AsType[*request.Pending](err)
	if ends || pending {
		outcome.End = err
	}
	if !pending {
		result = p.interceptResult(ctx, result)
	}
	if p.ran && !pending {
		result, err = p.screenResult(ctx, result)
		if _, ends := errors.AsType[*streamio.Failure](err); ends {
			outcome.End = cmp.Or(outcome.End, err)
		}
	}
	outcome.Output = p.annotate(result.Output)
	outcome.IsError = result.IsError

	entry := audit.Entry{CallID: p.call.ID, Tool: p.call.Name, Outcome: "ok", ExitCode: result.ExitCode, DurationMS: took.Milliseconds()}
	if result.IsError {
		entry.Outcome = "error"
	}
	if p.action == nil { // No decision was audited, so this entry says what was tried.
		entry.Args = p.args
		entry.Reason = outcome.Output
	}
	if !pending {
		outcome.End = cmp.Or(outcome.End, p.Log.Result(p.made, model.Result{Output: outcome.Output, Images: result.Images, IsError: result.IsError, Skill: result.Skill}))
	}
	if p.denial == nil {
		outcome.End = cmp.Or(outcome.End, p.Audit(entry))
	}
	p.Emit(&streamio.ToolResult{
		ID: p.call.ID, Name: p.call.Name, Output: outcome.Output, IsError: result.IsError,
		DurationMS: entry.DurationMS, ExitCode: result.ExitCode, Denied: outcome.Denial != nil, Diff: p.diffOf(result),
	})
	return outcome
}

func (p *passage) diffOf(result tool.Result) string {
	if !p.Diffs || result.Diff == nil {
		return ""
	}
	diff, _ := result.Diff() // The change is made, whether or not it can be shown.
	return p.Masker.Redact(diff)
}

// annotate adds to a result what others have said of its call.
func (p *passage) annotate(output string) string {
	if p.remark != "" {
		output = fmt.Sprintf("[The user allowed this, saying: %s]\n%s", model.Excerpt(p.Masker.Mask(p.remark), 2000), output)
	}
	if p.replacedBy != "" {
		output = fmt.Sprintf("[%s changed the arguments to %s]\n%s", p.replacedBy, model.Excerpt(string(p.Masker.MaskJSON(p.args)), 2000), output)
	}
	for _, text := range p.advice {
		output += "\n\n[" + model.Excerpt(p.Masker.Redact(text), tool.MaxOutput) + "]"
	}
	return output
}
