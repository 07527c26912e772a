package runner

import (
	"cmp"
	"context"

	"github.com/blitz-runner/blitz/streamio"
)

// Exec runs one prompt to its end, with nobody to answer requests. It sends
// every event to sink, which may be nil, and returns the result.
func Exec(ctx context.Context, config Config, prompt *streamio.User, sink streamio.Sink) *streamio.Result {
	var result *streamio.Result
	keep := streamio.SinkFunc(func(event streamio.Event) error {
		if last, ok := event.(*streamio.Result); ok {
			result = last
		}
		if sink == nil {
			return nil
		}
		return sink.Send(event)
	})
	config.Attended = false
	s, err := Open(ctx, config)
	if err != nil {
		failed := streamio.NewResult(err)
		new(streamio.Stamper).Stamp(failed)
		_ = keep(failed) // The caller gets it anyway.
		return result
	}
	s.Send(prompt)
	s.CloseInput()
	s.Run(keep)
	return cmp.Or(result, s.events.unsent)
}

// Check reports what would stop [Open] in the workspace, the settings or the
// model, without storing a session.
func Check(config Config) error {
	config.Ephemeral, config.Record = true, ""
	s, err := Open(context.Background(), config)
	if err == nil {
		s.Close()
	}
	return err
}

// RunCommand runs one command as --verify would: in the sandbox that config
// describes, with no approval and no model. Its output is bounded and masked.
func RunCommand(ctx context.Context, config Config, command string) (streamio.Verification, error) {
	s, err := prepare(ctx, config)
	if err != nil {
		return streamio.Verification{}, err
	}
	defer s.Close()
	s.events.sink = streamio.SinkFunc(func(streamio.Event) error { return nil })
	return s.place.runCheck(s.ctx, s.place.sandbox, command)
}
