package meter

import "github.com/blitz-runner/blitz/limits"

// CurrentPrice is that of the model that would get a request now, or nil if it is unknown.
func (m *Meter) CurrentPrice() *limits.Price { return m.current().price() }
