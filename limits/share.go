package limits

import "math"

// Share caps what b may use from now on at one of so many equal parts of what its
// ancestors have left. With one part, b has no cap of its own.
func (b *Budget) Share(parts int) {
	cost, steps := b.parent.Left()
	const remedy = "that is this model's share"
	caps := Caps{Default: true, CostRemedy: remedy, StepsRemedy: remedy}
	b.mu.Lock()
	defer b.mu.Unlock()
	if parts > 1 && cost < mostMoney {
		caps.Cost = b.used + max(cost/Money(parts), 1)
	}
	if parts > 1 && steps < math.MaxInt {
		caps.Steps = b.steps + max(steps/parts, 1)
	}
	b.caps = caps
	b.warned = nil
}

// ShareRanOut reports whether err says that b's own cap was reached, and no ancestor's.
func (b *Budget) ShareRanOut(err error) bool { return b.RanOut(err) && !b.parent.RanOut(err) }
