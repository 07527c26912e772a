package gate

import "github.com/blitz-runner/blitz/runner/model"

// resolve returns the call that a call of a forwarding tool stands for, so that
// rules, screens and readers see the real tool. Any other is returned as it is.
func (b *Toolbox) resolve(call *model.Call) *model.Call {
	forward := b.byName[call.Name].Forward
	if forward == nil {
		return call
	}
	name, args := forward(call.Args)
	if !b.byName[name].Unlisted {
		return call // The forwarding tool says what is wrong.
	}
	return &model.Call{ID: call.ID, WireID: call.WireID, Name: name, Args: args}
}
