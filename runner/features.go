package runner

import (
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/alias"
	"github.com/blitz-runner/blitz/runner/feature/auto"
	"github.com/blitz-runner/blitz/runner/feature/browser"
	"github.com/blitz-runner/blitz/runner/feature/dialog"
	"github.com/blitz-runner/blitz/runner/feature/driver"
	"github.com/blitz-runner/blitz/runner/feature/filehook"
	"github.com/blitz-runner/blitz/runner/feature/goal"
	"github.com/blitz-runner/blitz/runner/feature/guard"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/instructions"
	"github.com/blitz-runner/blitz/runner/feature/ladder"
	"github.com/blitz-runner/blitz/runner/feature/lsp"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/feature/notebook"
	"github.com/blitz-runner/blitz/runner/feature/notes"
	"github.com/blitz-runner/blitz/runner/feature/plugin"
	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
	"github.com/blitz-runner/blitz/runner/feature/progress"
	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/feature/recall"
	"github.com/blitz-runner/blitz/runner/feature/repeat"
	"github.com/blitz-runner/blitz/runner/feature/situation"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/feature/telemetry"
	"github.com/blitz-runner/blitz/runner/feature/verify"
	"github.com/blitz-runner/blitz/runner/feature/web"
	"github.com/blitz-runner/blitz/runner/feature/workflow"
	"github.com/blitz-runner/blitz/runner/internal/tools"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// A featureList is the features of one run.
type featureList struct {
	all     []ext.Feature
	plugins *plugin.Plugins
}

// features lists them in order. That is the order of their tools, their notes and
// their checks, and a feature can use only those above it.
func (c Config) features() featureList {
	plugins := plugin.NewPlugins(c.PluginDirs, c.ClaudePlugins)
	commands := &prompts.Commands{NoApprovals: c.OnlyTighterModes, NoShell: !c.hasOwnShell(), OnlySkills: c.OnlySkills, Refused: c.RefusedCommands}
	guidance := instructions.NewGuidance(c.Style)
	return featureList{plugins: plugins, all: []ext.Feature{
		plugins.Feature(),
		tools.Files(),
		tools.Shell(),
		lsp.Feature(plugins.Languages),
		notebook.Feature(),
		web.Feature(),
		browser.Feature(),
		progress.Feature(),
		recall.Feature(c.Offer != nil),
		notes.Feature(c.NoNotes),
		commands.Feature(),
		guidance.Feature(),
		subagent.Feature(c.Agents, c.AgentsChooseModels),
		workflow.Feature(commands.Latest),
		situation.Feature(c.terms()),
		dialog.Feature(),
		tools.Given(tools.UnknownUnlessDescribed(c.Tools...)),
		driver.Feature(),
		auto.Feature(),
		verify.Feature(c.VerifyOnlyChanges),
		guard.Feature(guidance.Latest),
		hook.Feature(hook.Options{OfPlugins: plugins.Hooks, ReadForeign: foreign.ReadProjectHooks, Given: c.Hooks, NoForeign: c.NoForeignHooks}),
		filehook.Feature(plugins.Place, c.NoForeignHooks),
		goal.Feature(c.Goal),
		mcp.Feature(mcp.Options{
			OfPlugins: plugins.Servers, Given: c.MCPServers, Strict: c.StrictMCP, Choice: c.MCPChoice,
			Relay: c.MCPRelay, Optional: c.OptionalMCP, Elicit: c.Elicit,
		}),
		alias.Feature(c.ToolAliases),
		ladder.Feature(),
		repeat.Feature(),
		telemetry.Feature(),
	}}
}

// ToolNames lists the built-in tools, whether or not a given run offers them.
func ToolNames() []string { return ext.ToolNames(Config{}.features().all) }

// hiddenTools are the built-in tools that Offer leaves out. Those that reach MCP
// servers come and go with the servers, and an agent can always give up, and
// read back what was dropped.
func (c Config) hiddenTools() []string {
	if c.Offer == nil {
		return nil
	}
	return slices.DeleteFunc(ToolNames(), func(name string) bool {
		return strings.Contains(name, "_mcp_") || name == progress.GiveUpTool || name == transcript.RecallTool || c.Offer(name)
	})
}

// hasOwnShell reports whether the agent's commands are run here, by the built-in tool.
func (c Config) hasOwnShell() bool {
	const name = "run_shell_command"
	_, aliased := c.ToolAliases[name]
	return !aliased && (c.Offer == nil || c.Offer(name))
}
