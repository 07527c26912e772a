package session

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/runner/internal/terms"
	"github.com/blitz-runner/blitz/runner/workspace/runs"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// Send gives the session an input. Prompts and commands are served in order;
// approvals, answers and interrupts take effect at once.
func (s *Session) Send(input streamio.Input) {
	queue := s.Seam.Inbox
	switch input := input.(type) {
	case *streamio.User, *streamio.Tools, *streamio.Command:
		_, mayBeLight := input.(*streamio.Command)
		if refusal := queue.Offer(input); refusal != nil || mayBeLight {
			s.out.urgent.add(refusal)
		}
	case *streamio.Interrupt:
		queue.Interrupt()
	case *streamio.Approval, *streamio.Answer, *streamio.ToolResponse:
		if misfit := s.Seam.Requests.Deliver(input); misfit != nil {
			s.out.urgent.add(misfit)
		}
	case *streamio.LineError:
		s.out.urgent.add(&streamio.Error{Code: input.Code, Message: input.Message, Line: input.Line})
		if input.Prompt {
			s.out.urgent.add(queue.Offer(input))
		}
	}
}

// Stop ends the run, as its context would.
func (s *Session) Stop(cause error) { s.Limits.stop(cause) }

// Run serves inputs until they end, a cap of the run is reached or the context
// ends. It sends every event to sink, closes the session, and returns the exit
// code that a process would have.
func (s *Session) Run(sink streamio.Sink) int {
	defer s.Close()
	s.out.sink = sink
	listed := runs.NewStore(s.Workspace.Home).Begin(s.Log, s.Options.Origin)
	kept := s.start()
	stopUrgent := s.out.urgent.start(s.serveUrgent)
	if kept != nil {
		s.runTurn(task{kept: kept})
		kept.Release()
	}
	for s.out.end == nil && s.serveNext() {
	}
	stopUrgent()
	s.reportUnserved()
	_ = s.Features.Publish(s.Limits.ctx, ext.Leaving{Reason: "exit"})
	listed.End(s.out.decisive)
	return s.out.exitCode()
}

// start writes the session line and what the user should know from the start. If
// the run begins by going on with a stored turn, it returns that turn's terms.
func (s *Session) start() (kept *terms.Kept) {
	ctx := s.Limits.ctx
	state := s.Log.State()
	var err error
	if !s.Options.AwaitPrompt && hasUnfinishedTurn(state, s.Seam) {
		if kept, err = terms.Keep(ctx, s.Workspace, s.Features, s.terms, state.LastTurn()); err != nil {
			s.Stop(err)
		}
	}
	line := &streamio.Session{
		Protocol:       streamio.Protocol,
		Version:        s.Options.Version,
		SessionID:      s.Seam.ID(),
		ResumedFrom:    s.Log.From,
		Model:          s.ModelName(),
		Cwd:            s.Workspace.Dir,
		PermissionMode: string(s.Workspace.Policy.Mode()),
		Sandbox:        s.Workspace.Protections,
	}
	if err := s.Features.Publish(ctx, ext.Starting{Line: line}); err != nil {
		s.Stop(err)
	}
	if _, err := s.idleAgent(); err != nil {
		s.Stop(err)
	}
	line.Tools = s.conversation.tools.Load().Names
	s.out.write(line)

	reason := "startup"
	if s.Options.Transcript.Resumes() {
		reason = "resume"
	} else if s.Options.Cleared {
		reason = "new"
	}
	s.announce(reason)
	s.Models.Announce()
	if kept != nil && kept.Describe(state.Spend) != "" {
		s.notice("terms", kept.Describe(state.Spend))
	}
	return kept
}

// announce tells the user of the workspace, and the features that the run has entered it.
func (s *Session) announce(reason string) {
	for _, warning := range s.Workspace.Settings.Warnings {
		s.notice(warning.Code, warning.String())
	}
	s.Features.AnnounceProblems()
	if err := s.Features.Publish(s.Limits.ctx, ext.Started{Reason: reason}); err != nil {
		s.Stop(err)
	}
}

// hasUnfinishedTurn reports whether the run starts by going on with a stored
// turn. A waiting request is asked again if anyone could answer; and a run that
// has nothing else to do takes up a turn that did not succeed.
func hasUnfinishedTurn(state *transcript.State, session *ext.Session) bool {
	last := state.LastTurn()
	if session.Attended {
		killedProgram := last.Prompt.Workflow != nil && last.Status == ""
		return state.Waiting() || killedProgram
	}
	return len(state.Turns) > 0 && last.Status != streamio.Success && !session.Inbox.HasPrompt()
}

// serveNext waits for an input or, while more may come, for a timer. It reports
// false when there will be none.
func (s *Session) serveNext() bool {
	ctx := s.Limits.ctx
	timer, at := s.Features.NextTimer()
	input, due := s.Seam.Inbox.NextBefore(ctx, at)
	if input == nil && !due {
		return false
	}
	s.serveUrgent()
	switch input := input.(type) {
	case nil:
		prompt, budget := timer.Begin()
		s.runTurn(task{prompt: prompt, budget: budget})
	case *streamio.User:
		s.runTurn(task{prompt: input})
	case *streamio.Tools:
		if err := s.Features.Publish(ctx, ext.ToolsDeclared{Line: input}); err != nil {
			s.out.urgent.add(&streamio.Error{Code: "bad_line", Message: "the tools were not declared: " + err.Error(), Line: input.Line})
			s.serveUrgent()
		}
	case *streamio.Command:
		// An interrupt ends a command that can take long, but is never used up on a light one.
		if !isLight(s.Features, input) {
			var served func()
			ctx, served = s.Seam.Inbox.Begin(ctx, input)
			defer served()
		}
		s.runCommand(ctx, input)
	case *streamio.LineError:
		s.out.complete = s.Seam.Inbox.Drained()
		s.reportNotRun(input.ID, refusalOf(input))
	}
	return true
}

func refusalOf(line *streamio.LineError) error {
	return streamio.Fail(streamio.UsageError, "line %d: %s", line.Line, line.Message)
}

// reportNotRun writes the result of a prompt that got no turn. It comes in that
// prompt's place, so a driver can still match results to prompts by their order.
func (s *Session) reportNotRun(id string, err error) {
	s.out.turns++
	result := s.newResult(err)
	result.Turn = s.out.turns
	result.ID = id
	s.out.report(result, err)
}

// reportUnserved accounts for all that was read and not served.
func (s *Session) reportUnserved() {
	ctx := s.Limits.ctx
	cause := cmp.Or(s.out.end, context.Cause(ctx))
	reported := s.out.end != nil || s.out.complete
	for _, input := range inbox.Take(s.Seam.Inbox, func(streamio.Input) bool { return true }) {
		err := cmp.Or(cause, errors.New("it came after the end of input"))
		switch input := input.(type) {
		case *streamio.User:
			s.reportNotRun(input.ID, err)
			reported = true
		case *streamio.Command:
			s.out.write(&streamio.CommandResult{ID: input.ID, Name: input.Name, Text: "not run: " + err.Error(), IsError: true})
		case *streamio.LineError:
			s.reportNotRun(input.ID, refusalOf(input))
		}
	}
	if s.out.turns == 0 && cause == nil {
		cause = s.Workspace.WritePatch(ctx)
		if cause == nil && !s.Options.Attended && !s.Options.AwaitPrompt && s.Options.Workspace.PatchFile == "" {
			cause = streamio.Fail(streamio.UsageError, "there is no prompt, and the session has no unfinished turn to go on with; give a prompt")
		}
	}
	if cause != nil && !reported {
		s.out.report(s.newResult(cause), cause)
	}
}

func isLight(features *ext.Set, input *streamio.Command) bool {
	command, err := features.FindCommand(input.Name)
	return err != nil || command.Light
}

func (s *Session) runCommand(ctx context.Context, input *streamio.Command) {
	result := &streamio.CommandResult{ID: input.ID, Name: input.Name}
	var data any
	command, err := s.Features.FindCommand(input.Name)
	if err == nil {
		result.Text, data, err = command.Run(ctx, strings.TrimSpace(strings.Join(input.Args, " ")))
	}
	if err == nil && data != nil {
		result.Data, err = json.Marshal(data)
		result.Data = s.out.masker.MaskJSON(result.Data)
	}
	if err != nil {
		result.Text = cmp.Or(context.Cause(ctx), err).Error()
		result.IsError = true
	}
	result.Text = s.out.masker.Mask(strings.TrimRight(result.Text, "\n"))
	s.out.write(result)
}
