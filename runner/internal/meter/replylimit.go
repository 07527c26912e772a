package meter

import (
	"cmp"
	"context"
	"errors"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model"
)

// Limits on a reply, in tokens. A larger one only reserves more.
const (
	usualOutput   = 32_000
	deepOutput    = 64_000
	largestOutput = 128_000
	unknownOutput = 8_192 // nearly every server accepts this
	leastOutput   = 256   // room for a short answer or one small call
)

// limits returns what is known of the model's limits. The table and the settings
// beat the provider's description, and a refusal can only lower them.
func (m *Model) limits() model.Limits {
	described := cmp.Or(m.described.Load(), &model.Limits{})
	refused := cmp.Or(m.refused.Load(), &model.Limits{})
	return model.Limits{
		Window:    lowerKnown(cmp.Or(m.Spec.Window, described.Window), refused.Window),
		MaxOutput: lowerKnown(cmp.Or(m.Spec.MaxOutput, described.MaxOutput), refused.MaxOutput),
	}
}

// lowerKnown returns the lower of two limits, where 0 is unknown.
func lowerKnown(a, b int64) int64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// lookUpLimits asks the provider about a model that the table does not have.
func (m *Model) lookUpLimits(ctx context.Context) {
	if m.Spec.MaxOutput == 0 && m.Describe != nil {
		m.described.Store(new(m.Describe(ctx)))
	}
}

// learnLimits keeps the limits that a refusal names. It returns the limit on the
// reply that suits them, or 0 if there are none or the input alone is too long.
func (m *Model) learnLimits(err error, req *model.Request, input size) int64 {
	failure, ok := errors.AsType[*model.Error](err)
	if !ok {
		return 0
	}
	named := failure.Limits
	if named.Window == 0 && named.MaxOutput < leastOutput {
		return 0
	}
	before := cmp.Or(m.refused.Load(), &model.Limits{})
	m.refused.Store(&model.Limits{Window: cmp.Or(named.Window, before.Window), MaxOutput: cmp.Or(named.MaxOutput, before.MaxOutput)})
	if named.Window > 0 && input.likely >= named.Window {
		return 0
	}
	return m.quote(req, input).Output
}

// wantedOutput is the limit on a reply before the window and the budget have their say.
func (m *Model) wantedOutput(req *model.Request) int64 {
	if req.MaxTokens > 0 {
		return int64(req.MaxTokens)
	}
	output := int64(usualOutput)
	switch {
	case m.limits().MaxOutput == 0:
		output = unknownOutput
	case req.Effort == "high" || req.Effort == "xhigh" || req.Effort == "max" || req.Effort == "" && m.ThinksAtLength:
		output = deepOutput
	}
	if cut := m.cutAt.Load(); cut > 0 {
		output = min(max(output, 2*cut, usualOutput), largestOutput)
	}
	return output
}

func (m *Model) quote(req *model.Request, input size) limits.Quote {
	known := m.limits()
	output := m.wantedOutput(req)
	if known.Window > 0 {
		// Some servers refuse a limit that reaches past the window.
		output = min(output, max(known.Window-input.most, (known.Window-input.likely)/2, leastOutput))
	}
	floor := min(leastOutput, output)
	if m.MinOutput != nil {
		// The least that the API takes is all thinking, with no room for an answer.
		floor += max(int64(m.MinOutput(req.Effort))-1, 0)
	}
	output = max(output, floor)
	return limits.Quote{Price: m.price(), Input: input.most, Output: lowerKnown(output, known.MaxOutput), Floor: floor}
}
