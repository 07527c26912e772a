package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/feature/goal"
	"github.com/blitz-runner/blitz/runner/feature/plugin"
	"github.com/blitz-runner/blitz/runner/feature/repeat"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/internal/inbox"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/request"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/stale"
	"github.com/blitz-runner/blitz/runner/model/script"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

// A Session is one run of a conversation. Send and CloseInput are safe to call
// from any goroutine, and never block.
type Session struct {
	config Config
	home   string
	// ctx ends with the caller's context, at the deadline, or when the sink fails.
	ctx    context.Context
	clock  *limits.Clock
	budget *limits.Budget

	log      *transcript.Log
	inbox    *inbox.Inbox
	desk     *request.Desk
	asides   asides
	events   emitter
	observed observed
	masker   *secret.Masker
	audit    *audit.Log
	recorder *script.Recorder
	schema   *schema.Schema
	goal     goal.Goal
	loops    repeat.Schedule

	// givenLimits are the run's caps before the settings filled them in.
	givenLimits streamio.Limits
	// kept are the terms that a turn of an earlier run has brought, while it runs.
	kept transcript.Terms
	// termsTurn is the latest turn whose terms this run has stored.
	termsTurn atomic.Pointer[turn]

	givenPlugins plugin.Given

	// Only commands that run between turns replace these.
	place       *place
	models      *models
	agent       *loop.Agent
	driverTools []tool.Tool

	// turn is the running one, if any.
	turn    atomic.Pointer[turn]
	outcome outcome
	// persona is the agent that the running turn works as, unless it is the default.
	persona atomic.Pointer[subagent.Definition]
	// promptBudget is shared by a prompt and the turns that Blitz starts after it.
	promptBudget *limits.Budget
	// toldTerms is what the agent last heard of its terms.
	toldTerms string
	// toldPlan is whether the agent last heard that plan mode is on.
	toldPlan bool
	// afterPlan is the mode that an approved plan returns to.
	afterPlan permission.Mode
	close     func()
}

// Open checks the configuration and prepares a session. It spends nothing and
// starts no process. Call [Session.Run] or [Session.Close] next.
func Open(ctx context.Context, config Config) (_ *Session, err error) {
	s, err := prepare(ctx, config)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := s.openLog(); err != nil {
		return nil, asUsageError(err)
	}
	if err := keepBlockedPaths(s); err != nil {
		return nil, asUsageError(err)
	}
	if err := s.recordExposure(); err != nil {
		return nil, err
	}
	if err := s.openModels(); err != nil {
		return nil, asUsageError(err)
	}
	if config.Record != "" {
		if s.recorder, err = script.Record(config.Record); err != nil {
			return nil, asUsageError(err)
		}
	}
	s.desk = request.NewDesk(request.Config{
		Log: s.log, Attended: config.Attended, Timeout: config.ApprovalTimeout, Pause: config.PauseForApproval, OnWait: s.onWait,
	})
	if err := s.equip(); err != nil {
		return nil, asUsageError(err)
	}
	if _, err := s.findAgent(config.Agent); err != nil {
		return nil, asUsageError(err)
	}
	if _, err := s.findStyle(s.styleName()); err != nil {
		return nil, asUsageError(err)
	}
	return s, nil
}

// prepare opens all that needs neither a model nor a transcript.
func prepare(ctx context.Context, config Config) (_ *Session, err error) {
	config.StartDir = cmp.Or(config.StartDir, config.Dir)
	s := &Session{config: config, home: env.List(config.Env).BlitzHome(), inbox: inbox.New(), masker: secret.NewMasker(config.Env, config.Secrets)}
	if s.home == "" {
		return nil, streamio.Fail(streamio.UsageError, "neither HOME nor BLITZ_HOME is set; set BLITZ_HOME to a folder for Blitz's settings and state")
	}
	if s.givenPlugins, err = plugin.NewStore(config.Env).Borrow(ctx, config.PluginDirs); err != nil {
		return nil, asUsageError(err)
	}
	if s.place, err = s.openPlace(config.Dir); err != nil {
		s.givenPlugins.Discard()
		return nil, asUsageError(err)
	}
	s.openLimits(ctx)
	if s.place.settings.Audit.Enabled {
		s.audit = audit.New(s.home, s.masker, stale.Days(s.place.settings.Audit.MaxAgeDays))
	}
	s.events.masker, s.asides.wake, s.close = s.masker, make(chan struct{}, 1), sync.OnceFunc(s.release)
	s.ctx, s.events.stop = context.WithCancelCause(s.ctx)
	if err := s.goal.Set(s.masker.Mask(config.Goal), true); err != nil {
		s.Close()
		return nil, asUsageError(err)
	}
	if config.JSONSchema != "" {
		if s.schema, err = compileWithin(s.ctx, "--json-schema", s.loadSchema); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// asUsageError gives a status to an error of start-up that has none.
func asUsageError(err error) error {
	if _, has := errors.AsType[*streamio.Failure](err); has || err == nil {
		return err
	}
	return &streamio.Failure{Status: streamio.UsageError, Err: err}
}

// ID is the session's id, for Config.Resume.
func (s *Session) ID() string { return s.log.Identity().ID }

// Dir is the workspace. Ask before [Session.Run], since a command can change it.
func (s *Session) Dir() string { return s.place.dir }

// Model is the model's full name. Ask before [Session.Run] too.
func (s *Session) Model() string { return s.models.main.Name }

// TranscriptPath is the stored session's file, or "" if it is not stored.
func (s *Session) TranscriptPath() string { return s.log.Path() }

// Timeout is the run's time limit, from the configuration or the settings.
func (s *Session) Timeout() time.Duration { return s.config.Timeout }

// Close ends the session's processes and frees it for another run.
// [Session.Run] calls it.
func (s *Session) Close() { s.close() }

// release ignores errors: all that matters was written, and checked, before.
func (s *Session) release() {
	defer s.clock.Stop() // It ends the run's context, which would hurry the hooks.
	s.place.close()
	s.givenPlugins.Discard()
	if s.log != nil {
		_ = s.log.Close()
	}
	if s.audit != nil {
		_ = s.audit.Close()
	}
	if s.recorder != nil {
		_ = s.recorder.Close()
	}
}
