package runner

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/blitz-runner/blitz/runner/internal/session"
	"github.com/blitz-runner/blitz/streamio"
)

// A Session is one run of a conversation. Send and CloseInput are safe to call
// from any goroutine, and never block.
type Session struct{ kernel *session.Session }

// Open checks the configuration and prepares a session. It spends nothing and
// starts no process. Call [Session.Run] or [Session.Close] next.
func Open(ctx context.Context, config Config) (*Session, error) {
	kernel, err := session.Open(ctx, config.sessionOptions())
	if err != nil {
		return nil, respelledError{err, config.Spelling}
	}
	return &Session{kernel}, nil
}

// A respelledError names options as its front end's users write them.
type respelledError struct {
	error
	spelling Spelling
}

func (e respelledError) Error() string { return e.spelling.Respell(e.error.Error()) }
func (e respelledError) Unwrap() error { return e.error }

// ID is the session's id, for Config.Resume.
func (s *Session) ID() string { return s.kernel.Seam.ID() }

// Dir is the workspace. Ask before [Session.Run], since a command can change it.
func (s *Session) Dir() string { return s.kernel.Workspace.Dir }

// Model is the model's full name.
func (s *Session) Model() string { return s.kernel.Models.Current().Name }

// TranscriptPath is the stored session's file, or "" if it is not stored.
func (s *Session) TranscriptPath() string { return s.kernel.Log.Path() }

// Timeout is the run's time limit, from the configuration or the settings.
func (s *Session) Timeout() time.Duration { return time.Duration(s.kernel.Limits.Run.Timeout) }

// Send gives the session an input. Prompts and commands are served in order;
// approvals, answers and interrupts take effect at once. Past a [streamio.Quota]
// an input is dropped, with an Error event. Do not change one that was sent.
func (s *Session) Send(input streamio.Input) { s.kernel.Send(input) }

// CloseInput says that nothing more will be sent. Queued turns still run.
func (s *Session) CloseInput() {
	s.kernel.Seam.Inbox.Close()
	s.kernel.Seam.Requests.Close()
}

// EndWhenIdle says whether the run ends once it has nothing to do. Unlike
// [Session.CloseInput] it lets requests wait, and until then it can be taken back.
func (s *Session) EndWhenIdle(end bool) { s.kernel.Seam.Inbox.CloseWhenEmpty(end) }

// Run serves inputs until they end, a cap of the run is reached or the context
// ends. It sends every event to sink, closes the session, and returns the exit
// code that a process would have.
func (s *Session) Run(sink streamio.Sink) int { return s.kernel.Run(sink) }

// Err says why the run is being stopped, or is nil. At the session line it tells
// whether start-up failed.
func (s *Session) Err() error { return context.Cause(s.kernel.Seam.Context) }

// Close ends the session's processes and frees it for another run. [Session.Run] calls it.
func (s *Session) Close() { s.kernel.Close() }

// Events is [Session.Run] as a sequence. Leaving the loop early stops the run.
func (s *Session) Events() iter.Seq[streamio.Event] {
	return func(yield func(streamio.Event) bool) {
		events := make(chan streamio.Event)
		left := make(chan struct{})
		go func() {
			defer close(events)
			s.Run(streamio.SinkFunc(func(event streamio.Event) error {
				select {
				case events <- event:
					return nil
				case <-left:
					return context.Canceled
				}
			}))
		}()
		defer func() {
			close(left)
			s.kernel.Stop(context.Canceled)
			for range events { // Waits until the run has cleaned up.
			}
		}()
		for event := range events {
			if !yield(event) {
				return
			}
		}
	}
}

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
	return cmp.Or(result, s.kernel.Unsent())
}

// Check reports what would stop [Open] in the workspace, the settings or the
// model, without storing a session.
func Check(config Config) error {
	config.Ephemeral = true
	config.Record = ""
	s, err := Open(context.Background(), config)
	if err == nil {
		s.Close()
	}
	return err
}
