package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
)

// A session is the [streamio.Sink] of one run.
type session struct {
	agent *agent
	id    sdk.SessionId
	run   Session
	end   context.CancelCauseFunc
	// ended is closed when the run has, and why is then its last result's error.
	ended chan struct{}
	// prompting lets one prompt in at a time.
	prompting sync.Mutex

	mu        sync.Mutex
	why       string
	dir, mode string
	// outcomes has, for each prompt and command that was sent, where its result goes.
	outcomes map[string]chan streamio.Event
	count    int
	// asking has what withdraws each open request.
	asking map[string]context.CancelFunc
	screen
	choices
}

func newSession(a *agent, run Session, end context.CancelCauseFunc) *session {
	return &session{
		agent: a, id: sdk.SessionId(run.ID()), run: run, end: end, ended: make(chan struct{}),
		outcomes: map[string]chan streamio.Event{}, asking: map[string]context.CancelFunc{},
		screen: screen{calls: map[string]*call{}, latest: map[string]*call{}},
	}
}

var errClosed = streamio.Fail(streamio.Interrupted, "the session was closed")

func (s *session) close() {
	s.end(errClosed)
	<-s.ended
	s.agent.mu.Lock()
	defer s.agent.mu.Unlock()
	if s.agent.sessions[s.id] == s {
		delete(s.agent.sessions, s.id)
	}
}

// builtIn are the commands that a prompt can name. An editor's prompts are typed
// by its user.
func builtIn() []string {
	return []string{"status", "context", "cost", "model", "effort", "style", "agent", "permissions", "memory", "compact", "diff", "undo", "redo", "rename"}
}

// start waits until the session is ready, and lists its commands.
func (s *session) start() error {
	help, err := s.command(context.Background(), "help", "")
	if err != nil {
		return err
	}
	for _, name := range []string{"models", "model", "effort"} {
		if _, err := s.command(context.Background(), name, ""); err != nil {
			return err
		}
	}
	var listed []struct{ Name, Usage, Help string }
	_ = json.Unmarshal(help.Data, &listed) // Blitz wrote it.
	commands := []sdk.AvailableCommand{}
	for _, c := range listed {
		name, isPrompt := strings.CutPrefix(c.Name, "/")
		if isPrompt == slices.Contains(builtIn(), name) { // A built-in one wins its name.
			continue
		}
		command := sdk.AvailableCommand{Name: name, Description: c.Help}
		if c.Usage != "" {
			command.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Usage}}
		}
		commands = append(commands, command)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.show(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
	return nil
}

func (s *session) modes() *sdk.SessionModeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(s.mode), AvailableModes: availableModes()}
}

func availableModes() []sdk.SessionMode {
	mode := func(id sdk.SessionModeId, name, description string) sdk.SessionMode {
		return sdk.SessionMode{Id: id, Name: name, Description: &description}
	}
	return []sdk.SessionMode{
		mode("default", "Ask", "Ask before changing files or running commands"),
		mode("accept-edits", "Accept edits", "Change the workspace's files without asking"),
		mode("plan", "Plan", "Read and plan, but change nothing"),
		mode("auto", "Auto", "Let a model review what would be asked"),
		mode("dont-ask", "Don't ask", "Refuse what no rule allows"),
		mode("sandboxed", "Sandboxed", "Edit files and run commands in the sandbox without asking"),
		mode("bypass", "Bypass", "Ask nothing, within the sandbox and the deny rules"),
	}
}

// retryInterrupt is how often a cancelled prompt's interrupt is sent again. The
// first may have ended a turn that Blitz began by itself.
const retryInterrupt = 200 * time.Millisecond

// await sends an input under a new id, and returns its result. When ctx ends, it
// interrupts until the result comes.
func (s *session) await(ctx context.Context, input func(id string) streamio.Input) (streamio.Event, error) {
	outcome := make(chan streamio.Event, 1)
	s.mu.Lock()
	s.count++
	id := fmt.Sprint("editor-", s.count)
	s.outcomes[id] = outcome
	s.mu.Unlock()
	s.run.Send(input(id))
	cancelled := ctx.Done()
	var again <-chan time.Time
	for {
		select {
		case event := <-outcome:
			if refusal, dropped := event.(*streamio.Error); dropped {
				return nil, failure(errors.New(refusal.Message))
			}
			return event, nil
		case <-s.ended:
			if len(outcome) > 0 {
				continue
			}
			return nil, failure(fmt.Errorf("the session has ended: %s", s.why))
		case <-cancelled:
		case <-again:
		}
		cancelled = nil
		again = time.After(retryInterrupt)
		s.run.Send(&streamio.Interrupt{})
	}
}

func (s *session) command(ctx context.Context, name, args string) (*streamio.CommandResult, error) {
	event, err := s.await(ctx, func(id string) streamio.Input {
		return &streamio.Command{ID: id, Name: name, Args: []string{args}, Now: true}
	})
	if err != nil {
		return nil, err
	}
	result := event.(*streamio.CommandResult)
	if result.IsError {
		return nil, failure(errors.New(strings.TrimPrefix(result.Text, "not run: ")))
	}
	return result, nil
}

func (s *session) prompt(ctx context.Context, blocks []sdk.ContentBlock) (sdk.StopReason, error) {
	prompt, err := compose(blocks)
	if err != nil {
		return "", err
	}
	s.prompting.Lock()
	defer s.prompting.Unlock()
	s.release()
	if ctx.Err() != nil {
		return sdk.StopReasonCancelled, nil
	}
	if first := blocks[0].Text; first != nil && strings.HasPrefix(first.Text, "/") {
		if name, args, _ := strings.Cut(strings.TrimSpace(first.Text[1:]), " "); slices.Contains(builtIn(), name) {
			return s.runBuiltIn(ctx, name, args)
		}
	}
	event, err := s.await(ctx, func(id string) streamio.Input {
		prompt.ID = id
		return prompt
	})
	if err != nil {
		return "", err
	}
	switch result := event.(*streamio.Result); {
	case ctx.Err() != nil, result.Status == streamio.Interrupted:
		return sdk.StopReasonCancelled, nil
	case result.Status == streamio.MaxTurns:
		return sdk.StopReasonMaxTurnRequests, nil
	case result.IsError:
		return "", failure(streamio.Fail(result.Status, "%s", result.Error))
	}
	return sdk.StopReasonEndTurn, nil
}

func (s *session) runBuiltIn(ctx context.Context, name, args string) (sdk.StopReason, error) {
	result, err := s.command(ctx, name, args)
	if ctx.Err() != nil {
		return sdk.StopReasonCancelled, nil
	} else if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.show(sdk.UpdateAgentMessageText(fenced(result.Text)))
	return sdk.StopReasonEndTurn, nil
}

// Send translates an event.
func (s *session) Send(event streamio.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch event := event.(type) {
	case *streamio.Session:
		s.dir = event.Cwd
		s.mode = event.PermissionMode
	case *streamio.ApprovalRequest:
		s.askApproval(event)
	case *streamio.Question:
		s.askQuestion(event)
	case *streamio.RequestClosed:
		s.withdraw(event.ID)
	case *streamio.Notice:
		s.notice(event.Text)
		if event.Code == "mode" {
			s.run.Send(&streamio.Command{Name: "mode", Now: true})
		}
	case *streamio.Error:
		s.deliver(event.ID, event)
	case *streamio.CommandResult:
		s.noteChoices(event)
		s.deliver(event.ID, event)
	case *streamio.Result:
		s.endTurn()
		s.why = cmp.Or(event.Error, s.why)
		if !s.deliver(event.ID, event) && event.IsError && event.Status != streamio.Interrupted && s.agent.life.Err() == nil {
			s.notice(event.Error)
		}
	default:
		s.showEvent(event)
	}
	return nil // A reader that is gone ends the run by its context.
}

func (s *session) deliver(id string, event streamio.Event) bool {
	outcome := s.outcomes[id]
	delete(s.outcomes, id)
	if outcome != nil {
		outcome <- event
	}
	return outcome != nil
}

func (s *session) noteMode(result *streamio.CommandResult) {
	var now struct{ Mode string }
	if json.Unmarshal(result.Data, &now) == nil && now.Mode != s.mode {
		s.mode = now.Mode
		s.show(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(now.Mode)}})
	}
}
