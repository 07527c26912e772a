package sandbox

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/blitz-runner/blitz/runner/kit/child"
)

// Shell returns the path of the shell that runs shell text.
func (s *Sandbox) Shell() (string, error) { return s.shell() }

// Exchange runs a command on some input, and returns its exit status once its
// output is written. If ctx ends first, the command is killed with all that it
// started, and the error is the context's cause.
func (s *Sandbox) Exchange(ctx context.Context, c Command, input []byte, stdout, stderr io.Writer) (code int, err error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	process, err := s.Start(c)
	if err != nil {
		return 0, err
	}
	defer process.Stdin.Close()
	defer context.AfterFunc(ctx, process.Kill)()
	go func() {
		_, _ = process.Stdin.Write(input) // A command need not read it.
		_ = process.Stdin.Close()
	}()
	var reading sync.WaitGroup
	for pipe, to := range map[*os.File]io.Writer{process.Stdout: stdout, process.Stderr: stderr} {
		reading.Go(func() { _ = child.Drain(to, pipe, process.done) }) // The exit status matters more.
	}
	reading.Wait()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return process.Wait()
}
