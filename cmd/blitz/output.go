package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/streamio"
)

// stallGrace is how long a reader has to catch up after a deadline or a signal.
const stallGrace = 5 * time.Second

var (
	errStalled    = errors.New("the reader of the output stalled")
	errReaderGone = errors.New("the reader of the output went away")
)

// An output carries a run's events to stdout and stderr in one format.
type output struct {
	sink           streamio.Sink
	stdout, stderr *streamio.Outlet
}

// openOutput returns an output and a context that also ends when nobody reads it.
func openOutput(parent context.Context, p *process, format string) (context.Context, *output) {
	out := &output{stdout: streamio.NewOutlet(p.stdout), stderr: streamio.NewOutlet(p.stderr)}
	lines := streamio.NewWriter(out.stdout)
	switch format {
	case "stream-json":
		out.sink = lines
	case "json":
		out.sink = streamio.SinkFunc(func(event streamio.Event) error {
			if _, isResult := event.(*streamio.Result); isResult {
				return lines.Send(event)
			}
			if notice, isNotice := event.(*streamio.Notice); isNotice {
				fmt.Fprintln(unbatched{out.stderr}, "blitz:", textout.Line(notice.Text))
			}
			return nil
		})
	default:
		out.sink = textout.New(unbatched{out.stdout}, unbatched{out.stderr}, textout.Detect(p.env, p.stdout, p.stderr))
	}

	ctx, stop := context.WithCancelCause(parent)
	go func() {
		<-out.stdout.Failed()
		stop(errReaderGone)
	}()
	// A write would find a closed pipe too, but the next may be minutes and dollars away.
	go func() {
		if awaitHangup(p.stdout) {
			stop(errReaderGone)
		}
	}()
	context.AfterFunc(parent, func() { out.giveUpAfter(0) })
	return ctx, out
}

// giveUpAfter abandons a reader that is still behind, a grace after a deadline.
func (o *output) giveUpAfter(deadline time.Duration) {
	time.AfterFunc(deadline+stallGrace, func() {
		o.stdout.Abandon(errStalled)
		o.stderr.Abandon(errStalled)
	})
}

// finish waits for the reader, and returns the run's exit status.
func (o *output) finish(code int) error {
	if err := o.stdout.Flush(); err != nil && (code == 0 || !errors.Is(err, errStalled)) {
		fmt.Fprintln(unbatched{o.stderr}, "blitz: the output could not be written:", err)
		return exitStatus(1)
	}
	return exitStatus(code)
}

// unbatched waits for each write, so that stdout and stderr stay in order on a
// terminal, while the outlet can still be given up on.
type unbatched struct{ *streamio.Outlet }

func (u unbatched) Write(p []byte) (int, error) {
	n, _ := u.Outlet.Write(p)
	return n, u.Flush()
}
