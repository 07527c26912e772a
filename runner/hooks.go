package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// lastWord is how long the run's last result waits to hear of an observer's failure.
	lastWord = 200 * time.Millisecond
	// idleAfter is how long after a turn the hooks are told that no prompt has come.
	idleAfter = time.Minute
	// maxHeldNotices bounds those that wait for a turn.
	maxHeldNotices = 100
)

// hooks are a place's, with what the session keeps for them.
type hooks struct {
	*hook.Set
	// held are notices that came between turns. The lock of the asides guards them.
	held []*streamio.Notice
	idle *time.Timer
	// stamps say how the settings files were when the hooks last heard of them.
	stamps map[config.Scope]string
}

func (s *Session) openHooks(p *place) (err error) {
	claude, err := s.claudeHooks(p)
	if err != nil {
		return err
	}
	run := rand.Text()[:8]
	p.hooks.Set, err = hook.New(hook.Config{
		Hooks: slices.Concat(p.plugins.Hooks(p.dir), hook.FromSettings(p.settings.Hooks), claude, s.config.Hooks),
		Dir:   p.dir, Env: s.config.Env, Writable: s.writable(p), Project: s.config.Project, Policy: p.policy, Masker: s.masker,
		Judge: s.judge, Agent: s.agentName,
		Session: func() hook.Session {
			now := hook.Session{SessionID: s.ID(), Workspace: p.dir, Cwd: p.dir, TranscriptPath: s.TranscriptPath(), PermissionMode: string(p.policy.Mode())}
			if t := s.turn.Load(); t != nil {
				now.PromptID = cmp.Or(t.result.ID, fmt.Sprintf("%s-%d", run, t.number))
			}
			return now
		},
		Running: func(ctx context.Context) func() { return p.changes.Hook(ctx) },
		Notice:  func(code, text string) { s.tellOfHooks(p, &streamio.Notice{Code: code, Text: text}) },
	})
	return err
}

// claudeHooks are those that a trusted project has for Claude Code.
func (s *Session) claudeHooks(p *place) ([]hook.Hook, error) {
	trust := p.settings.Trust
	// Trust says nothing of a file that came after it was decided.
	covers := func(name string) bool { return trust.Trusted && slices.Contains(trust.Files, name) }
	if !slices.ContainsFunc(config.ClaudeFiles(), covers) {
		return nil, nil
	}
	found, err := foreign.ReadProjectHooks(s.projectFiles(p))
	for _, text := range found.LeftOut {
		p.hooks.held = append(p.hooks.held, &streamio.Notice{Code: "setting_ignored", Text: text})
	}
	return slices.DeleteFunc(found.Hooks, func(h hook.Hook) bool { return !covers(h.Source) }), err
}

// tellOfHooks writes notices within a turn, so that none follows a run's last result.
func (s *Session) tellOfHooks(p *place, notices ...*streamio.Notice) {
	s.asides.serving.Lock()
	defer s.asides.serving.Unlock()
	notices = append(p.hooks.held, notices...)
	if p.hooks.held = nil; s.turn.Load() == nil {
		p.hooks.held = notices[:min(len(notices), maxHeldNotices)]
		return
	}
	for _, notice := range notices {
		s.emit(notice)
	}
}

// startHooks begins the session for the present place's hooks. One that fails
// closed ends the run.
func (s *Session) startHooks(kind string) {
	if kind == "startup" && (s.config.Resume != "" || s.config.Continue) {
		kind = "resume"
	} else if kind == "startup" && s.config.Anew {
		kind = "new"
	}
	s.watchSettings()
	s.place.hooks.Hurry(s.ctx)
	if told, err := s.place.hooks.Start(s.ctx, kind); err != nil {
		s.events.stop(err)
	} else if told != "" {
		s.inbox.Note(told)
	}
}

// endHooks ends the session for the present place's hooks.
func (s *Session) endHooks(kind string) {
	s.place.hooks.wake()
	s.watchSettings()
	s.place.hooks.Observe(hook.Event{Name: hook.SessionEnd, Kind: kind})
}

// watchSettings tells the hooks of each settings file that has changed since
// the last look. The session itself keeps the settings that it opened with.
func (s *Session) watchSettings() {
	h := &s.place.hooks
	if !h.Has(hook.ConfigChange) {
		return
	}
	stamps := map[config.Scope]string{}
	for _, scope := range []config.Scope{config.User, config.Project, config.Local} {
		path, _ := config.Path(config.Options{Env: s.config.Env, Dir: cmp.Or(s.config.ProjectDir, s.place.dir)}, scope) // There is a home.
		if stat, err := os.Stat(path); err == nil {
			stamps[scope] = fmt.Sprint(stat.Size(), stat.ModTime())
		}
		if h.stamps != nil && h.stamps[scope] != stamps[scope] {
			h.Observe(hook.Event{Name: hook.ConfigChange, Kind: string(scope), Message: path})
		}
	}
	h.stamps = stamps
}

func (h *hooks) wake() {
	if h.idle != nil {
		h.idle.Stop()
	}
}

// hooksBeginTurn and hooksEndTurn are called while a turn is the running one.
func (s *Session) hooksBeginTurn() {
	s.place.hooks.wake()
	s.watchSettings()
	s.tellOfHooks(s.place)
}

func (s *Session) hooksEndTurn(result *streamio.Result) {
	h := &s.place.hooks
	s.watchSettings()
	h.Observe(hook.Event{Name: hook.Notification, Kind: "turn_finished", Message: string(result.Status), Result: result.Result})
	if s.ctx.Err() == nil && (s.outcome.end != nil || s.inbox.Drained()) {
		h.Settle(lastWord)
	} else if h.Has(hook.Notification) {
		h.idle = time.AfterFunc(idleAfter, func() {
			h.Observe(hook.Event{Name: hook.Notification, Kind: "idle", Message: "Blitz waits for a prompt"})
		})
	}
}

// notifyHooks tells them of an event that waits for someone.
func (s *Session) notifyHooks(event streamio.Event) {
	switch event := event.(type) {
	case *streamio.ApprovalRequest:
		s.place.hooks.Observe(hook.Event{
			Name: hook.Notification, Kind: "approval_waiting", Agent: event.Agent, Message: event.Reason,
			Tool: event.Tool, CallID: event.CallID, Args: event.Args, Detail: event.Detail,
		})
	case *streamio.Question:
		s.place.hooks.Observe(hook.Event{Name: hook.Notification, Kind: "question_waiting", Agent: event.Agent, Message: event.Question})
	}
}

// watchCompaction tells the hooks of a compaction, after which the session
// starts anew for them: what they told the agent may be gone.
func (s *Session) watchCompaction(ctx context.Context, trigger string) (done func() error) {
	h := s.place.hooks.Set
	h.Observe(hook.Event{Name: hook.PreCompact, Kind: trigger})
	return func() error {
		h.Observe(hook.Event{Name: hook.PostCompact, Kind: trigger})
		told, err := h.Start(ctx, "compact")
		if told == "" {
			return err
		}
		return s.log.Append(transcript.Entry{Message: model.Note(told)})
	}
}

func (s *Session) hooksCommand(context.Context, string) (string, any, error) {
	listings := s.place.hooks.List()
	return listings.String(), listings, nil
}

// Hooks lists the hooks that a run would have, with their recent failures.
func Hooks(config Config) (hook.Listings, error) {
	s, err := prepare(context.Background(), config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.place.hooks.List(), nil
}
