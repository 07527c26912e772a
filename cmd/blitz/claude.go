package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

const claudeHelp = `Usage: blitz claude [flags] [prompt]    or    blitz-claude [flags] [prompt]

This is Blitz, taking the headless flags of Claude Code and speaking its lines.

  Lines        -p, --input-format, --output-format, --include-partial-messages, --replay-user-messages
  Approvals    --permission-prompt-tool stdio, --permission-prompts, --permission-mode, --dangerously-skip-permissions
  Tools        --tools, --allowedTools, --disallowedTools, --mcp-config, --strict-mcp-config, --add-dir
  Model        --model, --fallback-model, --effort, --max-turns, --max-budget-usd, --json-schema, --thinking-display
  Sessions     --resume, --continue, --fork-session, --session-id, --name, --no-session-persistence, --worktree,
               --resume-session-at, --resume-drops-turn
  Prompt       --system-prompt[-file], --append-system-prompt[-file], --agent, --agents, --disable-slash-commands
  Settings     --settings, --managed-settings, --setting-sources, --project-config-root, --plugin-dir, --bare
  Blitz's own  --timeout, --setup, --verify, --protect, --goal, --patch, --junit, --price-as, --record, --style, --approval-timeout,
               --allow, --deny, --allow-network, --allow-host, --pass-env, --expose, --trust-project
  Ignored      --thinking, --max-thinking-tokens, --task-budget, --betas, --include-hook-events, --debug and the like

docs/claude-code.md lists what differs.
`

// claudeCmd is exec in Claude Code's dialect, whose flags are translated before
// they are parsed.
type claudeCmd struct {
	execCmd `embed:""`

	launch *claude.Launch
	conn   *claude.Conn
	out    *output
	ctx    context.Context
}

func runClaude(p *process, args []string) error {
	// Pipelines set up plugins with these two, and Claude Code asks nothing either.
	switch {
	case len(args) > 2 && args[0] == "plugin" && args[1] == "install":
		return dispatch(p, append(args, "--yes"))
	case len(args) > 2 && slices.Equal(args[:3], []string{"plugin", "marketplace", "add"}):
		return dispatch(p, args)
	}
	launch, err := claude.ParseFlags(args)
	switch {
	case launch.Help:
		_, err := fmt.Fprint(p.stdout, claudeHelp)
		return err
	case launch.Version:
		_, err := fmt.Fprintln(p.stdout, p.version, "(Blitz)")
		return err
	}
	c := &claudeCmd{launch: launch}
	c.spelling = option.Spelling{
		Run:    map[string]string{"max-cost-usd": "--max-budget-usd"},
		Prompt: map[string]string{"max-turns": "--max-turns"},
	}
	c.ctx, c.out = openOutput(p.ctx, p, "text")
	c.conn = claude.NewConn(launch, p.stdin, c.out.stdout)
	if err == nil {
		err = c.parseAndRun(p)
	}
	if _, reported := errors.AsType[exitStatus](err); reported || err == nil {
		return err
	}
	c.warn(err.Error())
	if c.launch.WritesLines() {
		c.conn.Fail(p.ctx, err)
	}
	return c.out.finish(streamio.NewResult(err).ExitCode)
}

func (c *claudeCmd) warn(text string) {
	fmt.Fprintln(unbatched{c.out.stderr}, "blitz:", inert(text))
}

func (c *claudeCmd) parseAndRun(p *process) error {
	// The deadline covers waiting for stdin too.
	ctx, clock := limits.WithTimeout(c.ctx, time.Duration(c.launch.Timeout), "raise --timeout")
	defer clock.Stop()
	c.ctx = ctx
	if err := c.conn.Greet(ctx); err != nil {
		return err
	}
	return parseAndRun(p, append([]string{"claude"}, c.launch.Arguments()...), subcommand{name: "claude", grammar: c})
}

func (c *claudeCmd) Run(p *process) error { return c.withReport(p, c.typed().Name, c.run) }

func (c *claudeCmd) run(p *process) error {
	format, err := c.format()
	if err != nil {
		return err
	}
	run, err := c.config(p, format)
	if err != nil {
		return err
	}
	for _, add := range []func(*process, *runner.Config) error{c.addSettings, c.addPrompts, c.addServers, c.addRules, c.addHooks} {
		if err := add(p, &run); err != nil {
			return err
		}
	}
	for _, warning := range c.launch.Warnings {
		c.warn(warning)
	}
	var prompt *streamio.User
	if !c.launch.Streams {
		if prompt, err = c.readPrompt(c.ctx, p); err != nil {
			return err
		}
	}
	if err := c.addSession(p, &run, prompt); err != nil {
		return err
	}
	session, leave, err := c.openSession(c.ctx, run, p.stderr)
	if err != nil {
		return err
	}
	defer leave()
	if timeout := session.Timeout(); timeout > 0 { // It may come from the settings.
		c.out.giveUpAfter(timeout)
	}
	c.conn.TranscriptPath = session.TranscriptPath()
	c.conn.Attach(session, prompt)
	return c.out.finish(c.conn.ExitCode(session.Run(c.collectResults(c.sink(prompt)))))
}

// sink writes text as exec does. Notices that no line carries go to stderr.
func (c *claudeCmd) sink(prompt *streamio.User) streamio.Sink {
	switch {
	case !c.launch.WritesLines() && !claude.IsLocalCommand(prompt):
		return c.out.sink
	case c.launch.Format == "stream-json":
		return c.conn
	}
	return streamio.SinkFunc(func(event streamio.Event) error {
		if notice, isNotice := event.(*streamio.Notice); isNotice {
			c.warn(notice.Text)
		}
		return c.conn.Send(event)
	})
}

// addPrompts sets the session, the instructions and the agents.
func (c *claudeCmd) addPrompts(p *process, run *runner.Config) error {
	l := c.launch
	run.SessionID = l.SessionID
	run.SystemPrompt = l.SystemPrompt
	run.Attended = l.Asks
	run.GoOnUnapproved = true
	run.AwaitPrompt = l.Streams
	if run.Resume == "" && !run.Continue {
		run.Name = cmp.Or(run.Name, l.Title)
	}
	if l.PlanInstructions != "" {
		run.AppendSystemPrompt += "\n\nIn plan mode, work as follows.\n" + l.PlanInstructions
	}
	if l.Settings.Language != "" {
		run.AppendSystemPrompt += fmt.Sprintf("\n\nAnswer in this language: %.40q.", l.Settings.Language)
	}
	if l.SystemPromptFile != "" {
		text, err := p.readTextFile("--system-prompt-file", l.SystemPromptFile)
		run.SystemPrompt = text
		if err != nil {
			return err
		}
	}
	if l.Agents == "" {
		return nil
	}
	text, err := p.jsonOrFile("--agents", l.Agents)
	if err != nil {
		return err
	}
	agents, err := l.ReadAgents(text)
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		a := agents[name]
		run.Agents = append(run.Agents, subagent.Definition{
			Name: name, Description: a.Description, Prompt: a.Prompt, Model: a.Model, Mode: a.PermissionMode,
			Tools: a.Tools, DisallowedTools: a.DisallowedTools, MaxTurns: a.MaxTurns, Background: a.Background,
		})
	}
	return err
}

// addRules sets what the agent may do.
func (c *claudeCmd) addRules(_ *process, run *runner.Config) error {
	l := c.launch
	lists := append(slices.Clip(l.Settings.Rules),
		claude.Rule{Outcome: "allow", Text: strings.Join(l.Allow, ","), Source: "the client"},
		claude.Rule{Outcome: "deny", Text: strings.Join(l.Deny, ","), Source: "the client"})
	var denied []string
	for _, list := range lists {
		outcome := permission.Outcome(list.Outcome)
		for _, rule := range permission.Split(list.Text) {
			if outcome == permission.Deny {
				denied = append(denied, rule)
			}
			run.Rules = append(run.Rules, permission.Entry{Outcome: outcome, Text: claude.OwnRule(rule), Source: list.Source, Foreign: true})
		}
	}
	run.Offer = l.Offers(denied)
	run.RefusedCommands = vocabulary.Commands()
	run.OnlySkills = l.Skills
	if l.NoSkills {
		run.OnlySkills = []string{}
	}
	run.ToolAliases = map[string]runner.ToolAlias{}
	for name, alias := range l.Aliases(run.Dir) {
		run.ToolAliases[name] = runner.ToolAlias(alias)
	}
	return nil
}

// addServers connects the MCP servers that live inside the client, and adds those of
// the project that the user's settings approve.
func (c *claudeCmd) addServers(_ *process, run *runner.Config) error {
	l := c.launch
	run.OptionalMCP = true
	run.MCPChoice = runner.MCPChoice{All: l.Settings.AllServers, Enabled: l.Settings.Servers, Disabled: l.Settings.DisabledServers}
	if l.Streams {
		run.Elicit = c.conn.Elicit
	}
	run.StrictMCP = run.StrictMCP || l.Bare
	for i, server := range run.MCPServers {
		for _, rule := range server.Rules {
			if rule.Outcome == permission.Allow { // The session adds the others, whoever defines the server.
				run.Rules = append(run.Rules, rule)
			}
		}
		if server.Type != "sdk" {
			continue
		}
		if !l.Streams {
			return usageError("the MCP server %q lives in the client, which takes --input-format stream-json", server.Name)
		}
		run.MCPServers[i].Transport = mcp.Relay(func(ctx context.Context, message []byte) ([]byte, error) {
			return c.conn.CallServer(ctx, server.Name, message)
		})
	}
	return nil
}

// addHooks adds those of the user's and the client's settings, and the client's functions.
func (c *claudeCmd) addHooks(_ *process, run *runner.Config) error {
	l := c.launch
	for _, layer := range l.Settings.Hooks {
		if l.Settings.NoHooks && layer.Origin != claude.Managed && layer.Origin != claude.Machine || l.Bare && layer.Origin == claude.User {
			continue
		}
		found, err := foreign.ReadHooks(layer.Name, layer.Text)
		if err != nil {
			return usageError("%w", err)
		}
		run.Hooks = append(run.Hooks, found.Hooks...)
		l.Warnings = append(l.Warnings, found.LeftOut...)
	}
	for _, given := range l.Hooks {
		if given.NeverCalled() {
			l.Warn("the %s hook will not be called: Blitz has no such event", given.Event)
		}
		events, matcher := given.Moments()
		settings := config.Hook{Match: matcher, Timeout: streamio.Duration(given.Timeout), FailClosed: given.FailClosed, Source: "the client"}
		for _, event := range events {
			h, err := foreign.Callback(event, settings, func(ctx context.Context, callID string, input []byte) ([]byte, bool, error) {
				return c.conn.CallHook(ctx, given, callID, input)
			})
			if err != nil {
				return usageError("the %.60s hook cannot be honoured: %w", given.Event, err)
			}
			run.Hooks = append(run.Hooks, h)
		}
	}
	return nil
}
