package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/cmd/blitz/internal/background"
	"github.com/blitz-runner/blitz/cmd/blitz/internal/textout"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// inBackground is exec --bg. The same command line runs twice: in the caller's
// process, which starts the run, and then detached, as the run itself.
func (c *execCmd) inBackground(p *process) error {
	id := p.env.Get(background.RunVariable)
	p.env = p.env.Without(background.RunVariable)
	store, err := backgroundStore(p)
	switch {
	case err != nil:
		return err
	case c.InputFormat != "text":
		return usageError("--bg takes a prompt; `blitz attach ID` then speaks the JSON lines")
	case c.typed().Ephemeral:
		return usageError("--bg keeps a log of the run; leave out --no-session-persistence")
	case id == "":
		return c.launch(p, store)
	}
	reported := false
	report := func(err error) {
		if !reported {
			reported = true
			_ = streamio.NewWriter(p.stdout).Send(streamio.NewResult(err)) // A caller who has gone sent a signal.
		}
	}
	err = c.withReport(p, c.typed().Name, func(p *process) error { return c.serve(p, store.Run(id), report) })
	report(err)
	return err
}

func (c *execCmd) launch(p *process, store background.Store) error {
	if err := c.mistyped(); err != nil {
		return err
	}
	prompt, err := c.readPrompt(p.ctx, p)
	if err != nil {
		return err
	}
	if prompt == nil {
		return usageError(`--bg needs a prompt, such as "Go on."`)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = p.env
	run, err := store.Launch(p.ctx, cmd, prompt, p.stderr)
	if err != nil {
		return err
	}
	if format, _ := c.format(); format != "text" {
		record, err := run.Record()
		return errors.Join(err, p.printJSON(record))
	}
	if isTerminal(p.stderr) {
		defer fmt.Fprintf(p.stderr, "It runs in the background. See `blitz logs -f %s` or `blitz attach %[1]s`.\n", run.ID)
	}
	_, err = fmt.Fprintln(p.stdout, run.ID)
	return err
}

// serve is the detached process. It calls started once it knows whether the run can work.
func (c *execCmd) serve(p *process, run background.Run, started func(error)) error {
	config, err := c.config(p, "stream-json")
	if err != nil {
		return err
	}
	config.Origin = runner.Origin{Kind: "background", Name: run.ID}
	config.Attended = true
	config.ApprovalTimeout = c.approvalTimeout(0)
	// Not a streamio.Reader: a prompt from stdin may be longer than a line may.
	line, err := io.ReadAll(p.stdin)
	prompt := &streamio.User{}
	if err == nil {
		err = json.Unmarshal(line, prompt)
	}
	if err != nil {
		return err
	}
	server, err := run.Listen(textout.Line(secret.NewMasker(p.env, nil).Mask(prompt.Text)))
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(p.ctx)
	defer stop(nil)
	session, leave, err := c.openSession(ctx, config, p.stderr)
	if err != nil {
		return err
	}
	session.Send(prompt)
	server.Accept(session, func() {
		stop(&streamio.Failure{Status: streamio.Interrupted, Code: 128 + int(syscall.SIGTERM), Err: errors.New("stopped by `blitz stop`")})
	})
	code := session.Run(c.collectResults(onStart(session, server, started)))
	leave()
	if err := server.Close(code); err != nil {
		return err
	}
	return exitStatus(code)
}

// onStart calls started after the session line, by when all that can fail at
// start-up has been tried.
func onStart(session *runner.Session, sink streamio.Sink, started func(error)) streamio.Sink {
	return streamio.SinkFunc(func(event streamio.Event) error {
		err := sink.Send(event)
		if _, first := event.(*streamio.Session); first {
			started(errors.Join(err, session.Err()))
		}
		return err
	})
}
