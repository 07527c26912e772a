package runner

import (
	"cmp"

	"github.com/blitz-runner/blitz/runner/feature/telemetry"
	"github.com/blitz-runner/blitz/streamio"
)

// observed is a session's telemetry. Most have none.
type observed struct {
	exporter *telemetry.Exporter
	// unusable is why the OTEL_ variables gave none. Other programs share them,
	// so that does not fail the run.
	unusable error
}

// observe returns a sink that also feeds the telemetry, and what ends that.
func (s *Session) observe(sink streamio.Sink) (_ streamio.Sink, stop func()) {
	exporter, err := telemetry.Open(s.config.Env, cmp.Or(s.config.Version, "dev"))
	if s.observed = (observed{exporter, err}); exporter == nil {
		return sink, func() {}
	}
	return streamio.SinkFunc(func(event streamio.Event) error {
		_ = exporter.Send(event)
		return sink.Send(event)
	}), exporter.Close
}

// announceTelemetry tells, once, of what has gone wrong with it so far.
func (s *Session) announceTelemetry() {
	if o := &s.observed; o.unusable != nil {
		s.notice("telemetry", "telemetry is off: "+o.unusable.Error())
		o.unusable = nil
	} else if o.exporter != nil {
		if err := o.exporter.Problem(); err != nil {
			s.notice("telemetry", "some telemetry was lost: "+err.Error())
		}
	}
}
