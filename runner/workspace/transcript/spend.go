package transcript

import (
	"math"

	"github.com/blitz-runner/blitz/streamio"
)

// Spend sums a session's model calls.
type Spend struct {
	Usage streamio.TurnUsage

	settled  float64
	unpriced int
	reserved map[int]float64
}

func (s *Spend) reserve(entry int, r *Reservation) {
	if s.reserved == nil {
		s.reserved = map[int]float64{}
	}
	if r.CostUSD != nil {
		s.reserved[entry] = *r.CostUSD
	}
}

func (s *Spend) settle(call *Settlement) {
	delete(s.reserved, call.Reservation)
	tokens := call.Tokens
	costUSD := call.CostUSD
	s.Usage.ModelCalls++
	s.Usage.Input += tokens.Input
	s.Usage.CachedInput += tokens.CachedInput
	s.Usage.CacheWrite += tokens.CacheWrite
	s.Usage.Output += tokens.Output
	if costUSD == nil {
		s.unpriced++
		return
	}
	s.settled += *costUSD
}

// CostUSD is the sum, with unsettled calls at their worst. It is nil when the
// price of any call is unknown.
func (s *Spend) CostUSD() *float64 {
	if s.unpriced > 0 {
		return nil
	}
	return new(s.KnownUSD())
}

// KnownUSD is [Spend.CostUSD] without the calls whose price is unknown.
func (s *Spend) KnownUSD() float64 {
	total := s.settled
	for _, worst := range s.reserved {
		total += worst
	}
	// Prices have far fewer digits, so this only removes the noise of floats.
	return math.Round(total*1e12) / 1e12
}
