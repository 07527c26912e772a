// Package runner runs a Blitz session inside a Go program.
//
// [Open] a session, [Session.Send] it inputs, and call [Session.Run] or range
// over [Session.Events]. These are the inputs and events of the JSON lines, so
// a program can do exactly what a pipe can. A session never touches the
// process's working directory, environment or signals: many can share one.
package runner

import (
	"context"
	"io/fs"
	"time"

	"google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/plugin"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// Config describes one run. Only Dir and Env are required; what is left empty
// comes from the settings and then from the defaults.
//
// A field with tags is an option, and this is its one declaration: the flags, the
// Action's inputs and the keys of workers and tasks are made from it, in this order.
// Package runner/kit/option describes the tags.
type Config struct {
	// PatchFile, if set, receives the session's changes as a patch.
	PatchFile string `flag:"patch" commands:"exec" form:"path" group:"Input and output" placeholder:"FILE" help:"Write the session's changes as a patch for git apply."`

	// JSONSchema is a schema, or the path of one, that each answer must meet.
	JSONSchema string `flag:"json-schema" input:"json-schema" worker:"json_schema" task:"json_schema" commands:"exec batch" form:"schema" filled:"true" group:"What counts as success" placeholder:"FILE|JSON" help:"The answer must be JSON that meets this schema." batch:"The schema of tasks that have none of their own."`
	// Setup are commands that run before the first turn: in the sandbox, with the
	// network and without keys.
	Setup []string `flag:"setup" input:"setup" worker:"setup" task:"setup" commands:"exec batch" only:"work" form:"commands" filled:"true" group:"Workspace" placeholder:"COMMAND" help:"Run this first, in the sandbox, with the network and without keys. Repeatable." batch:"Run this before every task, with the network, and before its own setup. Repeatable."`
	// Verify are commands that must exit 0 for a turn to succeed.
	Verify []string `flag:"verify" input:"verify" worker:"verify" task:"verify" commands:"exec batch" only:"work" form:"commands" filled:"true" group:"What counts as success" placeholder:"COMMAND" help:"This must exit 0; if not, the agent gets its output and tries again. Repeatable." batch:"A check for every task, before its own. Repeatable."`
	// Protect are globs of files that Verify always sees as they were before the turn.
	Protect []string `flag:"protect" input:"protect" worker:"protect" task:"protect" commands:"exec batch" only:"work" form:"globs" example:"tests/**" filled:"true" group:"What counts as success" placeholder:"GLOB" help:"The checks always see these files as they were before the turn. Repeatable." batch:"The checks always see these files as they were. Repeatable."`
	// Goal is a condition that a judge must find met for a turn to succeed.
	Goal string `flag:"goal" input:"goal" worker:"goal" task:"goal" commands:"exec" only:"work" filled:"true" group:"What counts as success" placeholder:"CONDITION" help:"A judge must find this met; until then the agent is sent back, 10 times at most."`

	Model string `flag:"model" setting:"model" input:"model" worker:"model" task:"model" form:"model" group:"Model" short:"m" placeholder:"PROVIDER/MODEL" help:"The model. Default: BLITZ_MODEL, the settings, or the first provider whose key is set."`

	FallbackModel string `flag:"fallback-model" setting:"fallback_model" input:"fallback-model" worker:"fallback_model" task:"fallback_model" form:"model" project:"trust" check:"model" group:"Model" placeholder:"MODEL" help:"Use this model when the first is unavailable, or its filters refuse."`
	// EscalateTo are the models that take over, one after another, when a turn fails.
	EscalateTo []string `flag:"escalate-to" input:"escalate-to" worker:"escalate_to" task:"escalate_to" commands:"exec batch" only:"work" form:"words" filled:"true" group:"Model" placeholder:"MODEL" help:"If the turn fails, this model starts over, within the same cap. Repeatable." batch:"If a task fails, this model starts over, within the task's cap. Repeatable."`

	Effort string `flag:"effort" setting:"effort" input:"effort" group:"Model" placeholder:"LEVEL" choices:"low,medium,high,xhigh,max" help:"How hard the model reasons: low, medium, high, xhigh or max."`

	ServiceTier string `flag:"service-tier" setting:"service_tier" input:"service-tier" worker:"service_tier" task:"service_tier" project:"trust" oneof:"flex standard" group:"Model" placeholder:"TIER" choices:"flex,standard" help:"flex is slower and half price, at OpenAI and Gemini. Default: standard; flex for batches and workers."`

	PriceAs string `flag:"price-as" input:"price-as" group:"Model" placeholder:"MODEL" help:"Price a gateway's alias like this known model."`
	// Record is a file that the model's replies are saved to, as a script.
	Record string `flag:"record" commands:"exec init review" form:"path" group:"Model" placeholder:"FILE" help:"Save the model's replies as a script, for --model script/FILE."`

	// Agent names the agent that the session runs as.
	Agent string `flag:"agent" worker:"agent" group:"Instructions" placeholder:"NAME" help:"Run as this agent: explorer, planner, reviewer or one of your own."`
	// AppendSystemPrompt is added to the agent's instructions.
	AppendSystemPrompt string `flag:"append-system-prompt" input:"instructions" group:"Instructions" placeholder:"TEXT" help:"Add to the agent's instructions."`
	// Style names how the agent writes its answers.
	Style string `flag:"style" setting:"ui.style" group:"Instructions" placeholder:"NAME" help:"How the agent writes: concise, explanatory or a style of your own."`
	// PluginDirs are the absolute paths of plugins that this run loads, whether
	// or not they are installed.
	PluginDirs []string `flag:"plugin-dir" form:"path" group:"Instructions" placeholder:"DIR" help:"Load this plugin for the run, without installing it. Repeatable."`

	// MaxCostUSD, Timeout and MaxTurns cap the whole run. Zero keeps the default.
	MaxCostUSD float64 `flag:"max-cost-usd" setting:"limits.max_cost_usd" input:"max-cost-usd" worker:"limits.max_cost_usd" task:"limits.max_cost_usd" forge:"2" group:"Limits" placeholder:"USD" help:"Never spend more than this in the whole run. Default: $10 a prompt."`

	Timeout time.Duration `flag:"timeout" setting:"limits.timeout" input:"timeout" worker:"limits.timeout" task:"limits.timeout" forge:"20m" group:"Limits" placeholder:"15m" help:"Stop the run after this long. A bare number is seconds."`

	MaxTurns int `flag:"max-turns" setting:"limits.max_turns" input:"max-turns" worker:"limits.max_turns" task:"limits.max_turns" group:"Limits" placeholder:"N" help:"Stop the run after this many model calls. Default: 500 a prompt."`

	PermissionMode string `flag:"permission-mode" setting:"permission_mode" worker:"permission_mode" group:"Permissions" placeholder:"MODE" choices:"default,accept-edits,plan,dont-ask,auto,sandboxed,bypass" help:"default, accept-edits, plan, dont-ask, auto, sandboxed or bypass."`

	Allow []string `flag:"allow" setting:"permissions.allow" input:"allow" worker:"permissions.allow" only:"work" form:"rules" group:"Permissions" placeholder:"RULE" help:"Allow calls that match, such as 'shell(go test *)'. Repeatable."`

	Deny []string `flag:"deny" setting:"permissions.deny" input:"deny" worker:"permissions.deny" form:"rules" group:"Permissions" placeholder:"RULE" help:"Refuse calls that match, in every mode. Repeatable."`
	// TrustProject lets the project's hooks and servers run, and with them its checked-out code.
	TrustProject bool `flag:"trust-project" input:"trust-project" only:"work own" group:"Permissions" help:"Apply the project's settings that run code or loosen rules, for this run."`

	PauseForApproval bool `flag:"pause-for-approval" commands:"exec" group:"Permissions" help:"End the run on an unanswered request, and ask again on --resume."`

	AllowNetwork bool `flag:"allow-network" setting:"sandbox.allow_network" group:"Sandbox" help:"Let commands use the whole network."`

	AllowHosts []string `flag:"allow-host" setting:"sandbox.allow_hosts" input:"allow-hosts" worker:"allow_hosts" only:"own" form:"words" group:"Sandbox" placeholder:"HOST[:PORT]" help:"Let commands reach this host. Repeatable."`

	PassEnv []string `flag:"pass-env" setting:"sandbox.pass_env" input:"pass-env" only:"own" form:"words" group:"Sandbox" placeholder:"NAME" help:"Let commands see this variable; its value stays masked. Repeatable."`
	// Expose opens blocked files, to the file tools too.
	Expose []string `flag:"expose" setting:"sandbox.expose" input:"expose" only:"work own" form:"globs" example:".env" group:"Sandbox" placeholder:"PATH" help:"Open this blocked file; its values stay masked. Repeatable."`

	// AddDirs are further writable roots.
	AddDirs []string `flag:"add-dir" form:"path" group:"Workspace" placeholder:"DIR" help:"Also read and write this folder. Repeatable."`
	// Dir is the workspace, an absolute path.
	Dir string `flag:"dir" task:"dir" commands:"exec init review batch" form:"path" group:"Workspace" short:"d" placeholder:"DIR" help:"Work here. Default: the current folder."`

	// Resume is the id or name of a stored session.
	Resume string `flag:"resume" commands:"exec" filled:"true" xor:"resume" group:"Sessions" placeholder:"ID|NAME" help:"Go on with a stored session."`

	Continue bool `flag:"continue" commands:"exec" xor:"resume" group:"Sessions" help:"Go on with this workspace's latest session."`

	Fork bool `flag:"fork" commands:"exec" group:"Sessions" help:"Go on in a copy, and leave the original as it is."`

	// ResumeAt is the entry of a line that was written with Details.
	ResumeAt int `flag:"resume-at" commands:"exec" group:"Sessions" placeholder:"ENTRY" help:"Go on from this entry of the stored session; --include-details shows entries."`
	// Details asks for prompt, thought and sub_agent lines, for diffs, and for the entries of lines.
	Details bool `flag:"include-details" commands:"exec" group:"Sessions" help:"Also write prompts, thoughts, sub-agents' starts and ends, diffs and entries."`

	// ThoughtSummaries asks the providers that hide reasoning for a summary of it.
	ThoughtSummaries bool `flag:"thought-summaries" commands:"exec" group:"Sessions" help:"Ask Claude and Gemini for their reasoning as text, for --include-details."`

	Name string `flag:"name" commands:"exec" group:"Sessions" placeholder:"NAME" help:"Name the session, for --resume."`
	// Ephemeral keeps the session off the disk.
	Ephemeral bool `flag:"no-session-persistence" commands:"exec batch" group:"Sessions" help:"Do not store the session. The audit log is still written." batch:"Do not store the tasks' sessions."`

	// The rest are set by Go code alone.

	// StartDir is what the paths of a script and of JSONSchema are relative to.
	// It defaults to Dir.
	StartDir string
	// Env is the environment as NAME=value. Keys and BLITZ_HOME are read from
	// it, and commands get it without its credentials.
	Env []string
	// CommandEnv are further variables, as NAME=value, that only commands get.
	CommandEnv []string
	// Secrets are further values to keep out of events, logs and requests.
	Secrets []string
	// Project, if set, is read for the project's settings and instructions in
	// place of Dir.
	Project fs.FS
	// ProjectDir, if set, is the folder that Project came from. Its trust and
	// saved approvals apply.
	ProjectDir string
	// ClaudeHome, if set, is the absolute path of the user's folder for Claude Code, such
	// as ~/.claude. Its instructions, rules, skills, commands, agents and styles then load.
	ClaudeHome string
	// ClaudePlugins are those that Claude Code has installed, and that this run loads as it does PluginDirs.
	ClaudePlugins ClaudePlugins
	// NoClaudeLocal leaves out .claude/settings.local.json and CLAUDE.local.md.
	NoClaudeLocal bool
	// Version is reported in the session line.
	Version string
	// Origin says in `blitz runs` what started the run. Its Kind defaults to "go".
	Origin Origin

	// LLM, if set, is the model, under the name adk/NAME. Unless NAME has a known
	// price, give it one with PriceAs or the settings.
	LLM model.LLM
	// Pool, if set, shares connections with other runs, and a 429 slows them all.
	Pool *Pool
	// PreferFlex makes flex the default ServiceTier, for a run that nobody waits for.
	PreferFlex bool
	// CacheKey, if set, is shared by runs that follow each other with the same
	// instructions, so that the provider caches those once for all of them.
	CacheKey string
	// SystemPrompt, if set, takes the place of Blitz's own instructions to the
	// main agent. Those of the project still follow it.
	SystemPrompt string
	// NoNotes keeps the agent from reading and saving notes, for a run that
	// strangers can steer.
	NoNotes bool
	// Agents are further agents, which win over those of files.
	Agents []Agent
	// AgentsChooseModels lets an agent hand a task to haiku, sonnet or opus, where the session's provider has them.
	AgentsChooseModels bool
	// ModelOfFile, if set, turns the model that a command or an agent names into the one to use.
	ModelOfFile func(name string) string
	// RefusedCommands are names that fail as "/name", unless a file defines them. Others go to the model as text.
	RefusedCommands []string
	// OnlySkills, unless nil, names the skills that agents are offered.
	OnlySkills []string
	// Tools are offered beside the built-in ones, and pass the same gate. A call
	// that describes no effect asks, unless its tool is Inert or a rule allows it by name.
	Tools []tool.Tool
	// ADKPlugins see each step and call of every agent. What their callbacks return
	// passes the gate and the meter; package adk has the details. The caller closes them.
	ADKPlugins []*plugin.Plugin
	// Offer, if set, says which of the built-in tools any agent gets.
	Offer func(tool string) bool
	// ToolAliases send the calls of some tools, by name, to others.
	ToolAliases map[string]ToolAlias
	// Hooks run after those of the plugins and the settings.
	Hooks []Hook
	// NoForeignHooks leaves out the hooks of plugins and of frontmatter, and those that the project has for other agents.
	NoForeignHooks bool
	// MCPServers are used beside those of the settings and the project, and win
	// a name. With StrictMCP they are the only ones. Run starts them.
	MCPServers []MCPServer
	StrictMCP  bool
	// MCPChoice turns servers of the project's .mcp.json on or off. Without trust, they run in the sandbox.
	MCPChoice MCPChoice
	// OptionalMCP lets the run go on without any server that does not start.
	OptionalMCP bool
	// Elicit, if set, answers the servers' requests for input in place of question events.
	Elicit Elicitor

	// Budget, if set, is a budget that this run shares with others.
	Budget *limits.Budget
	// SchemaFiles, if set, is read in place of the workspace for a relative
	// JSONSchema and what it refers to.
	SchemaFiles fs.FS
	// ConfineSetup gives Setup no more of the network than other commands have.
	ConfineSetup bool
	// VerifyOnlyChanges skips Verify in a turn that changed no file.
	VerifyOnlyChanges bool
	// ForCommit says that the caller will commit the changes, without ignored files.
	// As with PatchFile, a result then names what is left out.
	ForCommit bool
	// Unshared says that nobody else works in the workspace, so all that changes
	// during a turn is the turn's.
	Unshared bool

	// Rules are further ones, of any outcome. With NoStoredAllows, the allow rules
	// of the settings and of saved approvals do not apply.
	Rules          []permission.Entry
	NoStoredAllows bool
	// OnlyTighterModes keeps even a trusted agent or command from loosening the mode, or approving calls.
	OnlyTighterModes bool
	// Attended says that someone answers approvals and questions until the
	// input is closed. Otherwise, what would ask is denied.
	Attended bool
	// GoOnUnapproved keeps such a denial from ending the turn in the default mode.
	GoOnUnapproved bool
	// ApprovalTimeout denies a request that has waited so long. Zero is never.
	ApprovalTimeout time.Duration
	// BlockedPaths are closed to tools and commands, beside the default ones.
	BlockedPaths []string

	// Cleared says that the session follows another, which the user has cleared.
	Cleared bool
	// SessionID, if set, is the id that a new session or a fork gets.
	SessionID string
	// AwaitPrompt says that the caller starts every turn: a stored one is never
	// taken up, and a run with no prompt is no error.
	AwaitPrompt bool
	// MCPRelay, if set, hands a JSON-RPC message to a server of the type "sdk" that
	// the mcp command has added, and returns its response.
	MCPRelay func(ctx context.Context, server string, message []byte) ([]byte, error)
	// PartialText asks for text deltas as well as whole texts.
	PartialText bool

	// Spelling is how errors name an option. By default they name its flag.
	Spelling Spelling

	// prepared is what [SetUp] and [Config.InScratch] hand on to the session.
	prepared workspace.Prepared
}
