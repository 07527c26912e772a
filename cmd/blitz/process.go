package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

// A process is all that a command may know of the world outside it.
type process struct {
	// ctx ends on a signal, with a *streamio.Failure as its cause.
	ctx                   context.Context
	env                   env.List
	dir                   string
	stdin, stdout, stderr *os.File
	version               string
}

func newProcess() *process {
	dir, _ := os.Getwd() // Without one, opening the workspace says what is wrong.
	p := &process{env: os.Environ(), dir: dir, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, version: ownVersion()}
	if home := p.env.BlitzHome(); home != "" && !filepath.IsAbs(home) {
		p.env = p.env.With("BLITZ_HOME", p.path(home))
	}
	if policy := p.env.Get(config.PolicyVariable); policy != "" {
		p.env = p.env.With(config.PolicyVariable, p.path(policy))
	}

	ctx, cancel := context.WithCancelCause(context.Background())
	p.ctx = ctx
	signals := make(chan os.Signal, 2)
	// Catching SIGPIPE turns a closed stdout into an error, so the run can clean up.
	watched := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE}
	if !signal.Ignored(syscall.SIGHUP) { // nohup asks that the run outlive its terminal.
		watched = append(watched, syscall.SIGHUP)
	}
	signal.Notify(signals, watched...)
	go func() {
		for received := range signals {
			if number, ok := received.(syscall.Signal); ok && number != syscall.SIGPIPE {
				cancel(&streamio.Failure{Status: streamio.Interrupted, Code: 128 + int(number), Err: fmt.Errorf("stopped by a signal (%v)", number)})
			}
		}
	}()
	return p
}

// path makes a path from the command line absolute.
func (p *process) path(name string) string { return pathpolicy.Absolute(p.dir, name) }

func usageError(format string, args ...any) error {
	return streamio.Fail(streamio.UsageError, format, args...)
}
