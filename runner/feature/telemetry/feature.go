package telemetry

import (
	"context"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/streamio"
)

// Feature exports a run's lines, if the OTEL_ variables ask for it. Other programs
// share those, so one that cannot be used does not fail the run.
func Feature() ext.Feature {
	var exporter *Exporter
	open := func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		var unusable error
		observe := func(_ context.Context, event ext.Event) error {
			switch event := event.(type) {
			case ext.Starting:
				if event.Line != nil {
					exporter, unusable = Open(w.Options.Env, s.Version)
				}
			case ext.Started:
				if unusable != nil {
					w.Notice("telemetry", "telemetry is off: "+unusable.Error())
				}
			case ext.TurnEnded:
				if exporter == nil {
					break
				}
				if err := exporter.Problem(); err != nil {
					w.Notice("telemetry", "some telemetry was lost: "+err.Error())
				}
			}
			return nil
		}
		lines := func(line streamio.Event) {
			if exporter != nil {
				_ = exporter.Send(line) // Problem tells of a failure.
			}
		}
		return ext.Parts{Observe: observe, Lines: lines}, nil
	}
	return ext.Feature{Open: open, Close: func() {
		if exporter != nil {
			exporter.Close()
		}
	}}
}
