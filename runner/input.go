package runner

import "github.com/blitz-runner/blitz/streamio"

// Send gives the session an input. Prompts and commands are served in order;
// approvals, answers and interrupts take effect at once. Past a [streamio.Quota]
// an input is dropped, with an Error event. Do not change one that was sent.
func (s *Session) Send(input streamio.Input) {
	switch input := input.(type) {
	case *streamio.User, *streamio.Tools, *streamio.Command:
		_, mayBeLight := input.(*streamio.Command)
		if refusal := s.inbox.Offer(input); refusal != nil || mayBeLight {
			s.asides.add(refusal)
		}
	case *streamio.Interrupt:
		s.inbox.Interrupt()
	case *streamio.Approval, *streamio.Answer, *streamio.ToolResponse:
		if misfit := s.desk.Deliver(input); misfit != nil {
			s.asides.add(misfit)
		}
	case *streamio.LineError:
		s.asides.add(&streamio.Error{Code: input.Code, Message: input.Message, Line: input.Line})
		if input.Prompt {
			s.asides.add(s.inbox.Offer(input))
		}
	}
}

// reportRefused writes the result of a prompt whose line was refused. It comes in
// that prompt's place, so a driver can still match results to prompts by their order.
func reportRefused(s *Session, line *streamio.LineError) {
	err := streamio.Fail(streamio.UsageError, "line %d: %s", line.Line, line.Message)
	s.outcome.turns++
	s.outcome.complete = s.inbox.Drained()
	result := s.newResult(err)
	result.Turn = s.outcome.turns
	result.ID = line.ID
	s.report(result, err)
}

// CloseInput says that nothing more will be sent. Queued turns still run.
func (s *Session) CloseInput() {
	s.inbox.Close()
	s.desk.Close()
}

// EndWhenIdle says whether the run ends once it has nothing to do. Unlike
// [Session.CloseInput] it lets requests wait, and until then it can be taken back.
func (s *Session) EndWhenIdle(end bool) { s.inbox.CloseWhenEmpty(end) }
