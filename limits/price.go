package limits

import "github.com/blitz-runner/blitz/streamio"

// Rates are the prices of one token of each class.
type Rates struct {
	Input, Output, CachedInput, CacheWrite Money
}

// Price is what a model costs. The zero Price is free.
type Price struct {
	Rates
	// Long applies to the whole of a call whose input, of all classes, is more
	// than LongAbove tokens. With a zero LongAbove there is one tier.
	Long      Rates
	LongAbove int64
}

// Cost is the price of a call.
func (p Price) Cost(t streamio.Tokens) Money {
	r := p.Rates
	if p.isLong(t.Input + t.CachedInput + t.CacheWrite) {
		r = p.Long
	}
	return r.Input.times(t.Input).plus(r.CachedInput.times(t.CachedInput)).
		plus(r.CacheWrite.times(t.CacheWrite)).plus(r.Output.times(t.Output))
}

// Worst is the most that a call within these counts can cost: its input at the
// dearest class, in the dearest tier that it could reach.
func (p Price) Worst(input, output int64) Money {
	in, out := p.dearest(input)
	return in.times(input).plus(out.times(output))
}

func (p Price) dearest(input int64) (in, out Money) {
	in = max(p.Input, p.CachedInput, p.CacheWrite)
	out = p.Output
	if p.isLong(input) {
		in = max(in, p.Long.Input, p.Long.CachedInput, p.Long.CacheWrite)
		out = max(out, p.Long.Output)
	}
	return in, out
}

func (p Price) isLong(input int64) bool { return p.LongAbove > 0 && input > p.LongAbove }

// perMillion makes rates of dollars per million tokens.
func perMillion(input, output, cachedInput, cacheWrite float64) Rates {
	return Rates{USD(input / 1e6), USD(output / 1e6), USD(cachedInput / 1e6), USD(cacheWrite / 1e6)}
}
