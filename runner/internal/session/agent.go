package session

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/ext/check"
	"github.com/blitz-runner/blitz/runner/internal/briefing"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/models"
	"github.com/blitz-runner/blitz/runner/kit/scope"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/runner/model/script"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// A conversation is what an agent keeps from one turn to the next.
type conversation struct {
	briefing briefing.Briefing
	// steps and tools are as the agent was last equipped. Light commands read them.
	steps atomic.Pointer[loop.Agent]
	tools atomic.Pointer[gate.Toolbox]

	// recorder, if set, saves the replies of every agent of the session.
	recorder *script.Recorder
	// filesFresh spares the first prompt a second look at the hand-written files.
	filesFresh bool
}

// An agent is a model at work in one turn: the session's own, or a sub-agent.
// Both are put together by [agent.assemble], [agent.equip] and [agent.enterEpoch].
type agent struct {
	loop.Turn
	session *Session
	// parent is nil for the main agent.
	parent       *agent
	profile      atomic.Pointer[ext.Profile]
	workspace    *workspace.Workspace
	log          *transcript.Log
	conversation *conversation
	// model returns the one that it is to use now.
	model func() models.Choice
	// checks are the features', and narrowings those of the lists of allowed tools.
	checks     check.Checks
	narrowings check.Checks
	// bounds describes a sub-agent's own list of tools.
	bounds string
	scope  scope.Scope
}

func (s *Session) newMainAgent(budget *limits.Budget) *agent {
	a := &agent{session: s, workspace: s.Workspace, log: s.Log, conversation: &s.conversation, model: s.Models.Current}
	a.profile.Store(&ext.Profile{Name: ext.DefaultAgent, Source: ext.BuiltIn})
	a.Account = s.newAccount(budget, s.emit)
	a.assemble(s.Workspace.Policy)
	return a
}

// idleAgent returns the main agent as the next turn would have it.
func (s *Session) idleAgent() (*agent, error) {
	a := s.newMainAgent(s.Limits.forPrompt(streamio.Limits{}))
	return a, a.equip()
}

// assemble gives an agent its gate, its checks and what it hears between steps.
func (a *agent) assemble(policy *permission.Policy) {
	s := a.session
	a.Gate = &gate.Gate{
		Policy:       policy,
		Approver:     s.Seam.Requests,
		Masker:       a.workspace.Masker,
		Log:          a.log,
		Emit:         a.Account.Emit,
		Audit:        a.audit,
		Keep:         a.keepApproval,
		BeforeChange: a.workspace.AroundChange,
		Transient:    a.parent != nil,
		Diffs:        s.Options.Details,
		Interceptor:  s.adk.Interceptor(),
	}
	a.Gate.GoOnUnapproved = s.Options.GoOnUnapproved
	a.ADK = &s.adk
	a.checks = s.Features.Checks(a)
	a.narrow(a.narrowings)
	a.Checks = a.checks
	a.Censor = s.Features.Censor(a)
	a.Guidance = a.guidance
	a.Incoming = a.news
	a.NearCap = a.Account.Budget.NearCap
	a.More = func(ctx context.Context) (bool, error) {
		return s.Features.Await(ctx, a, ext.Wait{Arrived: func() bool { return false }})
	}
}

// narrow sets the lists of allowed tools, which are looked at before any feature's check.
func (a *agent) narrow(narrowings check.Checks) {
	a.narrowings = narrowings
	a.Gate.Checks = slices.Concat(narrowings, a.checks)
}

// equip gives an agent the tools for its present model and profile.
func (a *agent) equip() error {
	s := a.session
	tools := slices.DeleteFunc(s.Features.Tools(a), func(t tool.Tool) bool { return slices.Contains(s.terms.HiddenTools, t.Name) })
	toolbox, err := gate.NewToolbox(tools)
	if err != nil {
		return err
	}
	a.Name = a.Profile().Name
	a.ModelName = a.model().Name
	a.Gate.Tools = toolbox
	a.conversation.tools.Store(toolbox)

	// What was learnt of the conversation's size holds only for one model.
	meter := a.model().Meter
	a.Agent = a.conversation.steps.Load()
	if a.Agent == nil || a.Agent.Meter != meter {
		a.Agent = &loop.Agent{Log: a.log, Meter: meter}
		a.conversation.steps.Store(a.Agent)
	}
	a.Agent.CompactAt = a.workspace.Settings.Compaction.Threshold
	a.Agent.CompactByPrice = a.workspace.Settings.Compaction.ByPrice
	a.Agent.OnShortened = a.enterEpoch // An agent that lacks the tool to read back what went gets it now.
	a.Agent.Request.Tools = toolbox.Specs
	a.Agent.Request.Effort = s.Models.Effort()
	a.Agent.Request.CacheKey = path.Join(cmp.Or(s.Options.Models.CacheKey, s.Seam.ID()), a.log.CallID())
	if a.parent == nil {
		a.Agent.PartialText = s.Options.PartialText
		a.Agent.Thoughts = s.Options.Details
		a.Agent.Request.ThoughtSummaries = s.Options.Details && s.Options.ThoughtSummaries
		a.Agent.OnCompact = a.aroundCompaction
	}
	return nil
}

func (a *agent) aroundCompaction(ctx context.Context, trigger string) (done func() error) {
	_ = a.session.Features.Publish(ctx, ext.Compacting{Trigger: trigger})
	return func() error { return a.session.Features.Publish(ctx, ext.Compacted{Trigger: trigger}) }
}

func (a *agent) audit(entry audit.Entry) error {
	s := a.session
	entry.SessionID = s.Seam.ID()
	entry.Turn = s.Seam.Turn().Number
	if a.parent != nil {
		entry.Agent = a.Profile().Name
	}
	return s.Workspace.Audit(entry)
}

func (a *agent) keepApproval(decision streamio.Decision, rules []string) error {
	if decision == streamio.Always {
		return a.session.Workspace.Settings.SaveApproval(rules...)
	}
	return a.session.Log.Append(transcript.Entry{Grant: rules})
}

// screenPrompt puts a prompt to the checks, and adds their advice to its message.
func (a *agent) screenPrompt(ctx context.Context, text string, message *model.Message) error {
	var advice []string
	for _, c := range a.checks.At(check.Prompt) {
		verdict, err := c.Decide(ctx, check.Subject{Text: text})
		if err != nil {
			return err
		}
		if verdict.Denies() {
			return streamio.Fail(streamio.Blocked, "%s", verdict.Reason)
		}
		if verdict.Advice != "" {
			advice = append(advice, verdict.Advice)
		}
	}
	if len(advice) > 0 {
		addNote(message, strings.Join(advice, "\n\n"))
	}
	return nil
}

// The methods below implement [ext.Agent].

func (a *agent) Profile() *ext.Profile           { return a.profile.Load() }
func (a *agent) Workspace() *workspace.Workspace { return a.workspace }
func (a *agent) Log() *transcript.Log            { return a.log }
func (a *agent) Model() *provider.Model          { return a.model().Model }
func (a *agent) Policy() *permission.Policy      { return a.Gate.Policy }
func (a *agent) Scope() *scope.Scope             { return &a.scope }

func (a *agent) Depth() int {
	if a.parent == nil {
		return 0
	}
	return a.parent.Depth() + 1
}

func (a *agent) Parent() ext.Agent {
	if a.parent == nil {
		return nil
	}
	return a.parent
}

func (a *agent) Notice(code, text string) { a.Account.Emit(&streamio.Notice{Code: code, Text: text}) }
