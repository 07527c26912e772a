package gate

import (
	"context"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/tool"
)

// An Interceptor gives the plugins of the program that embeds Blitz a say in
// each call. It works inside the gate, so what it makes is decided, masked and
// screened like what a model or a tool makes. Either function may be nil.
type Interceptor struct {
	// Before comes ahead of the rules. An error refuses the call.
	Before func(ctx context.Context, name string, args []byte) (Interception, error)
	// After gets the masked result, and returns the one to go on with. For a call
	// that did not run, what it returns is not used: a refusal stands.
	After func(ctx context.Context, name string, args []byte, result tool.Result) tool.Result
}

// An Interception is what an [Interceptor] changes of a call.
type Interception struct {
	// Args, if set, replace the call's.
	Args []byte
	// Result, if set, takes the place of running the tool, once the call is allowed.
	Result *tool.Result
}

func (p *passage) interceptCall(ctx context.Context) error {
	if p.Interceptor.Before == nil {
		return nil
	}
	change, err := p.Interceptor.Before(ctx, p.call.Name, p.args)
	if err != nil {
		return p.deny("plugin", err.Error(), "")
	}
	p.given = change.Result
	if change.Args != nil {
		return p.replace("A plugin", change.Args)
	}
	return nil
}

func (p *passage) interceptResult(ctx context.Context, result tool.Result) tool.Result {
	if p.Interceptor.After == nil {
		return result
	}
	changed := p.Interceptor.After(ctx, p.call.Name, p.args, result)
	if !p.ran {
		return result
	}
	if changed.Output != result.Output {
		changed.Output = model.Excerpt(p.Masker.Redact(changed.Output), maxStored)
	}
	return changed
}
