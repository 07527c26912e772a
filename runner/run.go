package runner

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/streamio"
)

// outcome is what the turns so far mean for the run.
type outcome struct {
	turns int
	// code is that of the first turn that failed.
	code int
	// end, once set, stops the run. A turn has reported it.
	end error
	// complete says that the last turn is over, so a deadline or a signal cuts nothing short.
	complete bool
}

// Run serves inputs until they end, a cap of the run is reached or the context
// ends. It sends every event to sink, closes the session, and returns the exit
// code that a process would have.
func (s *Session) Run(sink streamio.Sink) int {
	sink, stopTelemetry := s.observe(sink)
	defer stopTelemetry()
	defer s.Close()
	s.events.sink = sink
	resumes := !s.config.AwaitPrompt && s.hasUnfinishedTurn()
	var releaseTerms func()
	if resumes {
		var err error
		if releaseTerms, err = keepTerms(s); err != nil {
			s.events.stop(err)
			resumes = false
		}
	}
	if err := s.startServers(s.ctx); err != nil {
		s.events.stop(err)
	}
	s.announce()
	announceKept(s)
	s.startHooks("startup")
	stopAsides := s.startAsides()
	if resumes {
		s.runTurn(nil)
		releaseTerms()
	}
	for s.outcome.end == nil {
		input := s.nextInput()
		if input == nil {
			break
		}
		s.serveAsides()
		switch input := input.(type) {
		case *streamio.User:
			s.runTurn(input)
		case *streamio.Tools:
			s.declareTools(input)
		case *streamio.Command:
			s.serveCommand(input)
		case *streamio.LineError:
			reportRefused(s, input)
		}
	}
	stopAsides()
	s.reportUnserved()
	s.endHooks("exit")
	return s.exitCode()
}

// announce writes the session line and what the user should know from the start.
func (s *Session) announce() {
	var servers []streamio.MCPServer
	for _, server := range s.place.mcp.Statuses() {
		servers = append(servers, streamio.MCPServer{Name: server.Name, Status: server.Status})
	}
	s.events.emit(&streamio.Session{
		Protocol: streamio.Protocol, Version: cmp.Or(s.config.Version, "dev"), SessionID: s.ID(), Model: s.modelName(), Cwd: s.place.dir,
		PermissionMode: string(s.place.policy.Mode()), Sandbox: s.place.protections, Tools: s.place.tools.Names, MCPServers: servers,
	})
	s.announcePlace()
	s.announceModels()
	s.announceTelemetry()
}

// hasUnfinishedTurn reports whether the run starts by going on with a stored
// turn. A waiting request is asked again if anyone could answer; and a run that
// has nothing else to do takes up a turn that did not succeed.
func (s *Session) hasUnfinishedTurn() bool {
	state := s.log.State()
	if s.config.Attended {
		return state.Waiting() || hasKilledWorkflow(state)
	}
	return len(state.Turns) > 0 && state.LastTurn().Status != streamio.Success && !s.inbox.HasPrompt()
}

// nextInput waits for an input or, while more may come, for a loop's round.
func (s *Session) nextInput() streamio.Input {
	input, due := s.inbox.NextBefore(s.ctx, s.loops.Due())
	if due {
		return s.loops.Begin()
	}
	return input
}

// serveCommand runs a command between turns. An interrupt ends one that can take
// long, but is never used up on a light one.
func (s *Session) serveCommand(command *streamio.Command) {
	if isLight(command) {
		s.runCommand(s.ctx, command)
		return
	}
	ctx, served := s.inbox.Begin(s.ctx, command)
	defer served()
	s.runCommand(ctx, command)
}

// reportUnserved accounts for all that was read and not served.
func (s *Session) reportUnserved() {
	cause := cmp.Or(s.outcome.end, context.Cause(s.ctx))
	reported := s.outcome.end != nil || s.outcome.complete
	for _, input := range inbox.Take(s.inbox, func(streamio.Input) bool { return true }) {
		err := cmp.Or(cause, errors.New("it came after the end of input"))
		switch input := input.(type) {
		case *streamio.User:
			s.outcome.turns++
			result := s.newResult(err)
			result.Turn, result.ID, reported = s.outcome.turns, input.ID, true
			s.report(result, err)
		case *streamio.Command:
			s.events.emit(&streamio.CommandResult{ID: input.ID, Name: input.Name, Text: "not run: " + err.Error(), IsError: true})
		case *streamio.LineError:
			reportRefused(s, input)
		}
	}
	if s.outcome.turns == 0 && cause == nil {
		cause = s.writePatch(s.ctx)
		if cause == nil && !s.config.Attended && !s.config.AwaitPrompt && s.config.PatchFile == "" {
			cause = streamio.Fail(streamio.UsageError, "there is no prompt, and the session has no unfinished turn to go on with; give a prompt")
		}
	}
	if cause != nil && !reported {
		s.report(s.newResult(cause), cause)
	}
}

func (s *Session) exitCode() int {
	switch {
	case s.outcome.code == 0 && s.events.failed():
		return 1
	case s.outcome.code == 0 && s.asides.unreadable:
		return streamio.UsageError.ExitCode()
	}
	return s.outcome.code
}

func (s *Session) newResult(err error) *streamio.Result {
	result := streamio.NewResult(err)
	spend := s.log.State().Spend
	result.SessionID, result.TotalCostUSD, result.Error = s.ID(), spend.CostUSD(), s.masker.Mask(result.Error)
	return result
}

// report writes a result, and keeps the run's exit code in step with it.
func (s *Session) report(result *streamio.Result, err error) {
	if !errors.Is(err, inbox.ErrInterrupted) {
		s.outcome.code = cmp.Or(s.outcome.code, result.ExitCode)
	}
	s.announceTelemetry()
	s.events.emit(result)
}

// Err says why the run is being stopped, or is nil. At the session line it tells
// whether start-up failed.
func (s *Session) Err() error { return context.Cause(s.ctx) }

// Events is [Session.Run] as a sequence. Leaving the loop early stops the run.
func (s *Session) Events() iter.Seq[streamio.Event] {
	return func(yield func(streamio.Event) bool) {
		events, left := make(chan streamio.Event), make(chan struct{})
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
			s.events.stop(context.Canceled)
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
