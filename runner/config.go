// Package runner runs a Blitz session inside a Go program.
//
// [Open] a session, [Session.Send] it inputs, and call [Session.Run] or range
// over [Session.Events]. These are the inputs and events of the JSON lines, so
// a program can do exactly what a pipe can. A session never touches the
// process's working directory, environment or signals: many can share one.
package runner

import (
	"io/fs"
	"time"

	"google.golang.org/adk/v2/model"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/feature/subagent"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// Config describes one run. Only Dir and Env are required; what is left empty
// comes from the settings and then from the defaults.
type Config struct {
	// Dir is the workspace, an absolute path. AddDirs are further writable roots.
	Dir     string
	AddDirs []string
	// StartDir is what the paths of a script and of JSONSchema are relative to.
	// It defaults to Dir.
	StartDir string
	// Env is the environment as NAME=value. Keys and BLITZ_HOME are read from
	// it, and commands get it without its credentials.
	Env []string
	// Secrets are further values to keep out of events, logs and requests.
	Secrets []string
	// Project, if set, is read for the project's settings and instructions in
	// place of Dir.
	Project fs.FS
	// ProjectDir, if set, is the folder that Project came from. Its trust and
	// saved approvals apply.
	ProjectDir   string
	TrustProject bool
	// Version is reported in the session line.
	Version string

	Model         string
	FallbackModel string
	Effort        string
	PriceAs       string
	// LLM, if set, is the model, under the name adk/NAME. Unless NAME has a known
	// price, give it one with PriceAs or the settings.
	LLM model.LLM
	// Pool, if set, shares connections with other runs, and a 429 slows them all.
	Pool *transport.Pool
	// Record is a file that the model's replies are saved to, as a script.
	Record string
	// SystemPrompt, if set, takes the place of Blitz's own instructions to the
	// main agent. Those of the project still follow it.
	SystemPrompt string
	// AppendSystemPrompt is added to the agent's instructions.
	AppendSystemPrompt string
	// Style names how the agent writes its answers.
	Style string
	// NoNotes keeps the agent from reading and saving notes, for a run that
	// strangers can steer.
	NoNotes bool
	// PluginDirs are the absolute paths of plugins that this run loads, whether
	// or not they are installed.
	PluginDirs []string
	// Agent names the agent that the session runs as. Agents are further ones,
	// which win over those of files.
	Agent  string
	Agents []subagent.Definition
	// Tools are offered beside the built-in ones, and pass the same gate.
	Tools []tool.Tool
	// Offer, if set, says which of the built-in tools any agent gets.
	Offer func(tool string) bool
	// Hooks run after those of the plugins and the settings.
	Hooks []hook.Hook
	// MCPServers are used beside those of the settings and the project, and win
	// a name. With StrictMCP they are the only ones. Run starts them.
	MCPServers []mcp.Server
	StrictMCP  bool

	// MaxCostUSD, Timeout and MaxTurns cap the whole run. Zero keeps the default.
	MaxCostUSD float64
	Timeout    time.Duration
	MaxTurns   int
	// Budget, if set, is a budget that this run shares with others.
	Budget *limits.Budget
	// JSONSchema is a schema, or the path of one, that each answer must meet.
	JSONSchema string
	// SchemaFiles, if set, is read in place of the workspace for a relative
	// JSONSchema and what it refers to.
	SchemaFiles fs.FS
	// Setup are commands that run before the first turn: in the sandbox, with the
	// network and without keys.
	Setup []string
	// ConfineSetup gives Setup no more of the network than other commands have.
	ConfineSetup bool
	// Verify are commands that must exit 0 for a turn to succeed.
	Verify []string
	// Protect are globs of files that Verify always sees as they were before the turn.
	Protect []string
	// VerifyOnlyChanges skips Verify in a turn that changed no file.
	VerifyOnlyChanges bool
	// Goal is a condition that a judge must find met for a turn to succeed.
	Goal string
	// PatchFile, if set, receives the session's changes as a patch.
	PatchFile string
	// ForCommit says that the caller will commit the changes, without ignored files.
	// As with PatchFile, a result then names what is left out.
	ForCommit bool
	// Unshared says that nobody else works in the workspace, so all that changes
	// during a turn is the turn's.
	Unshared bool

	PermissionMode string
	Allow          []string
	Deny           []string
	// Rules are further ones, of any outcome. With NoStoredAllows, the allow rules
	// of the settings and of saved approvals do not apply.
	Rules          []permission.Entry
	NoStoredAllows bool
	// OnlyTighterModes keeps even a trusted agent or command from loosening the mode.
	OnlyTighterModes bool
	// Attended says that someone answers approvals and questions until the
	// input is closed. Otherwise, what would ask is denied.
	Attended bool
	// ApprovalTimeout denies a request that has waited so long. Zero is never.
	ApprovalTimeout  time.Duration
	PauseForApproval bool

	AllowNetwork bool
	AllowHosts   []string
	PassEnv      []string
	Expose       []string
	// BlockedPaths are closed to tools and commands, beside the default ones.
	BlockedPaths []string

	// Resume is the id or name of a stored session; Continue takes the
	// workspace's latest. With Fork, the run goes on in a copy of it.
	Resume   string
	Continue bool
	Fork     bool
	Name     string
	// Cleared says that the session follows another, which the user has cleared.
	Cleared bool
	// SessionID, if set, is the id that a new session or a fork gets.
	SessionID string
	// AwaitPrompt says that the caller starts every turn: a stored one is never
	// taken up, and a run with no prompt is no error.
	AwaitPrompt bool
	// Ephemeral keeps the session off the disk. The audit log is still written.
	Ephemeral bool

	// PartialText asks for text deltas as well as whole texts.
	PartialText bool

	// prepared is what [SetUp] and [Config.InScratch] hand on to the session.
	prepared workspace.Prepared
}
