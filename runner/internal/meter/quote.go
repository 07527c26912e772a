package meter

import (
	"slices"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// Recall gives a new gauge the count that a provider gave an earlier run for a
// request. Another model's count is of no use.
func (m *Meter) Recall(gauge *Gauge, name string, req *model.Request, counted streamio.Tokens) {
	if current := m.current(); current.Name == name && credible(&counted) != nil {
		gauge.measure(current, req)
		gauge.anchor(counted)
	}
}

// Least returns the smallest reservation with which a request could be sent. It
// leaves the gauge as it is, so that shorter forms of one request can be compared.
func (m *Meter) Least(gauge *Gauge, req *model.Request) limits.Money {
	current := m.current()
	trial := &Gauge{conversation: gauge.conversation}
	trial.messages = slices.Clip(trial.messages)
	return current.quote(req, trial.measure(current, req)).Least()
}
