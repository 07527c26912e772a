package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"text/tabwriter"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/env"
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
	p := &process{env: os.Environ(), dir: dir, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, version: version}
	if home := p.env.BlitzHome(); home != "" && !filepath.IsAbs(home) {
		p.env = p.env.With("BLITZ_HOME", p.path(home))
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
func (p *process) path(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(p.dir, name)
}

// printJSON writes a subcommand's --json output.
func (p *process) printJSON(value any) error {
	encoder := json.NewEncoder(p.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable aligns the tab-separated rows that write produces.
func (p *process) printTable(write func(io.Writer)) error {
	out := bufio.NewWriter(p.stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	write(table)
	return errors.Join(table.Flush(), out.Flush())
}

func usageError(format string, args ...any) error {
	return streamio.Fail(streamio.UsageError, format, args...)
}
