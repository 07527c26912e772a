package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/tools/shell"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/streamio"
)

// SetUp runs a configuration's Setup ahead of its session, for a caller that has
// work to do between the two. It returns the configuration to go on with. Call
// cleanUp after the last use of that, also if there is an error.
func SetUp(ctx context.Context, config Config) (_ Config, cleanUp func(), err error) {
	config.tempDir = newTempDir(config.Env)
	cleanUp = func() { _ = plainfile.RemoveAll(config.tempDir) }
	s, err := prepare(ctx, config)
	if err != nil {
		return config, cleanUp, err
	}
	defer s.Close()
	s.events.sink = streamio.SinkFunc(func(streamio.Event) error { return nil })
	config.exported, err = s.setUp(s.ctx)
	config.Setup = nil
	return config, cleanUp, err
}

// setUp runs the setup commands unless they have run, and returns the variables that they exported.
func (s *Session) setUp(ctx context.Context) (exported []string, err error) {
	p := s.place
	if len(s.config.Setup) == 0 || slices.Equal(s.config.Setup, p.setupDone) {
		return nil, nil
	}
	online := p.sandbox.With(func(policy *sandbox.Policy) {
		if !s.config.ConfineSetup {
			policy.Network = true
			policy.Hosts = nil
		}
	})
	defer online.Close()
	for _, command := range s.config.Setup {
		s.notice("setup", "running "+command)
		result, variables, err := shell.RunExporting(ctx, online, p.temp, command)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("setup failed: %w", err)
		}
		if result.ExitCode != 0 {
			output := p.explainOutput(command, result)
			return nil, fmt.Errorf("setup failed: `%s` ended with exit code %d, and nothing was spent\n%s", command, result.ExitCode, strings.TrimSpace(output))
		}
		s.masker.AddVariables(variables)
		online.Export(variables)
		exported = append(exported, variables...)
	}
	p.setupDone = s.config.Setup
	// It may have made a file that is exposed.
	patterns := slices.Concat(s.config.Expose, p.settings.Sandbox.Expose)
	p.exposed, err = learnExposed(s.masker, env.List(s.config.Env).Home(), p.dir, patterns)
	return exported, err
}
