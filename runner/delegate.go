package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/feature/browser"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/instructions"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/internal/tools/dialog"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/audit"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// maxDepth is how many levels of sub-agents there can be.
const maxDepth = 3

const subagentPrompt = "Another agent has handed you a task. It sees only your final answer, so put all that it needs there. You cannot ask it anything."

// A worker is an agent at work in a turn: the session's own, or a sub-agent.
type worker struct {
	loop.Turn
	s     *Session
	place *place
	depth int
	tasks *subagent.Tasks
	// browser is a sub-agent's own.
	browser browser.Browser
}

// delegate prepares a sub-agent. It has its parent's budget, deadline, rules and
// narrowings, and its file can only add to them.
func (w *worker) delegate(ctx context.Context, job subagent.Job) (subagent.Work, error) {
	s, agent, callID := w.s, job.Agent, tool.ScopeOf(ctx).CallID
	if job.Isolated && w.Gate.Policy.Mode() == permission.Plan {
		return subagent.Work{}, errors.New("plan mode makes no worktree; leave out isolation")
	}
	own, err := newNarrowing(w.place.policy, &transcript.Overrides{From: agent.Source, Tools: agent.Tools, Disallowed: agent.DisallowedTools})
	if err != nil {
		return subagent.Work{}, err
	}
	child := &worker{s: s, place: w.place, depth: w.depth + 1}
	child.tasks = subagent.NewTasks(child.delegate)
	emit := func(event streamio.Event) {
		event.Head().Agent, event.Head().ParentID = agent.Name, callID
		s.emit(event)
	}
	account := *w.Account
	account.Emit, account.Budget = emit, limits.New(w.Account.Budget, limits.Caps{Steps: agent.MaxTurns, StepsRemedy: "raise max_turns in " + agent.Source})
	child.Account, child.NearCap = &account, account.Budget.NearCap
	child.Agent = &loop.Agent{Log: transcript.Unrecorded(callID), Meter: w.meterOf(agent), CompactAt: w.Agent.CompactAt}
	child.Agent.Request = model.Request{Effort: w.Agent.Request.Effort, CacheKey: s.ID() + "/" + callID}

	parent, inherited := w.Gate, *w.Gate
	child.Gate = &inherited
	inherited.Log, inherited.Emit, inherited.Fleeting = child.Agent.Log, emit, true
	inherited.Audit = func(entry audit.Entry) error {
		entry.Agent = cmp.Or(entry.Agent, agent.Name)
		return parent.Audit(entry)
	}
	inherited.Screens = slices.DeleteFunc(slices.Clone(parent.Screens), func(screen gate.Screen) bool {
		_, narrows := screen.(*narrowing)
		return !narrows
	})
	inherited.Screens = append(append(inherited.Screens, own), s.guidanceScreens()...)

	return subagent.Work{
		CostUSD: func() *float64 { return account.Budget.Totals().CostUSD() },
		Run: func(ctx context.Context) subagent.Report {
			hooks := s.place.hooks.Set
			hooks.Observe(hook.Event{Name: hook.SubagentStart, Agent: agent.Name, Kind: agent.Name, Prompt: job.Prompt})
			err := child.serve(ctx, job, parent.Policy, own)
			hooks.Observe(hook.Event{Name: hook.SubagentStop, Agent: agent.Name, Kind: agent.Name, Result: child.Answer})
			return subagent.Report{Answer: child.Answer, Denials: child.Denials, Err: w.inherit(ctx, err)}
		},
	}, nil
}

// meterOf returns the meter of an agent's own model, or else its parent's.
func (w *worker) meterOf(agent *subagent.Definition) *meter.Meter {
	if agent.Model == "" {
		return w.Agent.Meter
	}
	_, chosen, err := w.s.modelFromFile(agent.Model, agent.Trusted)
	if err == nil {
		own := meter.New(chosen, nil)
		if err = own.Check(w.Account.Budget); err == nil {
			return own
		}
	}
	w.s.notice("setting_ignored", fmt.Sprintf("%s: model %s is ignored: %v", agent.Source, agent.Model, err))
	return w.Agent.Meter
}

// inherit keeps the status of what must end the parent's turn too. Any other
// failure is the task's own, and the parent only hears of it.
func (w *worker) inherit(ctx context.Context, err error) error {
	failure, has := errors.AsType[*streamio.Failure](err)
	if !has || ctx.Err() != nil || w.Account.Budget.RanOut(err) || failure.Status == streamio.NeedsApproval || failure.Status == streamio.Failed {
		return err
	}
	return fmt.Errorf("the agent ended as %s: %s", failure.Status, err.Error())
}

// serve runs a sub-agent's job to its end.
func (w *worker) serve(ctx context.Context, job subagent.Job, parent *permission.Policy, own *narrowing) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	s, agent := w.s, job.Agent
	if job.Isolated {
		var leave func() error
		if leave, err = w.isolate(ctx, agent.Name); err != nil {
			return err
		}
		defer func() { err = cmp.Or(leave(), err) }()
	}
	defer w.browser.Close()
	defer w.closeTasks()
	mode, _ := permission.ParseMode(agent.Mode)
	if agent.Mode == "" {
		mode = ""
	}
	w.Gate.Policy = w.place.policy.Under(parent, mode)
	if err := w.equip(agent, own); err != nil {
		return err
	}

	watch := s.guard(&w.Turn, agent.Name)
	told, err := watch.Prompt(ctx, agent.Name, job.Prompt)
	if err != nil {
		return err
	}
	prompt := model.UserText(job.Prompt)
	if told != "" {
		prompt = model.UserText(job.Prompt + "\n\n" + model.Note(told).Text())
	}
	if err := w.Agent.Log.Append(transcript.Entry{Turn: &transcript.Prompt{Message: prompt}}); err != nil {
		return err
	}
	w.Checks = watch.Checks(agent.Name)
	w.More = func(ctx context.Context) (bool, error) { return w.tasks.Await(ctx, nil, func() bool { return false }) }
	w.Guidance = w.lateGuidance(&instructions.Briefing{})
	w.Incoming = func(context.Context) []*model.Message {
		w.meetNotebooks()
		return w.tasks.News(w.s.masker.Mask)
	}
	return w.Run(subagent.WithTasks(ctx, w.tasks))
}

// equip gives a sub-agent its tools and instructions. It has none of the tools
// that speak to the user or outlast the turn.
func (w *worker) equip(agent *subagent.Definition, own *narrowing) (err error) {
	s := w.s
	tools := slices.Concat(s.workTools(w.place, &w.browser, w.Agent.Log), s.config.Tools, s.driverTools, s.place.mcp.Tools(agent.Name))
	tools = append(tools, dialog.GiveUp())
	if w.place == s.place { // Scripts would run outside a worktree.
		tools = append(tools, s.skillTools()...)
	}
	if w.depth < maxDepth {
		tools = append(tools, subagent.Tools(s.place.agents)...)
	}
	if w.Gate.Tools, err = gate.NewToolbox(s.offered(tools)); err != nil {
		return err
	}
	parts := []string{basePrompt, subagentPrompt, agent.Prompt, s.config.AppendSystemPrompt, own.describe()}
	if w.Gate.Policy.Mode() == permission.Plan {
		parts = append(parts, "You may read, but change nothing.")
	}
	fixed := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n") + s.place.mcp.Instructions(agent.Name)
	w.Agent.Request.Tools = w.Gate.Tools.Specs
	w.Agent.Request.System = s.masker.Mask(fixed + instructions.Render(s.guidance()) + "\n\n" + s.snapshot(w.place))
	return nil
}
